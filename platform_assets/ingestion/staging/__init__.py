"""Reads and validates one file into temporary Parquet files, without touching the warehouse.

`stage` is the entry point, and returns a `Staged`. `scratch_files` writes the rows, and `file_checks` decides whether
the file as a whole is rejected. `pipelining` and `prefetch` overlap that work with other work.
"""
