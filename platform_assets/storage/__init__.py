"""Low-level file handling, with no knowledge of what the files hold.

`stores` lists and transfers files on disk and in object stores, `lake_files` gives the lake one interface over both,
`atomic` replaces a file atomically, and `locks` keeps concurrent runs apart.
"""
