"""Changes that a migration makes on purpose: declared or detected for columns, and tables joined into one."""
