"""MySQL and MariaDB, whose catalog leaves out in silence what an account has no privilege on."""

import re
from dataclasses import replace
from functools import cached_property

from platform_assets.migration.catalog.clauses import Clause
from platform_assets.migration.catalog.engines import mysql_tables
from platform_assets.migration.catalog.inspector import Inspector
from platform_assets.migration.catalog.structure import (
    ForeignKey,
    KeyGenerator,
    Listing,
    SchemaObject,
    TableName,
    TableStructure,
    Trigger,
)
from platform_assets.migration.connectors.metadata import TableMetadata

_NAME = r"`((?:[^`]|``)+)`"
_GRANT = re.compile(rf"(GRANT|REVOKE) (.+?) ON (?:\*|{_NAME})\.(?:\*|{_NAME}) (?:TO|FROM) ")
_NEXT_VALUE = re.compile(rf"nextval\({_NAME}\.{_NAME}\)")
_TABLE = "table_schema = %s and table_name = %s and binary table_name = %s"


class MySQLInspector(Inspector):
    engine = "mysql"

    def default_schema(self) -> str | None:
        return self.query("select database()")[0][0] or None

    def _name(self, table: TableMetadata) -> TableName:
        return TableName(table.schema or self.default_schema(), table.name)

    def _quoted(self, name: TableName) -> str:
        return self.connector.syntax.qualified(name.name, name.schema)

    def _created(self, name: TableName) -> Clause:
        return Clause.parse(self.query(f"show create table {self._quoted(name)}")[0][1], "mysql")

    def table(self, table: TableMetadata) -> TableStructure:
        name = self._name(table)
        kind, is_transactional = self.query(
            "select table_type, transactions = 'YES' from information_schema.tables t "
            f"left join information_schema.engines e on e.engine = t.engine where {_TABLE}",
            *name,
            name.name,
        )[0]
        if kind == "VIEW":
            return TableStructure(name=name, engine=self.engine, columns=(), is_view=True)
        created = self._created(name)
        items = created.items()
        by_name = {item.terms[0].value: item for item in items if item.terms[0].text.startswith("`")}
        columns = []
        for column_name, *facts in self.query(
            "select column_name, column_type, is_nullable = 'YES', character_set_name, collation_name "
            f"from information_schema.columns where {_TABLE} order by ordinal_position",
            *name,
            name.name,
        ):
            column = mysql_tables.column(by_name[column_name], facts[0], bool(facts[1]), facts[2], facts[3])
            sequence = _NEXT_VALUE.fullmatch(column.default or "")
            if "AUTO_INCREMENT" in by_name[column_name].words:
                counter = created.after("AUTO_INCREMENT", "=").words or ["1"]
                column = replace(column, generator=KeyGenerator(next_value=int(counter[0])))
            elif sequence:
                column = replace(column, generator=self._generator(TableName(*map(_unquoted, sequence.groups()))))
            columns.append(column)
        sees_triggers = self._may({"TRIGGER"}, *name)
        return TableStructure(
            name=name,
            engine=self.engine,
            columns=tuple(columns),
            indexes=mysql_tables.indexes(items, list(by_name)),
            foreign_keys=mysql_tables.foreign_keys(items, name),
            checks=mysql_tables.checks(items),
            triggers=self._triggers(name),
            is_transactional=bool(is_transactional),
            unseen={} if sees_triggers else {"triggers": "the account may not see them without the TRIGGER privilege"},
        )

    def references_to(self, table: TableMetadata) -> tuple[ForeignKey, ...]:
        name = self._name(table)
        rows = self.query(
            "select distinct table_schema, table_name from information_schema.key_column_usage "
            "where referenced_table_schema = %s and referenced_table_name = %s order by 1, 2",
            *name,
        )
        children = [TableName(*row) for row in rows]
        keys = (key for child in children for key in mysql_tables.foreign_keys(self._created(child).items(), child))
        return tuple(key for key in keys if key.parent == name)

    def _generator(self, sequence: TableName) -> KeyGenerator:
        if not self._may({"SELECT"}, *sequence):
            return KeyGenerator(sequence=sequence)
        next_value, increment = self.query(f"select next_not_cached_value, increment from {self._quoted(sequence)}")[0]
        return KeyGenerator(sequence=sequence, next_value=next_value, increment=increment or 1)

    def _triggers(self, table: TableName) -> tuple[Trigger, ...]:
        rows = self.query(
            "select trigger_name, lower(action_timing), lower(event_manipulation), action_statement "
            "from information_schema.triggers where event_object_schema = %s and event_object_table = %s "
            "and binary event_object_table = %s order by 2, 3, action_order",
            *table,
            table.name,
        )
        return tuple(
            Trigger(
                name=name,
                table=table,
                timing=timing,
                events=frozenset(event.split(",")),
                body=body or None,
                definition=f"create trigger {self._quoted(TableName(table.schema, name))} {timing} "
                f"{event.replace(',', ' or ')} on {self._quoted(table)} for each row {body}"
                if body
                else None,
            )
            for name, timing, event, body in rows
        )

    @cached_property
    def _grants(self) -> list[re.Match[str]]:
        return [found for (line,) in self.query("show grants") if (found := _GRANT.match(line))]

    def _may(self, privileges: set[str], schema: str | None, table: str | None = None) -> bool:
        """Whether the account has any of these on all of the table, or on all of the schema."""
        verbs = {
            verb
            for verb, granted, on_schema, on_table in (each.groups() for each in self._grants)
            if {*privileges, "ALL PRIVILEGES"} & set(granted.split(", "))
            and (on_schema is None or re.fullmatch(_like(_unquoted(on_schema)), schema or ""))
            and (on_table is None or _unquoted(on_table) == table)
        }
        return verbs == {"GRANT"}

    def views(self, schema: str | None) -> Listing:
        rows = self.query(
            "select table_name, view_definition from information_schema.views where table_schema = %s order by 1",
            schema,
        )
        found = (SchemaObject(name=TableName(schema, name), kind="view", body=body or None) for name, body in rows)
        unseen = "the account may not see them all without SELECT on the whole database"
        return Listing(tuple(found), None if self._may({"SELECT", "SHOW VIEW"}, schema) else unseen)

    def routines(self, schema: str | None) -> Listing:
        rows = self.query(
            "select routine_name, lower(routine_type), routine_definition from information_schema.routines "
            "where routine_schema = %s union all select event_name, 'event', event_definition "
            "from information_schema.events where event_schema = %s order by 1, 2",
            schema,
            schema,
        )
        found = (SchemaObject(name=TableName(schema, name), kind=kind, body=body or None) for name, kind, body in rows)
        sees_all = self._may({"EXECUTE", "ALTER ROUTINE", "SHOW_ROUTINE"}, schema) or self._may(
            {"SELECT"}, "mysql", "proc"
        )
        return Listing(tuple(found), None if sees_all else "the account may not see them without the EXECUTE privilege")

    def sequences(self, schema: str | None) -> Listing:
        where = "where table_schema = %s and"
        rows = self.query(f"select table_name from information_schema.tables {where} table_type = 'SEQUENCE'", schema)
        defaults = self.query(
            f"select column_default from information_schema.columns {where} column_default like 'nextval(%%'", schema
        )
        used = {_unquoted(found[2]) for (default,) in defaults if (found := _NEXT_VALUE.fullmatch(default))}
        names = [TableName(schema, name) for (name,) in sorted(rows) if name not in used]
        return Listing(
            tuple(SchemaObject(name=each, kind="sequence", generator=self._generator(each)) for each in names)
        )


def _unquoted(name: str) -> str:
    return name.replace("``", "`")


def _like(pattern: str) -> str:
    """A grant names its databases by a LIKE pattern."""
    return "".join({"%": ".*", "_": "."}.get(each) or re.escape(each[-1]) for each in re.findall(r"\\?.", pattern))
