"""Reads and validates one file into temporary Parquet files, and touches no warehouse."""
