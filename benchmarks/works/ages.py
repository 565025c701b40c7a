"""What the daily commands cost in a young project, and in the same project at ten times the age."""

import hashlib
import random
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from measuring import Line, Measured, agree, median

from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.table.plan import WritePlan, apply_plan
from platform_assets.ingestion.sources.source_columns import table
from platform_assets.services.sources import sources_of
from platform_assets_tests.home import COMMAND, HEADER, Home

LOADS, ROWS_EACH = 3000, 20


def _keys(number: int) -> list[int]:
    """Two of a file's rows may update those of any earlier file, and the others are new."""
    first = number * ROWS_EACH
    updated = random.Random(number).sample(range(first), 2) if number else []
    return [*updated, *range(first, first + ROWS_EACH - len(updated))]


def _small_file(number: int, bad_row: str = "") -> str:
    return HEADER + "".join(f"{key},Name {number},1.50,2026-01-01\n" for key in _keys(number)) + bad_row


def _imitate_loads(home: Home, numbers: Iterable[int]) -> None:
    """Leaves the bronze files, archived files, log rows and table that loading would, twenty times as quickly."""
    first, last = home.log()[0], home.log()[-1]
    template, latest = pq.ParquetFile(home.data / first.bronze_path).read(), {}
    with home.stores() as stores, stores.warehouse.writing() as session:
        for load_id, number in enumerate(numbers, last.load_id + 1):
            name, text = f"t{number:05}.csv", _small_file(number)
            digest = hashlib.sha256(text.encode()).hexdigest()
            bronze = f"bronze/t/_load_id={load_id}/{digest[:16]}.parquet"
            own = {"id": _keys(number), "name": [f"Name {number}"] * ROWS_EACH}
            rows = pa.table(template.to_pydict() | own, template.schema)
            pq.write_table(rows, home.write(f"data/{bronze}", b""), use_dictionary=False)
            latest |= {row["id"]: row for row in rows.to_pylist()}
            kept = Path(first.kept_path).with_name(name)
            (home.data / kept).write_text(text)
            load = replace(first, load_id=load_id, source_filename=name, content_sha256=digest)
            load_log.record(session, replace(load, bronze_path=bronze, kept_path=str(kept), rows_before=ROWS_EACH))
        merged = home.root / "merged.parquet"
        pq.write_table(pa.Table.from_pylist(list(latest.values()), template.schema), merged)
        apply_plan(session, table(sources_of(home.project)[-1]), WritePlan(merged))


def _age(home: Home, numbers: Iterator[int], age: int) -> None:
    """One file in ten is really loaded, and has a bad row."""
    missing = age - len(home.log())
    _imitate_loads(home, islice(numbers, missing - missing // 10))
    for number in islice(numbers, missing // 10):
        home.drop(_small_file(number, f"-{number},Bad,1.50,never\n"), f"t{number:05}.csv")
    home.ingest()
    agree("loads", [age, sum(load.status in ("loaded", "undone") for load in home.log())])


def _command(home: Home, *arguments: object) -> Measured:
    """Times a whole process, with its start-up."""
    started = time.perf_counter()
    done = subprocess.run([*COMMAND, *map(str, arguments)], cwd=home.root, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stdout}{done.stderr}")
    return Measured(time.perf_counter() - started)


def _daily_commands(home: Home, numbers: Iterator[int], repeats: int) -> dict[str, Measured]:
    def new_file() -> Path:
        number = next(numbers)
        return home.write(f"elsewhere/t{number}.csv", _small_file(number))

    before = home.rows()
    costs = {"ingest": median(lambda: _command(home, "ingest", new_file()), repeats)}
    latest = [load.load_id for load in home.log()[-repeats:]]
    costs["loads undo"] = median(lambda: _command(home, "loads", "undo", latest.pop()), repeats)
    agree("undo", [before, home.rows()])
    costs["dlq list"] = median(lambda: _command(home, "dlq", "list"), repeats)
    costs["source check"] = median(lambda: _command(home, "source", "check", new_file()), repeats)
    costs["sql"] = median(lambda: _command(home, "sql", "select sum(amount) from t"), repeats)
    return costs


def loads(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    """The ratio of each command is its cost at the greater age, divided by that at the lesser."""
    home, numbers = Home(folder), count()
    home.source(options="validation_error_threshold=0.1")
    home.load(_small_file(next(numbers)))
    young: dict[str, Measured] = {}
    for age in (int(LOADS * scale) // 10, int(LOADS * scale)):
        _age(home, numbers, age)
        if not young:
            _daily_commands(home, numbers, 1)  # The first commands create Dagster's storage, and compile the sources.
        costs = _daily_commands(home, numbers, repeats)
        for name, cost in costs.items():
            yield Line("A long life", f"{name}, after {age:,} loads", cost, young.get(name))
        young = costs
