"""Opens the databases and reads a table's rows from them.

`access` checks the config against the connections, `opening` finds a table on both sides, and `reader` reads one side:
under its `row_filter`, within its `read_limits`, or by key for a `lookup`.
"""
