"""Keeps a copy of gold and its history in a warehouse, for people who read it with SQL."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.errors import ConfigError
from platform_assets.core.queries import literal
from platform_assets.gmv import reading
from platform_assets.gmv.lake import Lake
from platform_assets.warehouse.schema import Column, Table
from platform_assets.warehouse.session import Session

_DAY = (Column("date", "date", nullable=False), Column("subsidiary", "text", nullable=False, length=200))
GOLD = Table(
    "daily_gmv", (*_DAY, Column("gmv", "decimal", nullable=False, precision=18, scale=2)), ("date", "subsidiary")
)
HISTORY = Table(
    "gold_history",
    (
        *_DAY,
        Column("gmv", "decimal", precision=18, scale=2),
        Column("version", "integer", nullable=False),
        Column("published_at", "timestamp", nullable=False),
        *(Column(name, "text") for name in ("run_id", "loads", "rules", "approved_by", "approval_reason")),
    ),
    ("version", "date", "subsidiary"),
)
TABLES = (GOLD, HISTORY)
# A key cannot be NULL, so a day with no sales has an empty subsidiary in the served history.
_ROWS = {
    GOLD.name: "select * from served_gold",
    HISTORY.name: "select * replace (coalesce(subsidiary, '') as subsidiary) from gold_history",
}


@dataclass(frozen=True)
class Served:
    version: int
    days: int  # Replaced by this publish.


def attach(lake: Lake) -> int:
    """Fixes the version that `publish` and `export_lake` both see."""
    return reading.attach(lake, "served_gold")


def publish(lake: Lake, session: Session, version: int, scratch: Path, whole: bool) -> Served:
    """In the session's one transaction. Without `whole` it touches only days with a newer version, so it hides no edit by hand."""
    for table in TABLES:
        if (there := session.columns(table.name)) and [each.name for each in there] != table.names:
            raise ConfigError(
                f"The warehouse has a table {table.name} of its own. Rename it, or serve to another with SERVING_DATABASE_URL."
            )
        session.create(table)
    served = 0 if whole else session.execute(f"select max(version) from {HISTORY.name}")[0][0] or 0
    if served > version:
        raise ConfigError(
            f"The warehouse has version {served} of gold, and the lake only {version}. If this is the right lake, use `gmv serve --repair`."
        )
    days = [
        day
        for (day,) in lake.sql.execute(
            "select distinct date from gold_history where version > ? order by 1", [served]
        ).fetchall()
    ]
    newer = {
        GOLD.name: f"date in (select date from gold_history where version > {served})",
        HISTORY.name: f"version > {served}",
    }
    for table in TABLES if days or whole else ():
        lake.sql.execute(
            f"copy (from ({_ROWS[table.name]}) where {newer[table.name]}) to {literal(path := scratch / f'{table.name}.parquet')}"
        )
        with session.stage(table, [path]) as stage:
            if whole:
                session.execute(f"delete from {table.name} where 1 = 1")
            elif table is GOLD:
                for at in range(0, len(days), 500):
                    some = days[at : at + 500]
                    session.execute(
                        f"delete from {table.name} where {session.quote('date')} in ({', '.join('?' * len(some))})",
                        some,
                    )
            session.execute(
                f"insert into {table.name} ({(names := session.names(table.names))}) select {names} from {stage}"
            )
    return Served(version, len(days))


def export_lake(lake: Lake, folder: Path) -> None:
    folder.mkdir()
    for name, rows in _ROWS.items():
        lake.sql.execute(f"copy ({rows}) to {literal(folder / f'{name}.parquet')}")


def export_served(session: Session, folder: Path) -> None:
    """The rows as the warehouse hands them to any reader. Their types follow from their values, so nothing is cast."""
    folder.mkdir()
    for table in TABLES:
        rows = session.execute(f"select {session.names(table.names)} from {table.name}")
        pq.write_table(
            pa.table({name: [row[at] for row in rows] for at, name in enumerate(table.names)}),
            folder / f"{table.name}.parquet",
        )
