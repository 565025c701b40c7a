"""Compares the table `t` of two databases, in one of several ways: `python reconcilers.py WAY SOURCE TARGET FOLDER`.

Its result is the keys of the rows that differ.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from stopwatch import STAYS_OPEN, report

Keys = Callable[[], Iterable[object]]
Work = Callable[[], Keys]  # Listing the keys is not timed.


def ours(source: str, target: str, folder: Path, agents: tuple[str, ...] = ("reconciliation",)) -> Work:
    """The `validate_move` job, as `platform-assets validate --force` runs it."""
    import psycopg  # noqa: F401

    import platform_assets.migration.run.validation  # noqa: F401
    from platform_assets.core.project import Project
    from platform_assets.defs.launch import open_launcher

    ends = [json.dumps({"type": url.partition(":")[0], "connection_string": url}) for url in (source, target)]
    config = folder / "move.yml"
    config.write_text(f"source: {ends[0]}\ntarget: {ends[1]}\ntables: [{{name: t, pk: id}}]")
    launcher = STAYS_OPEN.enter_context(open_launcher(Project.open(folder), config))

    def work() -> Keys:
        run = launcher.validate(config, {"agents": list(agents), "force": True})
        assert not run.errors, run.errors[0]
        command = [sys.executable, "-m", "platform_assets", "differences", run.run_id, "--format", "json"]
        return lambda: (row["key"] for row in json.loads(subprocess.check_output(command, cwd=folder)))

    return work


def with_reladiff(source: str, target: str, folder: Path) -> Work:
    import reladiff

    def work() -> Keys:
        columns = ("name", "email", "city", "amount", "quantity", "sold", "seen", "active", "note")
        tables = (reladiff.connect_to_table(url, "t", "id", thread_count=2) for url in (source, target))
        found = reladiff.diff_tables(*tables, extra_columns=columns, algorithm="hashdiff", max_threadpool_size=4)
        return {row[0] for _, row in found}.copy

    return work


def with_datacompy(source: str, target: str, folder: Path, frames: str) -> Work:
    import datacompy
    import pandas as pd
    import polars as pl

    def work() -> Keys:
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
        return lambda: (
            key for rows in (found.df1_unq_rows, found.df2_unq_rows, found.all_mismatch()) for key in rows["id"]
        )

    return work


WAYS = {
    "ours": ours,
    "ours, all families": partial(ours, agents=()),
    "reladiff": with_reladiff,
    "datacompy, pandas": partial(with_datacompy, frames="pandas"),
    "datacompy, polars and connectorx": partial(with_datacompy, frames="polars"),
}

if __name__ == "__main__":
    work = WAYS[sys.argv[1]](*sys.argv[2:4], Path(sys.argv[4]))
    found = []
    report(lambda: found.append(work()), lambda: sorted({int(key) for key in found[0]()}))
