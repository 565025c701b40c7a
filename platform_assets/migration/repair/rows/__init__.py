"""The statements that repair one table's rows.

`edits` decides what to delete, update and insert, and `rendering` writes that as SQL. `cells` has the literals and
conditions, with `spellings` for SQLite. `required` finds the values of NOT NULL columns that were not compared.
"""
