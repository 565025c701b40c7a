"""Builds the DuckDB SQL that reads the bronze files of some loads, shaped by the source's current rules."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from platform_assets.core.errors import ConfigError
from platform_assets.core.queries import identifier, literal, read_parquet
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.replay.footers import footer_of
from platform_assets.ingestion.load.replay.row_rules import RowRules
from platform_assets.ingestion.load.table.evolution import alias_advice, holds_all
from platform_assets.ingestion.sources.hidden_columns import DELETED, HIDDEN, LINE, LOAD_ID, UNCHANGED
from platform_assets.warehouse.dialects.duckdb import duckdb_type
from platform_assets.warehouse.schema import Column
from platform_assets.warehouse.session import Session

LINEAGE_LOAD = "_lineage_load_id"  # The load that a row's lineage columns name.

_FROM_FOLDERS = f"hive_partitioning = true, hive_types = {{'{LOAD_ID}': bigint}}"


def type_of(column: Column) -> str:
    return "VARCHAR" if column.kind == "json" else duckdb_type(column)


def names(columns: Iterable[str], prefix: str = "") -> str:
    return ", ".join(prefix + identifier(name) for name in columns)


def equal(columns: Iterable[str], left: str, right: str) -> str:
    return " and ".join(f"{left}.{name} = {right}.{name}" for name in map(identifier, columns))


@dataclass(frozen=True)
class Bronze:
    rules: RowRules
    loads: Sequence[Load]  # The active loads, oldest first.
    root: Path
    session: Session
    only_keys: str | None = None  # A relation of the grain's columns. Rows with other keys are left out.

    @property
    def columns(self) -> list[str]:
        """The columns of `rows`, and of what a write mode selects from it."""
        return [*self.rules.names, *self.rules.hidden, LOAD_ID, LINE, LINEAGE_LOAD]

    def loads_with(self, hidden: str) -> list[Load]:
        return [load for load in self.loads if hidden in footer_of(self.root / str(load.bronze_path)).filled]

    def rows(self, loads: Sequence[Load] | None = None) -> str:
        """Selects every row of these loads, by default all. Files of one shape are read together."""
        groups: dict[tuple[tuple[Column, ...], int], list[Load]] = {}
        # DuckDB takes every folder named like `id=7` for a column, so one above the lake could hide a field.
        folder_keys = {part.partition("=")[0].lower() for part in self.root.parts if "=" in part}
        can_use_folders = not folder_keys & {name.lower() for name in self.columns}
        for load in self.loads if loads is None else loads:
            path = self.root / str(load.bronze_path)
            has_id = can_use_folders and path.parent.name == f"{LOAD_ID}={load.load_id}"
            only_id = 0 if has_id else load.load_id
            groups.setdefault((footer_of(path).columns, only_id), []).append(load)
        selects = [self._group(members, stored, load_id) for (stored, load_id), members in groups.items()]
        return " union all ".join(selects) or f"select {self.nulls()} where false"

    def nulls(self, /, **given: str) -> str:
        """Returns a select list with the types of `rows`."""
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
            stored_name = renamed.get(column.name, column.name.lower())
            value = _converted(loads[0], stored.get(stored_name), column)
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
        """Refuses a column that may have been renamed, unless an alias says what its new name is."""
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
                f"If it is, {alias_advice(new, old)}. Otherwise restore the field, or give the source a new "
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
            f"{type_of(wanted)}. Restore the field's type, or give the source a new table_name and load its files again."
        )
    if {stored.kind, wanted.kind} == {"timestamp", "instant"}:
        return f"({name} at time zone 'UTC')"
    return f"cast({name} as {type_of(wanted)})"
