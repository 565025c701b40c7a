"""Finds the table in a file that a person has laid out: its header, its rows and its totals."""
