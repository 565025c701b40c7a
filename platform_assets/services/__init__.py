"""The use cases that join the capabilities. Nothing here imports Dagster."""
