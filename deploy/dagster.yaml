storage:
  postgres:
    postgres_url:
      env: DAGSTER_DATABASE_URL

# Runs start at once, and their steps wait for a worker. Runs that would clash take turns by themselves.
run_coordinator:
  module: dagster.core.run_coordinator
  class: DefaultRunCoordinator

# Without a limit, a run whose machine never comes back would show as started for ever.
run_monitoring:
  enabled: true
  max_runtime_seconds: 21600

# Progress goes to each run's event log. Captured output would stay on a worker's disk, out of the UI's reach.
python_logs:
  managed_python_loggers: [platform_assets]
  python_log_level: INFO
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# The sensors tick every few seconds, and one that starts a run should not hold up the others.
sensors:
  use_threads: true
  num_workers: 4
retention:
  sensor:
    purge_after_days:
      skipped: 1

telemetry:
  enabled: false
