"""Connections to PostgreSQL and MySQL that never wait in silence, and give up on a server that has frozen.

The state store, the warehouse and the migration connectors all open theirs here.
"""

CONNECT_SECONDS = 15
