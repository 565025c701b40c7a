# Daily revenue from the table `orders`. Each row of the query is an entry, and gold sums the measures of each day.
query: |
  select id, day, amount as revenue, 1 as orders
  from orders
key: id  # gold is held if two entries have the same one
date: day  # a date, or a time
timezone: UTC  # whose day it is
dimensions: []  # columns to split the figures by
measures: [revenue, orders]
start_date: 2026-01-01
