"""Reads the rows that a pull has fetched."""
