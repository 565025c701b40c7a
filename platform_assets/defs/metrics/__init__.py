"""Any metric in Dagster: its assets, checks, jobs, sensors and schedules."""
