"""Copies a table from both databases to local files, with its columns paired and its values normalized."""
