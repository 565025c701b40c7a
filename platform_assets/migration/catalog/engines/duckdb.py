"""DuckDB, which has no triggers and no actions on foreign keys. Its routines are macros."""

import re
from typing import Any

from platform_assets.migration.catalog.clauses import Clause, columns_in
from platform_assets.migration.catalog.inspector import Inspector
from platform_assets.migration.catalog.structure import (
    CheckConstraint,
    Collation,
    ColumnDefinition,
    ForeignKey,
    Index,
    KeyGenerator,
    Listing,
    SchemaObject,
    TableName,
    TableStructure,
)
from platform_assets.migration.connectors.metadata import TableMetadata

_IN_SCHEMA = "database_name = current_database() and lower(schema_name) = lower(coalesce(?, 'main'))"
_OF_TABLE = f"{_IN_SCHEMA} and table_name = ?"
_NEXT_VALUE = re.compile(r"nextval\('(.+)'\)")


class DuckDBInspector(Inspector):
    engine = "duckdb"

    def default_schema(self) -> str:
        return "main"

    def schemas(self) -> list[str | None]:
        listed = "select schema_name from duckdb_schemas() where database_name = current_database() order by 1"
        return [name for (name,) in self.query(listed)]

    def table(self, table: TableMetadata) -> TableStructure:
        def listed(what: str, order: str = "1") -> list[Any]:
            return self.query(f"select {what} where {_OF_TABLE} order by {order}", table.schema, table.name)

        stored = listed("schema_name, sql from duckdb_tables()")
        if not stored:
            name = TableName(table.schema or "main", table.name)
            return TableStructure(name=name, engine=self.engine, columns=(), is_view=True)
        name = TableName(stored[0][0], table.name)
        items = {item.terms[0].value: item for item in reversed(Clause.parse(stored[0][1], "duckdb").items())}
        columns = listed("column_name, data_type, is_nullable, column_default from duckdb_columns()", "column_index")
        constraints = listed(
            "constraint_name, constraint_type, constraint_column_names, expression from duckdb_constraints()", "2, 1"
        )
        indexes = [
            Index(name=each, parts=tuple(key), columns=tuple(key), is_unique=True, is_primary=kind == "PRIMARY KEY")
            for each, kind, key, _ in constraints
            if kind in ("PRIMARY KEY", "UNIQUE")
        ]
        for index, is_unique, sql in listed("index_name, is_unique, sql from duckdb_indexes()"):
            parts = tuple(
                each.terms[0].value if len(each.terms) == 1 else each.text
                for each in Clause.parse(sql, "duckdb").items()
            )
            used = columns_in(parts, [row[0] for row in columns], "duckdb")
            indexes.append(Index(name=index, parts=parts, columns=used, is_unique=is_unique))
        return TableStructure(
            name=name,
            engine=self.engine,
            columns=tuple(self._column(row, items[row[0]], name.schema) for row in columns),
            indexes=tuple(indexes),
            foreign_keys=self._foreign_keys("table_name", table),
            checks=tuple(CheckConstraint(each, test) for each, kind, _, test in constraints if kind == "CHECK"),
        )

    def references_to(self, table: TableMetadata) -> tuple[ForeignKey, ...]:
        return self._foreign_keys("referenced_table", table)

    def _foreign_keys(self, end: str, table: TableMetadata) -> tuple[ForeignKey, ...]:
        rows = self.query(
            "select constraint_name, schema_name, table_name, constraint_column_names, referenced_table, "
            f"referenced_column_names from duckdb_constraints() where {_IN_SCHEMA} and lower({end}) = lower(?) "
            "and constraint_type = 'FOREIGN KEY' order by 3, 1",
            table.schema,
            table.name,
        )
        return tuple(
            ForeignKey(
                name=name,
                table=TableName(schema, child),
                columns=tuple(columns),
                parent=TableName(schema, parent),
                parent_columns=tuple(keys),
            )
            for name, schema, child, columns, parent, keys in rows
        )

    def _column(self, row: Any, item: Clause, schema: str | None) -> ColumnDefinition:
        name, type_, nullable, default = row
        collation = item.after("COLLATE").before("NOT", "DEFAULT", "UNIQUE", "PRIMARY KEY", "CHECK").text.lower()
        return ColumnDefinition(
            name=name,
            type=type_.lower(),
            nullable=nullable,
            default=default,
            is_computed="GENERATED" in item.words,
            generator=self._generator(default, schema),
            labels=Clause.parse(type_, "duckdb").names() if type_.startswith("ENUM(") else None,
            collation=Collation(collation or "binary", "nocase" in collation, "noaccent" in collation),
        )

    def _generator(self, default: str | None, schema: str | None) -> KeyGenerator | None:
        called = _NEXT_VALUE.fullmatch(default or "")
        if not called:
            return None
        *qualifiers, name = called[1].replace('"', "").casefold().split(".")
        for place in (*qualifiers[-1:], schema, "main"):
            for sequence, generator in self._generators(place).items():
                if sequence.name.casefold() == name:
                    return generator
        return None

    def _generators(self, schema: str | None) -> dict[TableName, KeyGenerator]:
        rows = self.query(
            f"select schema_name, sequence_name, increment_by, sql from duckdb_sequences() where {_IN_SCHEMA} order by 2",
            schema,
        )
        # `last_value` is not kept when the file is closed, but the statement starts at the next value.
        return {
            TableName(place, name): KeyGenerator(
                sequence=TableName(place, name),
                increment=increment,
                next_value=int(re.findall(r" START (?:WITH )?(-?\d+)", sql)[-1]),
            )
            for place, name, increment, sql in rows
        }

    def views(self, schema: str | None) -> Listing:
        rows = self.query(
            f"select view_name, rtrim(sql, ';') from duckdb_views() where {_IN_SCHEMA} order by 1", schema
        )
        found = (
            SchemaObject(
                name=TableName(schema, name),
                kind="view",
                body=Clause.parse(sql, "duckdb").after("AS").text,
                definition=sql,
            )
            for name, sql in rows
        )
        return Listing(tuple(found))

    def routines(self, schema: str | None) -> Listing:
        rows = self.query(
            "select function_name, array_to_string(parameters, ', '), macro_definition from duckdb_functions() "
            f"where {_IN_SCHEMA} and not internal order by 1, 2",
            schema,
        )
        found = (
            SchemaObject(name=TableName(schema, name), kind="macro", arguments=arguments or "", body=body)
            for name, arguments, body in rows
        )
        return Listing(tuple(found))

    def sequences(self, schema: str | None) -> Listing:
        defaults = self.query(
            "select column_default, schema_name from duckdb_columns() "
            "where database_name = current_database() and column_default like 'nextval(%'"
        )
        used = [self._generator(*row) for row in defaults]
        free = {name: each for name, each in self._generators(schema).items() if each not in used}
        return Listing(tuple(SchemaObject(name=name, kind="sequence", generator=each) for name, each in free.items()))
