"""The `tagloop` command."""
