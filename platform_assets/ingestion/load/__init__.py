"""Writes staged files to their tables, and computes what a table holds from bronze.

`loader` takes each file through `commit`, which records it in the `load_log`. Its write mode, one of `modes`, plans the
change that `table` applies. `replay` computes rows from bronze, for the modes, for `undo` and for `verification`.
`dry_run` and `undo_dry_run` show what a load or an undo would do, and `log_search` finds loads.
`grouping` loads several of a feed's files at once.
"""
