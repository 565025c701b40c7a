"""Writes staged files to their tables, and computes what a table holds from bronze."""
