"""What a migration's YAML file may hold, and how to write one from two connections."""
