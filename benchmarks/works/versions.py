"""What each daily command of GMV and of a custom metric costs at 20 versions of 300 loads, and at 200 of 3,000.

Each load adds a purchase to ten of thirty days. Its figures are known, so it is written straight to history. The commands
then hold history to bronze: `explain` refuses figures that do not add up, and `build` would restate them.
"""

import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import product
from pathlib import Path

import pyarrow as pa
from measuring import Line, Measured, agree, measure, median

AGES = (20, 200)
LOADS_A_VERSION = 15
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

    for version, part in product(versions, range(LOADS_A_VERSION)):
        first_id = (version * LOADS_A_VERSION + part) * 100
        rows = (
            f"{first_id + at},1,1,{day},{day},1,1,1,10.00,APROVADA,{_ARRIVED}"
            for at, day in enumerate(_days_of(version))
        )
        _write(folder / f"data/inbox/purchase_{version:05}_{part:02}.csv", "\n".join([_PURCHASE, *rows, ""]))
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
                load for load in loads if load.source != "purchase" or load.file < f"purchase_{number + 1:05}"
            )
            sales = Counter(day for each in range(1, number + 1) for day in _days_of(each))
            rows = [
                (day, *["unknown"] * len(spec.layout.dimensions), Decimal(10 * LOADS_A_VERSION * sales[day]))
                for day in _days_of(number)
            ]
            days = by_day(spec.layout, pa.table(list(zip(*rows, strict=True)), schema=spec.layout.schema))
            version = versions.next_version(history, LoadLog(so_far), spec.rules, spec.layout)
            versions.append(metric.lake, history, version, days)
            history = versions.with_version(history, version, days)
        explain.explain(metric, DAYS[0])  # A real publication explains each version as it makes it.


def _projects(folder: Path) -> list[Path]:
    """One for each age, with its last version published by `build`."""
    growing, loaded, projects = folder / "growing", 0, []
    for name, text in _FIRST_FILES.items():
        _write(growing / name, text)
    for age in AGES:
        _load(growing, range(loaded + 1, age))
        loaded = age - 1
        project = Path(shutil.copytree(growing, folder / str(age)))
        for name in METRICS:
            _publish(project, name, age - 1)
        _load(project, range(age, age + 1))
        measure("commands.py", "metric", project, "build", "--through", DAYS[-1])  # It sets up Dagster and silver.
        projects.append(project)
    return projects


def lines(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    """The ratio is the older project's cost divided by the younger's. They take turns, since a machine's speed drifts."""
    projects, costs = _projects(folder), defaultdict[tuple[str, int], list[Measured]](list)
    for turn in range(1, repeats + 1):
        for age, project in zip(AGES, projects, strict=True):
            _load(project, range(age + turn, age + turn + 1))
        for name, (verb, *arguments), (age, project) in product(METRICS, COMMANDS, zip(AGES, projects, strict=True)):
            costs[f"metric {verb} {name}", age].append(
                measure("commands.py", "metric", project, verb, name, *arguments)
            )
    for name, (age, project) in product(METRICS, zip(AGES, projects, strict=True)):
        agree(f"{name}'s versions", [age + repeats, len([*project.glob(f"data/{_history_of(name)}/*.parquet")])])
    young: dict[str, Measured] = {}
    for (work, age), runs in costs.items():
        cost = median(runs.pop, repeats)
        yield Line(work, f"at {age} versions and {age * LOADS_A_VERSION:,} loads", cost, young.get(work))
        young.setdefault(work, cost)


def _history_of(name: str) -> str:
    return "gold_history" if name == "gmv" else f"metrics/{name}/gold_history"
