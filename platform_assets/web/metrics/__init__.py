"""The Metrics pages and their API."""
