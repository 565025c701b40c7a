# This folder is the project that the image holds. Put sources/ and migrations/ beside this file.
gmv:
  start_date: 2026-01-01
