"""The Files pages and their API."""
