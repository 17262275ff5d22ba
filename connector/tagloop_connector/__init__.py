"""The connector: reads a tracker or a forum into tagloop, and writes tags back."""
