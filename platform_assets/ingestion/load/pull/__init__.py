"""Loads what has changed in a database.

`puller` validates the rows that were read, has `changed_rows` compare them with bronze, and commits the difference as
a load. Nothing else is stored about the rows, so there is nothing to fall out of step after an undo or a crash.
`copy_check` then compares the table with the same rows. `bookmark` says when a cursor may be used.
"""
