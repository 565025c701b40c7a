query: select id, paid_on, store, total as gross from orders
key: id
date: paid_on
dimensions: [store]
measures: [gross]
# Copies the published figures to the warehouse table daily_revenue, where dbt can read them.
serve: true
