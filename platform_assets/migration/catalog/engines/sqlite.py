"""SQLite. Its pragmas lack checks, collations and expressions, so those are read from the CREATE statements."""

from dataclasses import replace
from itertools import groupby
from typing import Literal, cast

from platform_assets.migration.catalog.clauses import Clause, columns_in
from platform_assets.migration.catalog.inspector import Inspector
from platform_assets.migration.catalog.structure import (
    CheckConstraint,
    Collation,
    ColumnDefinition,
    Event,
    ForeignKey,
    Index,
    KeyGenerator,
    Listing,
    SchemaObject,
    TableName,
    TableStructure,
    Trigger,
)
from platform_assets.migration.connectors.metadata import TableMetadata


class SQLiteInspector(Inspector):
    engine = "sqlite"

    def default_schema(self) -> None:
        return None

    def table(self, table: TableMetadata) -> TableStructure:
        name = TableName(None, table.name)
        stored = self.query("select type, name, sql from sqlite_master where tbl_name = ? collate nocase", table.name)
        kind, created = next((kind, sql) for kind, _, sql in stored if kind in ("table", "view"))
        items = Clause.parse(created, "sqlite").items() if kind == "table" else []
        by_name = {item.terms[0].value.casefold(): item for item in reversed(items)}
        key, columns = self._primary_key(table.name), []
        indexes = self._indexes(table, {index: sql for type_, index, sql in stored if type_ == "index"})
        is_rowid = len(key) == 1 and not any(each.is_primary for each in indexes)
        if is_rowid:
            indexes.insert(0, Index(name="PRIMARY", parts=key, columns=key, is_unique=True, is_primary=True))
        for column, type_, is_required, default, hidden in self.query(
            'select name, type, "notnull", dflt_value, hidden from pragma_table_xinfo(?) where hidden <> 1', table.name
        ):
            item = by_name.get(column.casefold(), Clause("", "sqlite", []))
            collation = [each.value for each in item.after("COLLATE").terms] or ["binary"]
            definition = ColumnDefinition(
                name=column,
                type=type_.lower(),
                nullable=not is_required and column not in key,
                default=next((each.value for each in item.after("AS").terms), None) if hidden else default,
                is_computed=bool(hidden),
                collation=_collation(collation[0]),
            )
            if is_rowid and column in key:
                words = {word for each in items for part in (each, *each.items()) for word in part.words}
                definition = replace(definition, generator=self._generator(table, column, "AUTOINCREMENT" in words))
            columns.append(definition)
        return TableStructure(
            name=name,
            engine=self.engine,
            is_view=kind == "view",
            columns=tuple(columns),
            indexes=tuple(indexes),
            foreign_keys=self._foreign_keys(table.name),
            triggers=tuple(_trigger(each, name, sql) for type_, each, sql in stored if type_ == "trigger"),
            checks=tuple(CheckConstraint("", expression) for item in items for expression in item.checks()),
        )

    def references_to(self, table: TableMetadata) -> tuple[ForeignKey, ...]:
        children = self.query(
            "select distinct m.name from sqlite_master m, pragma_foreign_key_list(m.name) k "
            """where m.type = 'table' and k."table" = ? collate nocase order by 1""",
            table.name,
        )
        return tuple(key for (name,) in children for key in self._foreign_keys(name) if key.parent.name == table.name)

    def _primary_key(self, table: str) -> tuple[str, ...]:
        return tuple(
            name for (name,) in self.query("select name from pragma_table_info(?) where pk order by pk", table)
        )

    def _generator(self, table: TableMetadata, column: str, is_declared: bool) -> KeyGenerator:
        used = self.key_range(table, column)
        counters = self.query("select seq from sqlite_sequence where name = ?", table.name) if is_declared else []
        last = max([used.highest if used else 0, *(counter for (counter,) in counters)])
        return KeyGenerator(next_value=last + 1, is_implicit=not is_declared)

    def _indexes(self, table: TableMetadata, statements: dict[str, str | None]) -> list[Index]:
        rows = self.query(
            """select i.name, i."unique", i.origin, c.name, c.coll from pragma_index_list(?) i, """
            "pragma_index_xinfo(i.name) c where c.key order by i.origin <> 'pk', i.name, c.seqno",
            table.name,
        )
        found = []
        for (name, is_unique, origin), group in groupby(rows, lambda row: row[:3]):
            created, keys = Clause.parse(statements.get(name) or "", "sqlite"), [row[3:] for row in group]
            parts = tuple(key[0] or created.items()[at].before("ASC", "DESC").text for at, key in enumerate(keys))
            index = Index(
                name=name,
                parts=parts,
                columns=columns_in(parts, [each.name for each in table.columns], "sqlite"),
                is_unique=bool(is_unique),
                is_primary=origin == "pk",
                predicate=created.after("WHERE").text or None,
                collations=tuple((column, _collation(collation)) for column, collation in keys if column),
            )
            found.append(index)
        return found

    def _foreign_keys(self, table: str) -> tuple[ForeignKey, ...]:
        # A reference is stored as it was written, in any letter case.
        rows = self.query(
            """select k.id, coalesce(m.name, k."table"), lower(on_delete), lower(on_update), k."from", """
            """coalesce((select name from pragma_table_info(m.name) where name = k."to" collate nocase), k."to") """
            "from pragma_foreign_key_list(?) k left join sqlite_master m "
            """on m.type = 'table' and m.name = k."table" collate nocase order by k.id, k.seq""",
            table,
        )
        found = []
        for (number, parent, on_delete, on_update), group in groupby(rows, lambda row: row[:4]):
            columns, keys = zip(*(row[4:] for row in group), strict=True)
            key = ForeignKey(
                name=f"{table}_fk{number}",
                table=TableName(None, table),
                columns=columns,
                parent=TableName(None, parent),
                parent_columns=keys if all(keys) else self._primary_key(parent),
                on_delete=on_delete,
                on_update=on_update,
            )
            found.append(key)
        return tuple(found)

    def views(self, schema: str | None) -> Listing:
        found = (
            SchemaObject(
                name=TableName(None, name),
                kind="view",
                body=Clause.parse(sql, "sqlite").after("AS").text,
                definition=sql,
            )
            for name, sql in self.query("select name, sql from sqlite_master where type = 'view' order by 1")
        )
        return Listing(tuple(found))


def _collation(name: str) -> Collation:
    name = name.lower()
    if name not in ("binary", "nocase", "rtrim"):
        return Collation(name, None, None, None)
    return Collation(name, ignores_case=name == "nocase", ignores_padding=name == "rtrim")


def _trigger(name: str, table: TableName, sql: str) -> Trigger:
    created = Clause.parse(sql, "sqlite")
    head = created.before("ON").words
    event = next(word for word in head if word in ("INSERT", "UPDATE", "DELETE"))
    timing: Literal["before", "after", "instead of"] = "after" if "AFTER" in head else "before"
    return Trigger(
        name=name,
        table=table,
        timing="instead of" if "INSTEAD" in head else timing,
        events=frozenset({cast(Event, event.lower())}),
        definition=sql,
        body=sql[created.after(event).terms[0].start :],
    )
