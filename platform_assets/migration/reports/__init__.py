"""A run as JSON, as a PDF and as a Slack message."""
