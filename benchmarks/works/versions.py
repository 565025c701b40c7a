"""What each daily command of GMV and of a custom metric costs at 20 versions, and at 200.

Each version adds a purchase to ten of thirty days. Its figures are known, so it is written straight to history. The commands
then hold history to bronze: `explain` refuses figures that do not add up, and `build` would restate them.
"""

import os
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from measuring import Line, Measured, agree, measure

AGES = (20, 200)
START = datetime.now(UTC).date() - timedelta(days=31)
DAYS = [START + timedelta(days=number) for number in range(30)]
METRICS = ("gmv", "sales")
COMMANDS = (("show",), ("history", DAYS[0]), ("explain", DAYS[0]), ("build", "--through", DAYS[-1]))

_ARRIVAL, _ARRIVED = "transaction_datetime,transaction_date", f"{DAYS[-1]} 12:00:00,{DAYS[-1]}"
_PURCHASE = (
    "purchase_id,buyer_id,prod_item_id,order_date,release_date,producer_id,purchase_partition,prod_item_partition,"
    f"purchase_total_value,purchase_status,{_ARRIVAL}"
)
_FIRST_FILES = {
    "platform.yaml": f"gmv: {{start_date: {START}}}",
    "metrics/sales.yml": "query: select purchase_id, release_date, purchase_total_value as gross from purchase\n"
    f"key: purchase_id\ndate: release_date\nmeasures: [gross]\nstart_date: {START}",
    "data/inbox/product_item_0.csv": f"prod_item_id,prod_item_partition,product_id,item_quantity,purchase_value,{_ARRIVAL}\n"
    f"1,1,1,1,10.00,{_ARRIVED}\n",
    "data/inbox/purchase_extra_info_0.csv": f"purchase_id,purchase_partition,subsidiary,{_ARRIVAL}\n0,1,nacional,{_ARRIVED}\n",
}


def _days_of(version: int) -> list[date]:
    return DAYS[version % 3 :: 3]


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (0, 0))  # So that no one waits for it to be complete.


def _load(folder: Path, versions: range) -> None:
    from platform_assets import Platform

    for version in versions:
        rows = (
            f"{version * 100 + at},1,1,{day},{day},1,1,1,10.00,APROVADA,{_ARRIVED}"
            for at, day in enumerate(_days_of(version))
        )
        _write(folder / f"data/inbox/purchase_{version:05}.csv", "\n".join([_PURCHASE, *rows, ""]))
    Platform(folder).ingest()


def _publish(folder: Path, name: str, through: int) -> None:
    from platform_assets.core.project import Project
    from platform_assets.metrics.figures import by_day
    from platform_assets.metrics.history import explain, versions
    from platform_assets.metrics.loads import LoadLog
    from platform_assets.services.metrics.catalog import open_metric

    with open_metric(Project.open(folder), name) as metric:
        spec, loads, history = metric.spec, metric.read_log().active, versions.read_history(metric.lake)
        for number in range(history.latest + 1, through + 1):
            so_far = tuple(
                load for load in loads if load.source != "purchase" or load.file <= f"purchase_{number:05}.csv"
            )
            sales = Counter(day for each in range(1, number + 1) for day in _days_of(each))
            rows = [
                (day, *["unknown"] * len(spec.layout.dimensions), Decimal(10 * sales[day])) for day in _days_of(number)
            ]
            days = by_day(spec.layout, pa.table(list(zip(*rows, strict=True)), schema=spec.layout.schema))
            version = versions.next_version(history, LoadLog(so_far), spec.rules, spec.layout)
            versions.append(metric.lake, history, version, days)
            history = versions.with_version(history, version, days)
        explain.explain(metric, DAYS[0])  # A real publication explains each version as it makes it.


def lines(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    """The ratio is the cost at 200 versions divided by that at 20. There is only one size."""
    for name, text in _FIRST_FILES.items():
        _write(folder / name, text)
    _load(folder, range(1, 2))
    measure("commands.py", "metric", folder, "build", "--through", DAYS[-1])  # It sets up Dagster's storage.
    loaded, young = 1, dict[str, Measured]()
    for age in AGES:
        _load(folder, range(loaded + 1, age + 1))
        for name in METRICS:
            _publish(folder, name, age)
        loaded = age + 1
        _load(folder, range(loaded, loaded + 1))  # For `build` to publish.
        for name in METRICS:
            for verb, *arguments in COMMANDS:
                work, found = f"metric {verb} {name}", measure("commands.py", "metric", folder, verb, name, *arguments)
                yield Line(work, f"at {age} versions", found, young.get(work))
                young.setdefault(work, found)
            agree(f"{name}'s versions", [age + 1, len([*folder.glob(f"data/{_history_of(name)}/*.parquet")])])


def _history_of(name: str) -> str:
    return "gold_history" if name == "gmv" else f"metrics/{name}/gold_history"
