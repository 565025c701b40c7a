"""Files into bronze, the DLQ and tables, in Dagster."""
