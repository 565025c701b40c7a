"""What a migration's YAML file may hold, how it is read, and how one is written from two connections.

`migration_config` has the whole file, and each of its sections has a module. `loading` reads it, `variables` makes an
endpoint from environment variables, and `auto_config/` is discovery.
"""
