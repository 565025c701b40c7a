from datetime import date

from platform_assets import CSVSource, Money, TableModel


class Order(TableModel):
    id: int
    paid_on: date
    store: str
    total: Money


class Store(TableModel):
    store: str
    region: str


ORDERS = CSVSource(file_pattern="orders*.csv", source_model=Order, table_name="orders", grain=["id"])
STORES = CSVSource(file_pattern="stores*.csv", source_model=Store, table_name="stores", grain=["store"])
