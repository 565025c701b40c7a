"""The assets, job and schedules of database sources."""
