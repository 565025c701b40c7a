"""The Bad rows pages and their API."""
