"""Compares the table `t` of two databases, in one of several ways: `python reconcilers.py WAY SOURCE TARGET FOLDER`.

Its result is how many rows differ.
"""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from stopwatch import STAYS_OPEN, report

Work = Callable[[], int]


def ours(source: str, target: str, folder: Path, agents: tuple[str, ...] = ("reconciliation",)) -> Work:
    """The `validate_move` job, as `platform-assets validate --force` runs it."""
    import psycopg  # noqa: F401

    import platform_assets.migration.validation  # noqa: F401
    from platform_assets.core.project import Project
    from platform_assets.defs.launch import open_launcher

    ends = [json.dumps({"type": url.partition(":")[0], "connection_string": url}) for url in (source, target)]
    (config := folder / "move.yml").write_text(f"source: {ends[0]}\ntarget: {ends[1]}\ntables: [{{name: t, pk: id}}]")
    launcher = STAYS_OPEN.enter_context(open_launcher(Project.open(folder), config))

    def work() -> int:
        run = launcher.validate(config, {"agents": list(agents), "force": True})
        assert not run.errors, run.errors[0]
        return run.tables["t"].differences

    return work


def with_reladiff(source: str, target: str, folder: Path) -> Work:
    import reladiff

    def work() -> int:
        columns = ("name", "email", "city", "amount", "quantity", "sold", "seen", "active", "note")
        tables = (reladiff.connect_to_table(url, "t", "id", thread_count=2) for url in (source, target))
        found = reladiff.diff_tables(*tables, extra_columns=columns, algorithm="hashdiff", max_threadpool_size=4)
        return len({row[0] for _, row in found})

    return work


def with_datacompy(source: str, target: str, folder: Path, frames: str) -> Work:
    import datacompy
    import pandas as pd
    import polars as pl

    def work() -> int:
        if frames == "pandas":
            urls = (
                url.replace("mysql:", "mysql+pymysql:").replace("postgresql:", "postgresql+psycopg2:")
                for url in (source, target)
            )
            found = datacompy.PandasCompare(*(pd.read_sql("select * from t", url) for url in urls), "id")
        else:
            found = datacompy.PolarsCompare(
                *(pl.read_database_uri("select * from t", url) for url in (source, target)), "id"
            )
        return (
            len(found.df1_unq_rows) + len(found.df2_unq_rows) + len(found.intersect_rows) - found.count_matching_rows()
        )

    return work


WAYS = {
    "ours": ours,
    "ours, all six families": partial(ours, agents=()),
    "reladiff": with_reladiff,
    "datacompy, pandas": partial(with_datacompy, frames="pandas"),
    "datacompy, polars and connectorx": partial(with_datacompy, frames="polars"),
}

if __name__ == "__main__":
    work = WAYS[sys.argv[1]](*sys.argv[2:4], Path(sys.argv[4]))
    report(lambda: int(work()))
