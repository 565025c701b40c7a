"""Does one part of GMV's work in a project: `python builders.py WAY FOLDER DAY`. Its result is gold through that day."""

import sys
from collections.abc import Callable
from datetime import date
from pathlib import Path

import duckdb
from rebuild import rebuild
from stopwatch import STAYS_OPEN, report

Work = Callable[[], object]


def launcher_of(folder: Path):
    import platform_assets.cli
    import platform_assets.ingestion.load.loader
    import platform_assets.ingestion.readers.csv.reader  # noqa: F401
    from platform_assets.core.project import Project
    from platform_assets.defs.launch import open_launcher

    return STAYS_OPEN.enter_context(open_launcher(Project.open(folder)))


def ingest(folder: Path, through: date) -> Work:
    launcher = launcher_of(folder)
    return lambda: launcher.ingest([source for source in launcher.sources if source.table_name.startswith("p")])


def silver(folder: Path, through: date) -> Work:
    return launcher_of(folder).build_silver


def gold(folder: Path, through: date) -> Work:
    launcher = launcher_of(folder)
    return lambda: launcher.build_gold(through)


def build(folder: Path, through: date) -> Work:
    """All that `gmv build` does."""
    from platform_assets.cli.metrics.publishing import bring_up_to_date

    launcher = launcher_of(folder)
    return lambda: bring_up_to_date(launcher, "gmv", through)


def peer(folder: Path, through: date) -> Work:
    (folder / "data").mkdir()
    return lambda: rebuild(folder / "csv", folder / "data")


def figures(folder: Path, through: date) -> object:
    if not any((folder / "data/gold").glob("*/*.parquet")):
        return None
    rows = f"select date::date as date, subsidiary, gmv::decimal(18, 2) as gmv from '{folder}/data/gold/*/*.parquet'"
    summed = f"select count(*), sum(gmv), sum(hash(date, subsidiary, gmv)) from ({rows}) where date <= ?"
    return duckdb.connect().execute(summed, [through]).fetchone()


WAYS = {each.__name__: each for each in (ingest, silver, gold, build, peer)}

if __name__ == "__main__":
    given = Path(sys.argv[2]), date.fromisoformat(sys.argv[3])
    report(WAYS[sys.argv[1]](*given), lambda: figures(*given))
