"""The dead-letter queue: its tables, what resolves a bad row, and exports to correct."""
