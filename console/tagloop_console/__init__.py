"""The HTTP API and the moderators' page."""
