"""Each tag's track record, which decides whether a bot may apply it unattended."""
