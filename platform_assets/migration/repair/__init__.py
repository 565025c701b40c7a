"""Writes the SQL that would make the target equal to the source. It goes to a file, and is never run.

`statements` repairs one table, with `widening` for its column types. `script` joins all tables' repairs into one
script, and `dialects` has the statements that differ between engines.
"""
