"""MySQL and MariaDB, where an error does not abort a transaction, DDL commits it, and triggers cannot be disabled."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from platform_assets.migration.catalog.structure import ColumnDefinition, TableName, Trigger
from platform_assets.migration.connectors.metadata import ValueKind
from platform_assets.migration.repair.dialects.dialect import Dialect, terminated
from platform_assets.migration.repair.transaction import Repair, Transaction
from platform_assets.warehouse.primitives.mysql import SYNTAX

# Every write depends on it. It turns false at an error, and is NULL if the client reconnects.
_OK = "@repair_ok"
_SETTINGS = {
    "time_zone": "'+00:00'",
    "sql_mode": "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'",  # Nothing is cut to fit, and a key of 0 stays 0.
    "autocommit": "0",
    "foreign_key_checks": "0",  # So that nothing cascades. The script looks for new orphans itself.
}
_FAILED = "The repair changed no row: a statement failed or a row would have lost its parent"
# Under sql_require_primary_key, even a temporary table must have one.
_TEMP_KEY = "_repair_row bigint unsigned not null auto_increment primary key"
_LONGEST_VARCHAR = 768  # The most that an index takes.


class MySQLDialect(Dialect):
    syntax = SYNTAX
    exact_match = "cast(convert({column} using utf8mb4) as binary) = cast({value} as binary)"
    # The target's default character set is not ours to rely on.
    type_overrides: ClassVar[Mapping[ValueKind, str]] = {
        "text": f"{SYNTAX.types['text']} character set utf8mb4",
        "boolean": "boolean",
    }
    key_text_type = "varchar(255) character set utf8mb4 collate utf8mb4_bin"
    default_second_digits = 0

    def lines(self, transaction: Transaction) -> list[str]:
        baselines, checks, drops = [], [], []
        for at, key in enumerate(transaction.foreign_keys):
            name = self.temp_name(f"repair_orphans_{at}", key.table)
            orphans, new_orphans = self.orphan_queries(key, name)
            baselines.append(f"create temporary table {name} ({_TEMP_KEY}) as {orphans}")
            checks.append(f"set {_OK} = {_OK} and not exists ({new_orphans})")
            drops.append(self.drop_temp(name))
        # An ALTER comes before the checks are switched off, since they also refuse a type that breaks a foreign key.
        settings = [f"set @repair_{name} = @@{name}, {name} = {value}" for name, value in _SETTINGS.items()]
        tracked = [
            *settings[:-1],
            *transaction.structure,
            settings[-1],
            *baselines,
            *transaction.before,
            *transaction.rows,
            *checks,
            *_run_if(_OK, "commit"),
        ]
        ending = [
            "rollback",
            *transaction.after,
            *drops,
            *(step for each in transaction.sequences for step in _if_ok(each)),
            "set " + ", ".join(f"{name} = @repair_{name}" for name in _SETTINGS),
            # Outside a stored program, this is the one way to raise an error with a message.
            f"set sql_mode = if({_OK}, @@sql_mode, '{_FAILED}')",
        ]
        ddl_note = (
            "-- MySQL cannot roll back a CREATE or an ALTER. These only add or widen, and stay if the rest fails."
        )
        return [
            *([ddl_note] if transaction.structure else []),
            # Reading a table clears the count of errors that the session's earlier statements left.
            *terminated(["set names utf8mb4", f"set {_OK} = (select 1 from information_schema.engines limit 1)"]),
            *(f"{each}; set {_OK} = {_OK} and @@error_count = 0;" for each in tracked),
            *terminated(ending),
        ]

    def wider_text_type(self, length: int, in_key: bool) -> str:
        """It names no character set, so the column's own stays."""
        return f"varchar({max(length, 255)})" if length <= _LONGEST_VARCHAR else "longtext"

    def add_column(self, table: TableName, name: str, type_: str) -> str:
        return f"alter table {self.qualified(table)} add column /*M! if not exists */ {self.quote(name)} {type_}"

    def alter_type(self, table: TableName, column: ColumnDefinition, type_: str) -> str | None:
        """MODIFY drops whatever it does not repeat."""
        if not column.definition:
            return None
        rest = re.sub(r"^\w+(\([^)]*\))?", "", column.definition)
        if type_ == "datetime(6)":
            type_ = "timestamp(6)" if column.definition.lower().startswith("timestamp") else type_
            rest = re.sub(r"(?i)\b((?:default|on update) current_timestamp)(\(\d?\))?", r"\1(6)", rest)
        return f"alter table {self.qualified(table)} modify {self.quote(column.name)} {type_}{rest}"

    def insert(self, table: str, columns: str, select: str, where: str, overrides_identity: bool = False) -> str:
        return f"insert into {table} ({columns}) select {select} from dual where {_OK} and {where}"

    def copy_rows(self, into: str, columns: str, table: str, where: str, overrides_identity: bool = False) -> str:
        return f"insert into {into} ({columns}) select {columns} from {table} where {_OK} and {where}"

    def update(self, table: str, assignments: str, where: str) -> str:
        return super().update(table, assignments, f"{_OK} and {where}")

    def delete(self, table: str, where: str) -> str:
        return super().delete(table, f"{_OK} and {where}")

    def delete_copies(self, table: str, where: str, keep: int, seen: int, rank: str | None) -> str:
        copies = f"(select n from (select count(*) as n from {table} where {where}) copies)"
        order = f" order by {rank} desc" if rank else ""
        return self.delete(table, f"{where} and {copies} >= {seen}{order} limit {seen - keep}")

    def temp_name(self, name: str, beside: TableName) -> str:
        return self.syntax.qualified(name, beside.schema)

    def create_temp(self, name: str, columns: str, table: str) -> str:
        return f"create temporary table {name} ({_TEMP_KEY}) as select {columns} from {table} where 1 = 0"

    def drop_temp(self, name: str) -> str:
        return f"drop temporary table if exists {name}"

    def suspend_triggers(self, repair: Repair, triggers: Sequence[Trigger]) -> None:
        """A script that dropped them could stop before it put them back, so the table's statements wait for a person."""
        firing = [each for each in triggers if each.events & repair.events]
        if not firing:
            return
        table, text = firing[0].table, self.syntax.text_literal
        events = ", ".join(f"'{event.upper()}'" for event in sorted(repair.events))
        flag = f"@repair_no_trigger_{hashlib.sha256(repr(table).encode()).hexdigest()[:8]}"
        names = ", ".join(each.name for each in firing)
        message = f"{table.name} is not repaired, because its triggers would fire: {names}."
        repair.before += [
            f"set {flag} = not exists (select 1 from information_schema.triggers where event_manipulation in ({events}) "
            f"and event_object_schema = {self._schema(table)} and event_object_table = {text(table.name)})",
            f"select {text(message)} as warning from dual where not {flag}",
        ]
        for statements in (repair.deletes, repair.writes):
            statements[:] = [_also_if(each, flag) for each in statements]
        repair.by_hand.append(
            f"Its rows are skipped while its triggers ({names}) exist, since MySQL cannot disable them. Save each with "
            "SHOW CREATE TRIGGER, drop it, run this script, and create it again."
        )

    def advance(self, table: TableName, column: ColumnDefinition, used: int) -> list[str]:
        """An insert moves the counter past its own key, so only the source's position is left to reach."""
        counter = (
            "(select auto_increment from information_schema.tables "
            f"where table_schema = {self._schema(table)} and table_name = {self.syntax.text_literal(table.name)})"
        )
        alter = f"alter table {self.qualified(table)} auto_increment = {used + 1}"
        uncached = "set /*!80003 information_schema_stats_expiry = 0, */ @repair_statement = null"
        return [uncached, *_run_if(f"{_OK} and {counter} <= {used}", alter)]

    def _schema(self, table: TableName) -> str:
        return self.syntax.text_literal(table.schema) if table.schema else "database()"


def _run_if(condition: str, statement: str) -> list[str]:
    return [
        f"set @repair_statement = if({condition}, {SYNTAX.text_literal(statement)}, 'do 0')",
        "prepare repair_statement from @repair_statement",
        "execute repair_statement",
    ]


def _if_ok(statement: str) -> list[str]:
    """MariaDB's setval is not rolled back. The steps that `advance` writes have their condition already."""
    return _run_if(_OK, statement) if "setval(" in statement.lower() and _OK not in statement else [statement]


def _also_if(statement: str, condition: str) -> str:
    """Adds a condition beside `_OK`. Quoted names and values are passed over, since they may hold the same text."""
    tokens = rf"`[^`]*`|'[^']*'|{_OK}"
    return re.sub(tokens, lambda found: f"{_OK} and {condition}" if found[0] == _OK else found[0], statement)
