"""The database that holds loaded tables, the load log and the DLQ. Each SQL dialect is one module."""
