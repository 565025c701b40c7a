"""DuckDB, which has no triggers and no cascades, and cannot suspend a foreign key."""

import json

from platform_assets.migration.catalog.structure import ColumnDefinition, TableName
from platform_assets.migration.repair.dialects.dialect import Dialect, as_one_input
from platform_assets.migration.repair.transaction import Transaction
from platform_assets.warehouse.primitives.duckdb import SYNTAX


class DuckDBDialect(Dialect):
    syntax = SYNTAX
    exact_match = "encode({column}::varchar) = encode({value})"

    def lines(self, transaction: Transaction) -> list[str]:
        parents = sorted({key.parent.name for key in transaction.foreign_keys})
        notes = [
            f"-- DuckDB may refuse to delete or change a row of {json.dumps(name)} in the transaction that frees it of "
            "its references. Nothing is changed then: load the tables again."
            for name in parents
        ]
        statements = [
            "set TimeZone = 'UTC'",
            "begin",
            *transaction.structure,
            *transaction.before,
            *transaction.rows,
            *transaction.after,
            *transaction.sequences,
            "commit",
        ]
        return [*notes, *as_one_input(statements)]

    def delete_copies(self, table: str, where: str, keep: int, seen: int, rank: str | None) -> str:
        order = f" order by {rank}" if rank else ""
        return self.delete(
            table, f"{where} and rowid in (select rowid from {table} where {where}{order} offset {keep})"
        )

    def advance(self, table: TableName, column: ColumnDefinition, used: int) -> list[str]:
        """A sequence cannot be set, so its values are drawn until it is past."""
        if not column.generator or not column.generator.sequence:
            return []
        draw = f"nextval({self.syntax.text_literal(self.qualified(column.generator.sequence))})"
        steps = f"({used} - getvariable('repair_drawn')) // {column.generator.increment}"
        return [f"set variable repair_drawn = {draw}", f"select max({draw}) from range(greatest({steps}, 0))"]
