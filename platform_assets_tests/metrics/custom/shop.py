"""A small shop: orders that change, exchange rates, and lines with no key."""

from datetime import date

import yaml

from platform_assets.metrics.history.explain import explain

TENTH, ELEVENTH = date(2026, 1, 10), date(2026, 1, 11)
_SOURCES = """\
from datetime import date, datetime
from decimal import Decimal
from pydantic import Field
from platform_assets import Changes, CSVSource, Money, TableModel

class Order(TableModel):
    id: str
    paid_at: datetime | None
    store: str | None
    currency: str
    total: Money
    seq: int

class Rate(TableModel):
    currency: str
    rate: Decimal = Field(max_digits=10, decimal_places=4)

class Line(TableModel):
    day: date
    item: str
    amount: Money

ORDERS = CSVSource(file_pattern="orders*", source_model=Order, table_name="orders", grain=["id"],
                   changes=Changes(order_by="seq", deleted="gone"), validation_error_threshold=0.5)
RATES = CSVSource(file_pattern="rates*", source_model=Rate, table_name="rates", grain=["currency"])
LINES = CSVSource(file_pattern="lines*", source_model=Line, table_name="lines", append=True)
"""
_HEADERS = {"orders": "id,paid_at,store,currency,total,seq,gone", "rates": "currency,rate", "lines": "day,item,amount"}
REVENUE = {
    "query": "select id, paid_at, store, total as gross, 1 as orders from orders",
    "key": "id",
    "date": "paid_at",
    "dimensions": ["store"],
    "measures": ["gross", "orders"],
}
OF_LINES = {"query": "select * from lines", "key": None, "date": "day", "dimensions": None, "measures": ["amount"]}


def order(id_, total="10.00", day=10, store="web", seq=1, currency="BRL", at="12:00:00"):
    paid_at = f"2026-01-{day:02}T{at}Z" if day else ""
    return f"{id_},{paid_at},{store},{currency},{total},{seq},false"


def deleted(id_, seq):
    return f"{id_},,,,,{seq},true"


def define(home, name="revenue", **changes):
    home.write("sources/shop.py", _SOURCES)
    settings = {key: value for key, value in (REVENUE | changes).items() if value is not None}
    home.write(f"metrics/{name}.yml", yaml.safe_dump(settings))


def send(home, file, *rows):
    return home.load("\n".join([_HEADERS[file.partition("_")[0]], *rows, ""]), f"{file}.csv")


def build(home):
    return home.build("revenue")


def explained(home, day=TENTH):
    with home.metric("revenue") as metric:
        return explain(metric, day)


def worded(lines):
    cells = (
        [each.reason, *each.entry.values(), *each.dimensions.values(), *each.amounts.values(), each.file, each.line]
        for each in lines
    )
    return [" ".join(str(cell) for cell in row if cell is not None) for row in cells]
