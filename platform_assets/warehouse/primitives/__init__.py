"""Each engine's quoting, literals, type names and connecting, written once.

The warehouse dialects, the migration connectors and the repair script all build on these modules. Nothing here loads
or reads a table, and an engine that is here need not be a warehouse: a new warehouse goes in `warehouse/dialects/`.
A driver is imported only when a connection is opened, because most drivers are optional extras.
"""

# How long a statement waits for another program's lock on a table.
LOCK_SECONDS = 30
