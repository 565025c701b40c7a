"""Computes a table's rows from the bronze files of any set of loads."""
