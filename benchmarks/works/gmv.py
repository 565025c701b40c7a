"""Builds a year of GMV from 5M purchases, then adds one day, beside a full rebuild from CSV."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from measuring import Line, Measured, agree, in_a_row, measure
from works.events import DAYS, write_events, write_late_events

PURCHASES = 5_000_000
START = datetime.now(UTC).date() - timedelta(days=DAYS + 1)
YEAR_END, NEXT_DAY = START + timedelta(days=DAYS - 1), START + timedelta(days=DAYS)


def _link(days: list[list[Path]], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for file in (file for files in days for file in files):
        os.link(file, folder / file.name)


def _peer(folder: Path, days: list[list[Path]], through: date) -> Measured:
    _link(days, folder / "csv")
    found = measure("builders.py", "peer", folder, through)
    shutil.rmtree(folder)
    return found


def _project(folder: Path, scale: float, engine: str, scattered: bool) -> tuple[Path, list[list[Path]], Measured]:
    days = write_events(folder / "events", int(PURCHASES * scale), START, scattered)
    project = folder / "project"
    _link(days[:-1], project / "data/inbox")
    (project / "platform.yaml").write_text(f"gmv: {{start_date: {START}, {engine}}}")
    return project, days, measure("builders.py", "ingest", project, YEAR_END)


def lines(
    folder: Path, scale: float, repeats: int, engine: str = "engine: duckdb", scattered: bool = False
) -> Iterator[Line]:
    project, days, ingest = _project(folder, scale, engine, scattered)
    yield Line("A year's 1,095 files to bronze", "ours", ingest)
    silver, gold = (measure("builders.py", way, project, YEAR_END) for way in ("silver", "gold"))
    ours, peer = in_a_row(silver, gold), _peer(folder / "peer", days[:-1], YEAR_END)
    agree("the year", [ours.result, peer.result])
    whole = in_a_row(ingest, ours)
    yield Line("A year's 1,095 feed files, from the inbox to gold", "ours", whole)
    yield Line("A year's 1,095 feed files, from the inbox to gold", "full rebuild", peer, whole)
    yield Line("Silver and gold from bronze", "ours", ours)
    yield Line("Silver and gold from bronze", "full rebuild", peer, ours)
    yield Line("A backfill of 365 days", "ours", gold)
    late = write_late_events(folder / "events", days[-1], int(PURCHASES * scale), START, scattered)
    for work, files in (("One more day", days), ("A day's volume of late events, all over the year", [*days, late])):
        _link(files[-1:], project / "data/inbox")
        ours = in_a_row(*(measure("builders.py", way, project, NEXT_DAY) for way in ("ingest", "build")))
        peer = _peer(folder / "peer", files, NEXT_DAY)
        agree(work, [ours.result, peer.result])
        yield Line(f"{work}, from file to gold", "ours", ours)
        yield Line(f"{work}, from file to gold", "full rebuild", peer, ours)


def with_scattered_ids(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    """Ids that do not rise with time leave the index of bronze little to skip."""
    for line in lines(folder, scale, repeats, scattered=True):
        yield replace(line, work=f"{line.work}, scattered ids")


def on_spark(folder: Path, scale: float, repeats: int) -> Iterator[Line]:
    """Peak memory leaves out the JVM."""
    for line in lines(folder, scale, repeats, "engine: spark, spark: {conf: {spark.driver.memory: 4g}}"):
        yield replace(line, work=f"{line.work}, on Spark")
