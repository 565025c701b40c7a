"""Silver and gold in Dagster."""
