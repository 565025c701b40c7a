"""What every layer shares: settings, secrets, the project folder, errors, the SQL loader and the state store.

Nothing here knows about files to load, metrics or migrations.
"""
