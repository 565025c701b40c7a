analytics:
  target: embedded
  outputs:
    embedded:
      type: duckdb
      # dbt runs in this folder.
      path: ../platform/data/warehouse.duckdb
      # A schema of its own keeps dbt's models apart from the loaded tables.
      schema: analytics
      # Only one process at a time can open a DuckDB file for writing, so wait if a load has it.
      retries:
        connect_attempts: 8
