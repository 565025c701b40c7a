"""JSON arrays and JSON Lines."""
