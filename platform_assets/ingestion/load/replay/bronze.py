"""The bronze files of some loads as DuckDB SQL, in the shape that the source's rules give them today."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.queries import identifier, literal, read_parquet
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.replay.row_rules import RowRules
from platform_assets.ingestion.load.table.evolution import alias_advice, holds_all
from platform_assets.ingestion.sources.hidden_columns import DELETED, HIDDEN, LINE, LOAD_ID, ORIGIN_LOAD, UNCHANGED
from platform_assets.storage.parquet import BRONZE_FORMAT, require_format
from platform_assets.warehouse.dialects.duckdb import duckdb_type
from platform_assets.warehouse.schema import Column, Kind
from platform_assets.warehouse.session import Session

LINEAGE_LOAD = "_lineage_load_id"  # The load that a row's lineage columns name.

_FROM_FOLDERS = f"hive_partitioning = true, hive_types = {{'{LOAD_ID}': bigint}}"
_KINDS: dict[str, Kind] = {"int64": "integer", "double": "float", "bool": "boolean", "date32[day]": "date"}


@dataclass(frozen=True)
class Footer:
    columns: tuple[Column, ...]
    filled: frozenset[str]  # The sparse hidden columns that have a value in some row.


def footer_of(path: Path) -> Footer:
    try:
        status = path.stat()
    except FileNotFoundError:
        raise CouldNotRun(f"{path} is missing or damaged. Restore it from a backup.") from None
    return _read_footer(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=20_000)
def _read_footer(path: Path, _modified: int, _size: int) -> Footer:
    require_format(path, BRONZE_FORMAT)
    metadata = pq.read_metadata(path)
    schema = metadata.schema.to_arrow_schema()

    def has_values(name: str) -> bool:
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = (group.column(schema.names.index(name)) for group in groups)
        return any(chunk.num_values and (not chunk.statistics or chunk.statistics.num_values) for chunk in chunks)

    filled = frozenset(name for name in (ORIGIN_LOAD, UNCHANGED) if name in schema.names and has_values(name))
    return Footer(tuple(map(_column_of, schema)), filled)


def _column_of(field: pa.Field) -> Column:
    if pa.types.is_decimal(field.type):
        return Column(field.name, "decimal", precision=field.type.precision, scale=field.type.scale)
    if pa.types.is_timestamp(field.type):
        return Column(field.name, "instant" if field.type.tz else "timestamp")
    return Column(field.name, "time" if pa.types.is_time(field.type) else _KINDS.get(str(field.type), "text"))


def type_of(column: Column) -> str:
    return "VARCHAR" if column.kind == "json" else duckdb_type(column)


def names(columns: Iterable[str], prefix: str = "") -> str:
    return ", ".join(prefix + identifier(name) for name in columns)


def equal(columns: Iterable[str], left: str, right: str) -> str:
    return " and ".join(f"{left}.{name} = {right}.{name}" for name in map(identifier, columns))


@dataclass(frozen=True)
class Bronze:
    rules: RowRules
    loads: Sequence[Load]  # The active ones, oldest first.
    root: Path
    session: Session
    only_keys: str | None = None  # A relation of the grain's columns. Rows with other keys are left out.

    @property
    def columns(self) -> list[str]:
        """Those of `rows`, and of what a write mode selects from it."""
        return [*self.rules.names, *self.rules.hidden, LOAD_ID, LINE, LINEAGE_LOAD]

    def loads_with(self, hidden: str) -> list[Load]:
        return [load for load in self.loads if hidden in footer_of(self.root / str(load.bronze_path)).filled]

    def rows(self, loads: Sequence[Load] | None = None) -> str:
        """Every row of these loads, by default all. Files of one shape are read together."""
        groups: dict[tuple[tuple[Column, ...], int], list[Load]] = {}
        # DuckDB takes every folder named like `id=7` for a column, so one above the lake could hide a field.
        folder_keys = {part.partition("=")[0].lower() for part in self.root.parts if "=" in part}
        can_use_folders = not folder_keys & {name.lower() for name in self.columns}
        for load in self.loads if loads is None else loads:
            path = self.root / str(load.bronze_path)
            has_id = can_use_folders and path.parent.name == f"{LOAD_ID}={load.load_id}"
            groups.setdefault((footer_of(path).columns, 0 if has_id else load.load_id), []).append(load)
        selects = [self._group(members, stored, load_id) for (stored, load_id), members in groups.items()]
        return " union all ".join(selects) or f"select {self.nulls()} where false"

    def nulls(self, /, **given: str) -> str:
        """A select list with the types of `rows`."""
        integers = [Column(name, "integer") for name in (LOAD_ID, LINE, LINEAGE_LOAD)]
        return ", ".join(
            f"cast({given.get(column.name, 'null')} as {type_of(column)}) as {identifier(column.name)}"
            for column in (*self._wanted, *integers)
        )

    @property
    def _wanted(self) -> list[Column]:
        return [*self.rules.columns, *(HIDDEN[name] for name in self.rules.hidden)]

    def _group(self, loads: Sequence[Load], columns: Sequence[Column], only_id: int) -> str:
        """`only_id` is the id of the one load, or 0 if each file's folder has its id."""
        stored = {column.name.lower(): column for column in columns}
        renamed = self.rules.renamed(stored)
        self._refuse_a_rename(loads[0], stored, renamed)
        values = []
        for column in self._wanted:
            value = _converted(loads[0], stored.get(renamed.get(column.name, column.name.lower())), column)
            if column.name == UNCHANGED and renamed:
                value = _with_new_names(value, renamed)
            values.append(f"{value} as {identifier(column.name)}")
        paths = [self.root / str(load.bronze_path) for load in loads]
        files = read_parquet(paths) if only_id else read_parquet(paths, _FROM_FOLDERS)
        load_id = f"cast({only_id} as bigint)" if only_id else f"b.{LOAD_ID}"
        select = (
            f"select {', '.join(values)}, {load_id} as {LOAD_ID}, {LINE}, {load_id} as {LINEAGE_LOAD} from {files} b"
        )
        if self.only_keys:
            return f"select e.* from ({select}) e semi join {self.only_keys} k on {equal(self.rules.grain, 'e', 'k')}"
        return select

    def _refuse_a_rename(self, load: Load, stored: dict[str, Column], renamed: dict[str, str]) -> None:
        """Unless an alias settles it."""
        own = {name.lower() for name in (*self.rules.names, *HIDDEN, LINE)}
        for name, former in renamed.items():
            if former in own:
                raise ConfigError(
                    f"Load {load.load_id} of {load.source} has the column {former}, which is now both a field and an "
                    f"alias of {name}. Give that field another name, or give the source a new table_name and load its "
                    "files again."
                )
        missing = [name for name in self.rules.names if name.lower() not in stored and name not in renamed]
        dropped = stored.keys() - own - set(renamed.values())
        if missing and dropped:
            old, new = min(dropped), missing[0]
            raise ConfigError(
                f"Load {load.load_id} of {load.source} has the column {old} and not {new}, which may be its new name. "
                f"If it is, {alias_advice(new, old)}. Otherwise put the field back, or give the source a new "
                "table_name and load its files again."
            )


def _with_new_names(unchanged: str, renamed: dict[str, str]) -> str:
    """An event lists the fields that it leaves unchanged by the names that they had then."""
    cases = " ".join(f"when {literal(former)} then {literal(name)}" for name, former in renamed.items())
    return (
        f"array_to_string([case lower(_name) {cases} else _name end for _name in string_split({unchanged}, ',')], ',')"
    )


def _converted(load: Load, stored: Column | None, wanted: Column) -> str:
    if stored is None:
        return "false" if wanted.name == DELETED else f"cast(null as {type_of(wanted)})"
    name = f"b.{identifier(stored.name)}"
    if type_of(stored) == type_of(wanted):
        return f"cast({name} as TIME)" if wanted.kind == "time" else name  # Parquet has it in nanoseconds.
    if not holds_all(wanted, stored):
        raise ConfigError(
            f"Load {load.load_id} of {load.source} has {stored.name} as {type_of(stored)}, and not every such value fits "
            f"{type_of(wanted)}. Put the field's type back, or give the source a new table_name and load its files again."
        )
    if {stored.kind, wanted.kind} == {"timestamp", "instant"}:
        return f"({name} at time zone 'UTC')"
    return f"cast({name} as {type_of(wanted)})"
