"""SQL Server, where the script is one batch, so that an error ends all of it."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from platform_assets.migration.catalog.structure import ColumnDefinition, TableName
from platform_assets.migration.connectors.metadata import ValueKind
from platform_assets.migration.repair.dialects.dialect import Dialect, terminated
from platform_assets.migration.repair.transaction import Repair, Transaction
from platform_assets.warehouse.primitives.sqlserver import EXACT_COLLATION, SYNTAX


class SQLServerDialect(Dialect):
    syntax = SYNTAX
    exact_match = "cast(cast({column} as nvarchar(max)) as varbinary(max)) = cast({value} as varbinary(max))"
    # These hold seven digits, as a source may.
    type_overrides: ClassVar[Mapping[ValueKind, str]] = {"time": "time", "timestamp": "datetime2"}
    key_text_type = f"nvarchar(450) collate {EXACT_COLLATION}"
    default_second_digits = 0

    def lines(self, transaction: Transaction) -> list[str]:
        keys = [
            (f"alter table {self.qualified(key.table)}", self.quote(key.name)) for key in transaction.unordered_keys
        ]
        body = terminated(
            [
                *(f"{alter} nocheck constraint {name}" for alter, name in keys),
                *transaction.before,
                *transaction.rows,
                *transaction.after,
                *(f"{alter} with check check constraint {name}" for alter, name in keys),
                *transaction.sequences,
            ]
        )
        if transaction.structure:  # A batch is compiled before it runs, when a new column does not exist yet.
            body = ["exec(N'", *(line.replace("'", "''") for line in body), "');"]
        return [
            # sqlcmd starts with quoted_identifier off, which refuses a write to a table with a filtered index.
            *terminated(["set xact_abort on", "set quoted_identifier on", "set dateformat ymd"]),
            "begin try",
            *terminated(["begin transaction", *transaction.structure]),
            *body,
            "commit;",
            "end try",
            "begin catch",
            *terminated(["if @@trancount > 0 rollback", "throw"]),
            "end catch",
        ]

    def wider_text_type(self, length: int, in_key: bool) -> str:
        return f"nvarchar({max(length * 2, 255)})" if length <= 2000 else "nvarchar(max)"  # A character may take two.

    def create_table(self, table: TableName, definitions: Sequence[str]) -> str:
        name = self.qualified(table)
        return f"if object_id({self.syntax.text_literal(name)}) is null create table {name} ({', '.join(definitions)})"

    def add_column(self, table: TableName, name: str, type_: str) -> str:
        text, qualified = self.syntax.text_literal, self.qualified(table)
        return f"if col_length({text(qualified)}, {text(name)}) is null alter table {qualified} add {self.quote(name)} {type_}"

    def alter_type(self, table: TableName, column: ColumnDefinition, type_: str) -> str | None:
        collate = f" collate {column.collation.name}" if column.collation else ""
        nullability = "null" if column.nullable else "not null"
        return (
            f"alter table {self.qualified(table)} alter column {self.quote(column.name)} {type_}{collate} {nullability}"
        )

    def delete_copies(self, table: str, where: str, keep: int, seen: int, rank: str | None) -> str:
        numbered = f"select row_number() over (order by {rank or '(select 1)'}) as n from {table} where {where}"
        return f"with copies as ({numbered}) delete from copies where n > {keep}"

    def temp_name(self, name: str, beside: TableName) -> str:
        return f"#{name}"

    def create_temp(self, name: str, columns: str, table: str) -> str:
        """The UNION keeps the copy from inheriting an identity."""
        no_rows = f"from {table} where 1 = 0"
        return f"select {columns} into {name} {no_rows} union all select {columns} {no_rows}"

    def allow_identity(self, repair: Repair, table: str) -> None:
        switches = [f"set identity_insert {table} on", f"set identity_insert {table} off"]
        repair.writes[:] = [switches[0], *(each for each in repair.writes if each not in switches), switches[1]]

    def advance(self, table: TableName, column: ColumnDefinition, used: int) -> list[str]:
        if not column.generator:
            return []
        step = column.generator.increment
        behind = "<" if step > 0 else ">"
        if not column.generator.sequence:
            name = self.syntax.text_literal(self.qualified(table))
            return [f"if ident_current({name}) {behind} {used} dbcc checkident({name}, reseed, {used})"]
        sequence = self.qualified(column.generator.sequence)
        current = (
            "select cast(current_value as bigint) from sys.sequences "
            f"where object_id = object_id({self.syntax.text_literal(sequence)})"
        )
        return [f"if ({current}) {behind}= {used} alter sequence {sequence} restart with {used + step}"]
