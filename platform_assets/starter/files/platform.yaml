# Every setting is optional, and these are the defaults. ${VAR} and ${VAR:-default} expand.

ingest:
  quiet_seconds: 10  # how long a file must rest in the inbox before the sensor takes it
  wait_seconds: 30  # how long to wait for another program to close the warehouse

gmv:
  enabled: true  # false leaves out the built-in metric GMV and its feeds
  ordering: lifecycle  # or arrival
  refunds: include  # or exclude
  validation_error_threshold: 0.01  # the share of a feed file's rows that may be bad
  subsidiaries: [nacional, internacional]  # any other is a bad row
  start_date: 2026-01-01  # the first daily partition
  feeds: {}  # per feed: file_pattern, format, columns, deleted and the options of that format
