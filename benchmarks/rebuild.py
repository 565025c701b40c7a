"""GMV's peer: every CSV file is read again, deduplicated by last arrival, joined, and summed into a file per day.

It keeps its tables in memory, with no limit and no order to preserve, which is DuckDB at its quickest.
"""

from pathlib import Path

import duckdb

_KEYS = {"purchase": "purchase_id", "product_item": "prod_item_id", "purchase_extra_info": "purchase_id"}
_MONEY = {"purchase": "purchase_total_value", "product_item": "purchase_value"}


def rebuild(csv: Path, lake: Path) -> None:
    with duckdb.connect() as database:
        database.execute("set preserve_insertion_order = false; set enable_progress_bar = false")
        for feed, key in _KEYS.items():
            types = {_MONEY[feed]: "decimal(18, 2)"} if feed in _MONEY else {}
            types |= {"release_date": "date"} if feed == "purchase" else {"transaction_date": "date"}
            database.execute(f"create table {feed} as from read_csv('{csv}/{feed}_[0-9]*.csv', types = {types})")
            database.execute(
                f"create view last_{feed} as from {feed} "
                f"qualify row_number() over (partition by {key} order by transaction_datetime desc) = 1"
            )
        database.execute(
            f"""copy (
                select purchase_id, purchase_status, purchase_total_value, release_date, subsidiary, order_date, buyer_id,
                    producer_id, prod_item_id, product_id, item_quantity, purchase_value, last_purchase.transaction_datetime
                from last_purchase left join last_purchase_extra_info using (purchase_id)
                left join last_product_item using (prod_item_id)
            ) to '{lake}/silver.parquet';
            copy (
                select release_date as date, coalesce(subsidiary, 'unknown') as subsidiary, sum(purchase_total_value) as gmv
                from '{lake}/silver.parquet' where release_date is not null and purchase_status <> 'CANCELADA' group by all
            ) to '{lake}/gold' (format parquet, partition_by (date))"""
        )
