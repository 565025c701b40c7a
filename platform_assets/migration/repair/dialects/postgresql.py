"""PostgreSQL, where one transaction holds everything, and any error aborts it."""

from collections.abc import Mapping
from typing import ClassVar

from platform_assets.migration.catalog.structure import ColumnDefinition, TableName, Trigger
from platform_assets.migration.connectors.metadata import ColumnMetadata, ValueKind
from platform_assets.migration.repair.dialects.dialect import Dialect, terminated
from platform_assets.migration.repair.transaction import Transaction
from platform_assets.warehouse.primitives.postgresql import SYNTAX


class PostgreSQLDialect(Dialect):
    syntax = SYNTAX
    exact_match = '{column}::text collate "C" = {value}'
    # The same types, by their short names.
    type_overrides: ClassVar[Mapping[ValueKind, str]] = {"time": "time", "timestamp": "timestamp"}

    def lines(self, transaction: Transaction) -> list[str]:
        keys = [
            (f"alter table {self.qualified(key.table)}", self.quote(key.name), key.definition)
            for key in transaction.unordered_keys
        ]
        return terminated(
            [
                "set client_encoding = 'UTF8'",
                "set standard_conforming_strings = on",
                "begin",
                "set local time zone 'UTC'",
                *(f"{alter} drop constraint {name}" for alter, name, _ in keys),
                *transaction.structure,
                *transaction.before,
                *transaction.rows,
                "set constraints all immediate",  # A table with deferred checks pending cannot be altered.
                *transaction.after,
                *(f"{alter} add constraint {name} {definition}" for alter, name, definition in keys),
                *transaction.sequences,  # These are last because a rollback does not undo them.
                "commit",
            ]
        )

    def other_match(self, column: ColumnMetadata) -> str | None:
        if column.type in ("json", "jsonb"):
            return "{column}::jsonb = {value}::jsonb"
        if column.kind == "json" and not column.type.endswith("[]"):
            return None
        if any(word in column.type for word in ("interval", "json", "numeric", "money")):
            return None  # Equal values of these can print differently.
        # The CASE gives the literal the column's own type, without naming it.
        return '{column}::text collate "C" = (case when false then {column} else {value} end)::text'

    def insert(self, table: str, columns: str, select: str, where: str, overrides_identity: bool = False) -> str:
        overriding = " overriding system value" if overrides_identity else ""
        return f"insert into {table} ({columns}){overriding} select {select} where {where}"

    def delete_copies(self, table: str, where: str, keep: int, seen: int, rank: str | None) -> str:
        order = f" order by {rank}" if rank else ""
        surplus = f"select tableoid, ctid from {table} where {where}{order} offset {keep}"
        return self.delete(table, f"(tableoid, ctid) in ({surplus})")

    def _enable(self, trigger: Trigger) -> str:
        enable = "enable always" if trigger.mode == "always" else "enable"
        return f"alter table {self.qualified(trigger.table)} {enable} {trigger.kind} {self.quote(trigger.name)}"

    def advance(self, table: TableName, column: ColumnDefinition, used: int) -> list[str]:
        if not column.generator or not column.generator.sequence:
            return []
        sequence, step = self.qualified(column.generator.sequence), column.generator.increment
        furthest, extreme, reaches = ("greatest", "max", ">=") if step > 0 else ("least", "min", "<=")
        keys = f"select {furthest}({extreme}({self.quote(column.name)}), {used})::bigint as used from {self.qualified(table)}"
        # It moves by whole steps, so that a sequence of odd numbers stays one.
        position = "used" if abs(step) == 1 else f"last_value + (used - last_value) / {step} * {step}"
        return [
            f"select setval({self.syntax.text_literal(sequence)}, {position}) from ({keys}) keys, {sequence} "
            f"where used {reaches} last_value + case when is_called then {step} else 0 end"
        ]
