"""The database that holds the loaded tables, the load log and the DLQ.

- `connect` opens a project's warehouse, and `session` is the interface that the rest of the code uses.
- `schema` describes tables and columns without reference to a dialect.
- `dialects/` implements that interface once for each kind of warehouse. A new warehouse goes there.
- `server_session`, `server_warehouse` and `parquet` hold what several dialects share.
- `primitives/` has each engine's quoting, literals, type names and connecting, which migration checks use too.
"""
