"""Copies a table from both databases to local files, with its columns paired and its values normalized.

`capture` leads the work: `reading/` opens the table, `pairing` matches its columns, `extraction` reads the rows (only
those that may differ, if `hashing` allows it) and `canonical` normalizes them. The outcome is a `table_snapshot`.
"""
