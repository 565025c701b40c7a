"""Writes the SQL that would make the target equal to the source. It goes to a file, and is never run.

`statements` repairs one table, from `rows`, `missing_data`, `widening` and `sequences`. `transaction` orders all
tables' repairs by their foreign keys, and `script` writes them out. `dialects` has what differs between engines.
"""
