"""SQLite, whose shell goes on after an error, and whose triggers can be dropped inside a transaction."""

from platform_assets.migration.catalog.structure import ColumnDefinition, TableName, Trigger
from platform_assets.migration.repair.dialects.dialect import Dialect, as_one_input
from platform_assets.migration.repair.transaction import Transaction
from platform_assets.warehouse.primitives.sqlite import SYNTAX

_NO_ORPHANS = (
    'create temporary table repair_check (orphans constraint "no row may lose its parent" check (orphans = 0))'
)


class SQLiteDialect(Dialect):
    """OR ROLLBACK also overrides a table's ON CONFLICT REPLACE, which would delete another row in silence."""

    syntax = SYNTAX
    exact_match = "{column} = {value} collate binary"
    stores_spellings = True

    def lines(self, transaction: Transaction) -> list[str]:
        baselines, checks = [], []
        for at, key in enumerate(transaction.foreign_keys):
            name = f"repair_orphans_{at}"
            orphans, new_orphans = self.orphan_queries(key, name)
            baselines.append(f"create temporary table {name} as {orphans}")
            checks += [
                f"insert or rollback into repair_check select count(*) from ({new_orphans})",
                self.drop_temp(name),
            ]
        if checks:
            checks = [_NO_ORPHANS, *checks, self.drop_temp("repair_check")]
        return as_one_input(
            [
                "pragma foreign_keys = off",  # So that nothing cascades. The script looks for new orphans itself.
                "begin immediate",
                *transaction.structure,
                *baselines,
                *transaction.before,
                *transaction.rows,
                *transaction.after,
                *checks,
                *transaction.sequences,
                "commit",
            ]
        )

    def add_column(self, table: TableName, name: str, type_: str) -> str:
        return f"alter table {self.qualified(table)} add column {self.quote(name)} {type_}"

    def alter_type(self, table: TableName, column: ColumnDefinition, type_: str) -> None:
        return None

    def insert(self, table: str, columns: str, select: str, where: str, overrides_identity: bool = False) -> str:
        return f"insert or rollback into {table} ({columns}) select {select} where {where}"

    def update(self, table: str, assignments: str, where: str) -> str:
        return f"update or rollback {table} set {assignments} where {where}"

    def delete_copies(self, table: str, where: str, keep: int, seen: int, rank: str | None) -> str:
        order = f" order by {rank}" if rank else ""
        return self.delete(
            table, f"_rowid_ in (select _rowid_ from {table} where {where}{order} limit -1 offset {keep})"
        )

    def advance(self, table: TableName, column: ColumnDefinition, used: int) -> list[str]:
        """For AUTOINCREMENT. It has no counter until its table's first insert."""
        name = self.syntax.text_literal(table.name)
        is_absent = f"not exists (select 1 from sqlite_sequence where name = {name})"
        return [
            self.insert("sqlite_sequence", "name, seq", f"{name}, {used}", is_absent),
            self.update("sqlite_sequence", f"seq = {used}", f"name = {name} and seq < {used}"),
        ]

    def _disable(self, trigger: Trigger) -> str:
        return f"drop trigger {self.quote(trigger.name)}"

    def _enable(self, trigger: Trigger) -> str:
        assert trigger.definition
        return trigger.definition
