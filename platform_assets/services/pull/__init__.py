"""Pulls database sources: the migration checks' connectors read the rows, and the loader takes it from there."""
