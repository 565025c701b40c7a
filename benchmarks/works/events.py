"""A seeded year of the three CDC feeds, as a CSV file per feed and day of arrival. DuckDB makes it, since `mock` is slow at this size."""

from datetime import date
from pathlib import Path

import duckdb

DAYS = 365
FEEDS = ("purchase", "product_item", "purchase_extra_info")

# Half of the purchases are paid, a tenth refunded later and a fifth cancelled. One event in thirty is up to 14 days
# late, one in 20,000 up to 300 days, and one in fifty comes twice. A late event of a purchase is never overtaken by its
# next one, so that the last to arrive also wins by the lifecycle, and the peer's simpler rule gives the same figures.
_STORIES = """
create macro key(id) as {key};
create macro dice(id, what, sides) as (hash(id, what) % sides)::int;
create macro delay(id, what) as to_days(case
    when dice(id, what, 20000) = 1 then 1 + dice(id, what || 'days', 300)
    when dice(id, what, 30) = 0 then 1 + dice(id, what || 'days', 14) else 0 end);
create view orders as select
    id, timestamp '{start}' + to_seconds(id * {seconds} // {purchases}) as ordered, strftime(ordered, '%Y%m')::int as month,
    1 + dice(id, 'quantity', 6) as quantity, ((990 + dice(id, 'price', 29000)) * 0.01)::decimal(18, 2) as price,
    dice(id, 'path', 10) as path, ordered + to_minutes(1 + dice(id, 'paid', 90)) as settled
from range({purchases}) as ids (id);
create macro event(status, released, arrived) as table select
    key(id) as purchase_id, 10000 + dice(id, 'buyer', 900000) as buyer_id, key(id) as prod_item_id, ordered::date as order_date,
    released::date as release_date, 1000 + dice(id, 'producer', 500) as producer_id, month as purchase_partition,
    month as prod_item_partition, quantity * price as purchase_total_value, status as purchase_status,
    arrived as transaction_datetime, path
from orders;
create view purchase as select * exclude (path) from (
    from event('INICIADA', null, ordered)
    union all from event('APROVADA', settled, settled + delay(id, 'paid')) where path < 5
    union all from event('REEMBOLSADA', settled, settled + delay(id, 'paid') + to_days(1 + dice(id, 'back', 7))) where path = 0
    union all from event('CANCELADA', null, settled + delay(id, 'cancelled')) where path in (5, 6)
);
create view product_item as select
    key(id) as prod_item_id, month as prod_item_partition, 5000 + dice(id, 'product', 2000) as product_id,
    quantity as item_quantity, price as purchase_value, ordered + delay(id, 'item') as transaction_datetime
from orders;
create view purchase_extra_info as select
    key(id) as purchase_id, month as purchase_partition, if(dice(id, 'where', 3) = 0, 'internacional', 'nacional') as subsidiary,
    ordered + delay(id, 'extra') as transaction_datetime
from orders;
"""


def _stories(purchases: int, start: date, scattered: bool) -> duckdb.DuckDBPyConnection:
    key = "id * 2654435761 % 4294967296" if scattered else "id"
    database = duckdb.connect()
    database.execute("set enable_progress_bar = false")
    return database.execute(_STORIES.format(start=start, purchases=purchases, seconds=(DAYS + 1) * 86400, key=key))


def write_events(folder: Path, purchases: int, start: date, scattered: bool) -> list[list[Path]]:
    """Returns the files of a year's days and one more. What would arrive later is left out."""
    folder.mkdir(parents=True)
    files: list[list[Path]] = [[] for _ in range(DAYS + 1)]
    with _stories(purchases, start, scattered) as database:
        for feed in FEEDS:
            database.execute(
                f"""create or replace table events as
                select *, transaction_datetime::date as transaction_date, transaction_date - date '{start}' as day
                from (from {feed} union all from {feed} where dice(transaction_datetime, 'twice', 50) = 0)
                order by transaction_datetime"""
            )
            for day, paths in enumerate(files):
                path = folder / f"{feed}_{day:05}.csv"
                paths.append(path)
                database.execute(f"copy (select * exclude (day) from events where day = {day}) to '{path}'")
    return files


def write_late_events(folder: Path, like: list[Path], purchases: int, start: date, scattered: bool) -> list[Path]:
    """As many events as the day `like` has in each feed. They correct purchases from all over the year."""
    arrived = f"timestamp '{start}' + to_days({DAYS + 1}) as transaction_datetime"
    corrections = {
        "purchase": "select * exclude (path) replace (purchase_total_value + 1 as purchase_total_value, {arrived}) "
        "from event('APROVADA', settled, settled) where path between 1 and 4",
        "product_item": "select * replace (product_id + 1 as product_id, {arrived}) from product_item",
        "purchase_extra_info": "select * replace ('internacional' as subsidiary, {arrived}) from purchase_extra_info",
    }
    files = [folder / f"{feed}_{DAYS + 1:05}.csv" for feed in FEEDS]
    with _stories(purchases, start, scattered) as database:
        for feed, model, path in zip(FEEDS, like, files, strict=True):
            database.execute(
                f"""copy (
                    select *, transaction_datetime::date as transaction_date from ({corrections[feed].format(arrived=arrived)})
                    order by hash(#1, '{feed}') limit {len(model.read_bytes().splitlines()) - 1}
                ) to '{path}'"""
            )
    return files
