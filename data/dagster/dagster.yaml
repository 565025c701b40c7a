# Runs start at once, so `dagster job launch` needs no daemon. Runs that would clash take turns by themselves.
run_coordinator:
  module: dagster.core.run_coordinator
  class: DefaultRunCoordinator

# A killed run is known by its lock. This limit is for one that hangs, or that died before it took the lock.
run_monitoring:
  enabled: true
  max_runtime_seconds: 21600

# Progress goes to each run's event log, so there is no need to capture its output as well.
python_logs:
  managed_python_loggers: [platform_assets]
  python_log_level: INFO
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# The sensors tick every few seconds.
retention:
  sensor:
    purge_after_days:
      skipped: 1

telemetry:
  enabled: false
