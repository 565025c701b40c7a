# A small shop's move from SQLite to DuckDB. The copy has one planted fault.
source: {type: sqlite, database: old_shop.sqlite}
target: {type: duckdb, database: new_shop.duckdb}

tables:
  - name: customers
    pk: id
  - name: orders
    pk: id
    column_map: {total: amount}
    business_rules:
      - {name: never_negative, expression: amount >= 0, description: An order's amount is never negative.}
