"""BigQuery, which has no locks, no enforced keys and no DDL in a transaction."""
