"""PostgreSQL 12 or later."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from platform_assets.migration.catalog.clauses import columns_in
from platform_assets.migration.catalog.engines import postgresql_queries as queries
from platform_assets.migration.catalog.inspector import Inspector
from platform_assets.migration.catalog.structure import (
    Action,
    CheckConstraint,
    Collation,
    ColumnDefinition,
    Event,
    ForeignKey,
    Index,
    KeyGenerator,
    KeyRange,
    Listing,
    PartitionConstraint,
    SchemaObject,
    TableName,
    TableStructure,
    Trigger,
)
from platform_assets.migration.connectors.metadata import TableMetadata

_ACTIONS: dict[str, Action] = {"a": "no action", "r": "restrict", "c": "cascade", "n": "set null", "d": "set default"}
# The bits of pg_trigger.tgtype.
_EVENTS: dict[Event, int] = {"insert": 4, "delete": 8, "update": 16, "truncate": 32}
_RULE_EVENTS: dict[str, Event] = {"2": "update", "3": "insert", "4": "delete"}
_BEFORE, _INSTEAD = 2, 64
_NEXT_VALUE = r"^\(?nextval\('([^']|'')+'::regclass\)(\)::(smallint|integer|bigint|numeric))?$"


class PostgreSQLInspector(Inspector):
    engine = "postgres"

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        """Neither an error nor a setting may outlast the reading, since the rows are read in the same transaction."""
        self.query("savepoint inspecting")
        try:
            yield
        finally:
            self.query("rollback to savepoint inspecting; release savepoint inspecting")

    def _qualify_names(self) -> None:
        self.query("set local search_path = pg_catalog")

    def table(self, table: TableMetadata) -> TableStructure:
        with self._savepoint():
            oid, schema, is_view, encoding, is_inherited = self.query(queries.TABLE, table.name, table.schema)[0]
            self._qualify_names()
            columns = tuple(self._column(row, encoding) for row in self.query(queries.COLUMNS, oid, oid))
            names = [each.name for each in columns]
            triggers = [_trigger(row) for row in self.query(queries.TRIGGERS, oid, oid)]
            triggers += [_rule(row, TableName(schema, table.name)) for row in self.query(queries.RULES, oid)]
            partitions = tuple(name for _, name in self.query(queries.PARTITIONS, oid))
            on_partitions = self.query(queries.PARTITION_CONSTRAINTS, oid) if partitions else []
            return TableStructure(
                name=TableName(schema, table.name),
                engine=self.engine,
                is_view=is_view,
                columns=columns,
                indexes=tuple(_index(row, names) for row in self.query(queries.INDEXES, oid)),
                foreign_keys=self._foreign_keys("conrelid", oid),
                triggers=tuple(triggers),
                is_inherited=is_inherited,
                partitions=partitions,
                partition_constraints=tuple(PartitionConstraint(*row) for row in on_partitions),
                checks=tuple(CheckConstraint(*row) for row in self.query(queries.CHECKS, oid, oid, oid)),
            )

    def references_to(self, table: TableMetadata) -> tuple[ForeignKey, ...]:
        with self._savepoint():
            oid = self.query(queries.TABLE, table.name, table.schema)[0][0]
            self._qualify_names()
            return self._foreign_keys("confrelid", oid)

    def key_range(self, table: TableMetadata, column: str) -> KeyRange | None:
        with self._savepoint():
            return super().key_range(table, column)

    def _column(self, row: Any, encoding: str) -> ColumnDefinition:
        name, type_, base, nullable, default, is_computed, identity, labels, collation, is_exact, locale, sequence = row
        is_generated = sequence and (identity or re.match(_NEXT_VALUE, default))
        return ColumnDefinition(
            name=name,
            type=type_,
            base_type=base,
            nullable=nullable,
            default=default,
            is_computed=is_computed,
            generator=self._generator(sequence, refuses_values=identity == "a") if is_generated else None,
            labels=tuple(labels) if labels else None,
            charset=None if encoding in ("UTF8", "SQL_ASCII") else encoding.lower(),
            collation=_collation(collation, is_exact, locale or "", base) if collation else None,
        )

    def _generator(self, oid: int, refuses_values: bool = False) -> KeyGenerator:
        schema, name, increment, limit, may_select, last = self.query(queries.SEQUENCE, oid)[0]
        next_value = None if last is None else last + increment
        if may_select:
            last, is_called = self.query(
                f"select last_value, is_called from {self.connector.syntax.qualified(name, schema)}"
            )[0]
            next_value = last + increment if is_called else last
        return KeyGenerator(
            sequence=TableName(schema, name),
            next_value=next_value,
            increment=increment,
            limit=limit,
            refuses_values=refuses_values,
        )

    def _foreign_keys(self, end: str, oid: int) -> tuple[ForeignKey, ...]:
        rows = self.query(queries.FOREIGN_KEYS.format(end=end), oid)
        return tuple(
            ForeignKey(
                name=name,
                table=TableName(schema, table),
                columns=tuple(columns),
                parent=TableName(parent_schema, parent),
                parent_columns=tuple(keys),
                on_delete=_ACTIONS[on_delete],
                on_update=_ACTIONS[on_update],
                definition=definition,
            )
            for name, schema, table, columns, parent_schema, parent, keys, on_delete, on_update, definition in rows
        )

    def default_schema(self) -> str | None:
        return self.query("select current_schema()")[0][0] or None

    def schemas(self) -> list[str | None]:
        return [name for (name,) in self.query(queries.SCHEMAS)]

    def _listed(self, sql: str, *parameters: object) -> list[Any]:
        with self._savepoint():
            self._qualify_names()
            return self.query(sql, *parameters)

    def views(self, schema: str | None) -> Listing:
        found = []
        for name, is_materialized, is_populated, query in self._listed(queries.VIEWS, schema):
            kind, body = "materialized view" if is_materialized else "view", query.strip().rstrip(";")
            definition = f"create {kind} {self.connector.syntax.qualified(name, schema)} as {body}"
            found.append(
                SchemaObject(
                    name=TableName(schema, name), kind=kind, body=body, definition=definition, is_populated=is_populated
                )
            )
        return Listing(tuple(found))

    def routines(self, schema: str | None) -> Listing:
        found = (
            SchemaObject(
                name=TableName(schema, name),
                kind={"p": "procedure", "a": "aggregate"}.get(kind, "function"),
                arguments=arguments,
                body=definition and definition[definition.index("(") :],
                definition=definition and definition.strip(),
                is_for_triggers=is_for_triggers,
            )
            for name, kind, arguments, is_for_triggers, definition in self._listed(queries.ROUTINES, schema)
        )
        return Listing(tuple(found))

    def sequences(self, schema: str | None) -> Listing:
        found = [self._generator(oid) for (oid,) in self.query(queries.SEQUENCES, schema, _NEXT_VALUE)]
        return Listing(
            tuple(SchemaObject(name=each.sequence, kind="sequence", generator=each) for each in found if each.sequence)
        )


def _collation(name: str, is_exact: bool, locale: str, type_: str) -> Collation:
    is_padded = bool(re.fullmatch(r"bpchar|character(\(\d+\))?", type_))
    if type_.rpartition(".")[2] == "citext":
        return Collation("citext", ignores_case=True)
    if is_exact:
        return Collation(name, ignores_padding=is_padded)
    locale = locale.lower()
    is_primary = bool(re.search("ks-level1|strength=primary", locale))
    is_secondary = bool(re.search("ks-level2|strength=secondary", locale))
    keeps_case = bool(re.search("kc-true|caselevel=yes", locale))
    return Collation(name, (is_primary or is_secondary) and not keeps_case, is_primary, is_padded)


def _index(row: Any, columns: list[str]) -> Index:
    name, parts, is_unique, is_primary, predicate, method, nulls_are_equal, definition, exclusion = row
    if exclusion:
        method = "exclusion"
    elif any("to_tsvector(" in part for part in parts):
        method = "fulltext"
    return Index(
        name=name,
        parts=tuple(parts),
        columns=columns_in(tuple(parts), columns, "postgres"),
        is_unique=is_unique,
        is_primary=is_primary,
        predicate=predicate,
        method=method,
        nulls_are_equal=nulls_are_equal,
        definition=exclusion or definition.partition(" USING ")[2],
    )


def _trigger(row: Any) -> Trigger:
    name, schema, table, bits, definition, is_always, body = row
    condition = re.search(r"( UPDATE OF .*?)? ON .*?( FOR EACH .*?) EXECUTE \w+ [^(]*(.*)", definition, re.S)
    return Trigger(
        name=name,
        table=TableName(schema, table),
        timing="instead of" if bits & _INSTEAD else "before" if bits & _BEFORE else "after",
        events=frozenset(event for event, bit in _EVENTS.items() if bits & bit),
        definition=definition,
        mode="always" if is_always else "origin",
        body=body,
        condition="".join(condition.groups("")) if condition else None,
    )


def _rule(row: Any, table: TableName) -> Trigger:
    name, event, is_instead, is_always, definition = row
    return Trigger(
        name=name,
        table=table,
        kind="rule",
        timing="instead of" if is_instead else "after",
        events=frozenset({_RULE_EVENTS[event]}),
        definition=definition,
        mode="always" if is_always else "origin",
        body=re.sub(r"^.*? AS\s+ON \w+ TO .*?\s(?=WHERE |DO )", "", definition, count=1, flags=re.S),
    )
