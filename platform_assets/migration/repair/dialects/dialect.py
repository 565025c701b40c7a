"""A repair's statements in standard SQL. Each engine overrides what it does differently."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from platform_assets.migration.catalog.structure import ColumnDefinition, ForeignKey, TableName, Trigger
from platform_assets.migration.connectors.metadata import ColumnMetadata, ValueKind
from platform_assets.migration.repair.literals import literal
from platform_assets.migration.repair.transaction import Repair, Transaction
from platform_assets.warehouse.primitives.syntax import Syntax

_CREATED_AS: dict[ValueKind, ValueKind] = {"real": "float", "char": "text", "mixed": "text", "unknown": "text"}


class Dialect(ABC):
    syntax: ClassVar[Syntax]
    exact_match: ClassVar[str]  # A comparison of text that is exact whatever the collation.
    type_overrides: ClassVar[Mapping[ValueKind, str]] = {}
    key_text_type: ClassVar[str | None] = None  # For an engine whose usual text type cannot be in a key.
    default_second_digits: ClassVar[int] = 6  # The fraction that a `datetime` or `timestamp` holds if it declares none.
    stores_spellings: ClassVar[bool] = False  # Whether a time or a UUID is stored as the text that it was given as.

    @abstractmethod
    def lines(self, transaction: Transaction) -> list[str]:
        """The script, written so that the engine's usual client applies all of it or none."""

    def quote(self, name: str) -> str:
        return self.syntax.quote(name)

    def qualified(self, table: TableName) -> str:
        return self.syntax.qualified(table.name, table.schema)

    def literal(self, text: str | None, column: ColumnMetadata) -> str:
        """`text` is the value in canonical form."""
        return literal(self.syntax, text, column)

    def other_match(self, column: ColumnMetadata) -> str | None:
        """Like `exact_match`, for a type that `=` cannot be trusted with. None if there is no way."""
        return None

    def type_for(self, kind: ValueKind, places: int, in_key: bool = False) -> str:
        """The type of a new or widened column. `places` is the scale of a decimal."""
        if kind == "decimal":
            return f"decimal(38, {places})"
        kind = _CREATED_AS.get(kind, kind)
        if kind == "text" and in_key and self.key_text_type:
            return self.key_text_type
        return self.type_overrides.get(kind) or self.syntax.types[kind].lower()

    def wider_text_type(self, length: int, in_key: bool) -> str:
        return self.type_for("text", 0, in_key)

    def create_table(self, table: TableName, definitions: Sequence[str]) -> str:
        return f"create table if not exists {self.qualified(table)} ({', '.join(definitions)})"

    def add_column(self, table: TableName, name: str, type_: str) -> str:
        return f"alter table {self.qualified(table)} add column if not exists {self.quote(name)} {type_}"

    def alter_type(self, table: TableName, column: ColumnDefinition, type_: str) -> str | None:
        """None if the engine's types limit nothing."""
        is_collated = column.collation and column.collation.name not in ("default", "binary")  # It would be reset.
        collate = f" collate {self.quote(column.collation.name)}" if column.collation and is_collated else ""
        name = self.quote(column.name)
        # A direct cast keeps only 6 or 15 of a float's digits.
        is_float = column.type.lower().startswith(("real", "double", "float")) and type_.startswith("decimal")
        using = f" using {name}::text::{type_}" if is_float else ""
        return f"alter table {self.qualified(table)} alter column {name} type {type_}{collate}{using}"

    def insert(self, table: str, columns: str, select: str, where: str, overrides_identity: bool = False) -> str:
        return f"insert into {table} ({columns}) select {select} where {where}"

    def copy_rows(self, into: str, columns: str, table: str, where: str, overrides_identity: bool = False) -> str:
        return self.insert(into, columns, f"{columns} from {table}", where, overrides_identity)

    def update(self, table: str, assignments: str, where: str) -> str:
        return f"update {table} set {assignments} where {where}"

    def delete(self, table: str, where: str) -> str:
        return f"delete from {table} where {where}"

    @abstractmethod
    def delete_copies(self, table: str, where: str, keep: int, seen: int, rank: str | None) -> str:
        """Leaves `keep` of the `seen` rows that match, however often it is run. Those lowest in `rank` stay."""

    def temp_table(self, purpose: str, table: TableName) -> str:
        """A name for a temporary table that serves this one."""
        return self.temp_name(f"repair_{purpose}_{hashlib.sha256(repr(table).encode()).hexdigest()[:8]}", table)

    def temp_name(self, name: str, beside: TableName) -> str:
        return name

    def create_temp(self, name: str, columns: str, table: str) -> str:
        """An empty table with the same types."""
        return f"create temporary table {name} as select {columns} from {table} where 1 = 0"

    def drop_temp(self, name: str) -> str:
        return f"drop table {name}"

    def suspend_triggers(self, repair: Repair, triggers: Sequence[Trigger]) -> None:
        """Adds to the repair what keeps these triggers, all of one table, from firing."""
        repair.before += [self._disable(each) for each in triggers]
        repair.after += [self._enable(each) for each in triggers]
        if triggers:
            repair.by_hand.append(
                f"Its triggers ({', '.join(each.name for each in triggers)}) do not fire during the repair. "
                "Bring up to date whatever they maintain outside the compared tables."
            )

    def _disable(self, trigger: Trigger) -> str:
        return f"alter table {self.qualified(trigger.table)} disable {trigger.kind} {self.quote(trigger.name)}"

    def _enable(self, trigger: Trigger) -> str:
        return f"alter table {self.qualified(trigger.table)} enable trigger {self.quote(trigger.name)}"

    def allow_identity(self, repair: Repair, table: str) -> None:
        """Adds to the repair what lets its inserts give values to an identity column."""
        return

    def advance(self, table: TableName, column: ColumnDefinition, used: int) -> list[str]:
        """Moves the column's key generator past `used` and the table's keys, and never back."""
        return []

    def orphan_queries(self, key: ForeignKey, baseline: str) -> tuple[str, str]:
        """The values that refer to no parent, and those of them that the table `baseline` does not have."""
        columns = [self.quote(name) for name in key.columns]
        to_parent = [
            f"p.{self.quote(parent)} = c.{own}" for parent, own in zip(key.parent_columns, columns, strict=True)
        ]
        orphans = (
            f"select distinct {', '.join(f'c.{name}' for name in columns)} from {self.qualified(key.table)} c "
            f"where {' and '.join(f'c.{name} is not null' for name in columns)} "
            f"and not exists (select 1 from {self.qualified(key.parent)} p where {' and '.join(to_parent)})"
        )
        to_baseline = " and ".join(f"b.{name} = c.{name}" for name in columns)
        return orphans, f"{orphans} and not exists (select 1 from {baseline} b where {to_baseline})"


def terminated(statements: Sequence[str]) -> list[str]:
    return [f"{each};" for each in statements]


def as_one_input(statements: Sequence[str]) -> list[str]:
    """A shell runs its input whenever a line ends in a semicolon, and after an error goes on with the next line."""
    reason = "-- Each semicolon starts a line, so that the shell takes the script as one input and stops at any error."
    return [reason, statements[0], *(f"; {each}" for each in statements[1:]), ";"]
