# Each asset_key joins a dbt source to the asset that writes its table.
sources:
  - name: platform
    schema: main
    tables:
      - name: stores
        config:
          meta:
            dagster:
              asset_key: [warehouse, stores]
      - name: daily_revenue
        config:
          meta:
            dagster:
              asset_key: [serving, revenue]
