"""Deletes what is older than the retention settings allow."""
