"""The console and its API.

Each subject has a folder of routes: `files`, `dlq`, `metrics` and `migrations`. They read through `services`, and make
every change by running the command line (`commands`), so that it shows in Dagster. `security` checks each request.
"""
