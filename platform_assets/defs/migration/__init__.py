"""Migration checks, in Dagster."""
