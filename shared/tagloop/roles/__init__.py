"""What the long-running roles share: logs, signals, back-off, health and metrics."""
