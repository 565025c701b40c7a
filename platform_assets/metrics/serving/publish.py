"""Brings a metric's tables in a warehouse up to date, and reads them back to be proved."""

from collections.abc import Sequence
from datetime import date
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.errors import ConfigError
from platform_assets.core.queries import literal, read_parquet
from platform_assets.metrics.history.provenance import FACTS
from platform_assets.metrics.history.versions import History
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.metric import Metric
from platform_assets.metrics.serving import tables
from platform_assets.metrics.serving.tables import ServedTable
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session

_DAYS_A_STATEMENT = 500
_ROWS_A_PAGE = 50_000


def _names(session: Session, table: Table) -> list[str]:
    return [column.name for column in session.columns(table.name)]


def has_table(session: Session, table: Table) -> bool:
    return _names(session, table) == table.names


def _foreign_table(table: Table) -> ConfigError:
    return ConfigError(
        f"The warehouse has a table {table.name} of its own. Rename it, or serve to another with SERVING_DATABASE_URL."
    )


def served_version(session: Session, history_table: Table) -> int:
    if not session.columns(history_table.name):
        return 0
    return int(session.execute(f"select max(version) from {session.quote(history_table.name)}")[0][0] or 0)


def publish_gold(metric: Metric, session: Session, history: History, scratch: Path, whole: bool) -> int:
    """In the session's one transaction. It returns how many days it replaced.

    Without `whole` it touches only days with a newer version, so it hides no edit by hand.
    """
    spec, lake = metric.spec, metric.lake
    gold, past = tables.of_gold(spec, lake, history)
    stored_gold, stored_past = _names(session, gold.table), _names(session, past.table)
    if stored_past and stored_past[-len(FACTS) :] != [*FACTS]:
        raise _foreign_table(past.table)
    # Only history's columns show that gold's table is ours. An empty one with our columns has nothing to lose.
    is_unclaimed = stored_gold and not stored_past
    if is_unclaimed and (stored_gold != gold.table.names or session.count(session.quote(gold.table.name))):
        raise _foreign_table(gold.table)
    served = served_version(session, past.table)
    if served > history.latest and not whole:
        raise ConfigError(
            f"The warehouse has version {served} of gold, and the lake only {history.latest}. "
            f"If this is the right lake, use `{spec.naming.command('serve', '--repair')}`."
        )
    has_other_types = served and tables.definitions(spec, history.through(served)) != (gold.table, past.table)
    if has_other_types or (stored_gold, stored_past) != (gold.table.names, past.table.names):
        for each in (gold, past):
            session.drop(each.table.name)
        for each in (past, gold):  # History comes first, since its columns show that both tables are ours.
            session.create(each.table)
        served = 0
    elif whole:
        for each in (gold, past):
            session.execute(f"delete from {session.quote(each.table.name)} where 1 = 1")
        served = 0

    days = [day for day, each in history.published.items() if each.version > served]
    if days:
        _delete_days(session, gold.table, days)
        _insert(lake, session, gold, f"date in (select date from ({past.rows}) where version > {served})", scratch)
        _insert(lake, session, past, f"version > {served}", scratch)
    return len(days)


def publish_silver(lake: Lake, session: Session, silver: ServedTable, marker: str, scratch: Path) -> None:
    """Replaces every row. A table that lacks the column `marker` is someone else's."""
    stored, fitted = session.columns(silver.table.name), session.fitted(silver.table).columns
    if stored and marker not in [column.name for column in stored]:
        raise _foreign_table(silver.table)
    if [*map(session.definition, stored)] == [*map(session.definition, fitted)]:
        session.execute(f"delete from {session.quote(silver.table.name)} where 1 = 1")  # Views on it stay valid.
    else:
        session.drop(silver.table.name)
        session.create(silver.table)
    _insert(lake, session, silver, "true", scratch)


def _delete_days(session: Session, table: Table, days: Sequence[date]) -> None:
    for start in range(0, len(days), _DAYS_A_STATEMENT):
        some = days[start : start + _DAYS_A_STATEMENT]
        marks = ", ".join("?" * len(some))
        session.execute(f"delete from {session.quote(table.name)} where {session.quote('date')} in ({marks})", some)


def _insert(lake: Lake, session: Session, served: ServedTable, where: str, scratch: Path) -> None:
    table, path = served.table, scratch / f"{served.table.name}.parquet"
    lake.sql.execute(f"copy (from ({served.rows}) where {where}) to {literal(path)}")
    with session.stage(table, [path]) as stage:
        names = session.names(table.names)
        session.execute(f"insert into {session.quote(table.name)} ({names}) select {names} from {stage}")


def export_lake(lake: Lake, served: ServedTable, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    lake.sql.execute(f"copy ({served.rows}) to {literal(folder / f'{served.table.name}.parquet')}")


def export_served(lake: Lake, session: Session, table: Table, folder: Path) -> None:
    """The rows as the warehouse hands them to any reader. Their types follow from their values, so nothing is cut."""
    pages = folder.with_name(f"{folder.name} {table.name}")
    for each in (folder, pages):
        each.mkdir(exist_ok=True)
    rows = session.query(f"select {session.names(table.names)} from {session.quote(table.name)}").rows
    paths: list[Path] = []
    while True:
        page = list(islice(rows, _ROWS_A_PAGE))
        if paths and not page:  # An empty table still gets one file, for its columns.
            break
        paths.append(pages / f"{len(paths)}.parquet")
        columns = [pa.array([row[at] for row in page]) for at in range(len(table.columns))]
        # Some databases hand a boolean back as a number.
        for at, column in enumerate(table.columns):
            if column.kind == "boolean":
                columns[at] = columns[at].cast(pa.bool_())
        pq.write_table(pa.table(columns, table.names), paths[-1])
    whole = read_parquet(paths, "hive_partitioning = false, union_by_name = true")
    lake.sql.execute(f"copy (from {whole}) to {literal(folder / f'{table.name}.parquet')}")
