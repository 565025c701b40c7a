"""Any other engine, through SQLAlchemy's reflection. That knows no triggers, routines or positions of sequences."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import sqlalchemy as sa
from sqlalchemy.exc import CompileError

from platform_assets.migration.catalog.clauses import columns_in
from platform_assets.migration.catalog.inspector import Inspector
from platform_assets.migration.catalog.structure import (
    Action,
    CheckConstraint,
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

if TYPE_CHECKING:
    from platform_assets.migration.connectors.sqlalchemy_url import SQLAlchemyURL

_NOT_REFLECTED = "SQLAlchemy's reflection does not show them"


class ReflectionInspector(Inspector):
    # Even where sqlglot knows the dialect, the catalog's texts are not those that its own inspector would give.
    engine = ""
    connector: "SQLAlchemyURL"

    def __init__(self, connector: "SQLAlchemyURL") -> None:
        super().__init__(connector)
        self._reflection = sa.inspect(connector.connection)

    def default_schema(self) -> str | None:
        name = self._reflection.default_schema_name if self.connector.has_schemas else None
        return self.connector.stored_name(name) if name else None

    def _schema(self, stored: str | None) -> str | None:
        return self.connector.reflected_name(stored) if stored and self.connector.has_schemas else None

    def _stored(self, names: Any) -> tuple[str, ...]:
        return tuple(self.connector.stored_name(name) for name in names)

    def table(self, table: TableMetadata) -> TableStructure:
        name, reflection = TableName(table.schema or self.default_schema(), table.name), self._reflection
        if table.name in self.connector.views(table.schema):
            return TableStructure(name=name, columns=(), is_view=True)
        unseen = dict.fromkeys(("triggers", "collations"), _NOT_REFLECTED)
        unseen["sequences"] = "SQLAlchemy's reflection shows neither every generator nor its position"

        def reflected(method: Callable[..., Any], check: str) -> Any:
            try:
                return method(self.connector.reflected_name(table.name), self._schema(table.schema))
            except NotImplementedError:
                unseen[check] = _NOT_REFLECTED
                return []

        columns = tuple(map(self._column, reflected(reflection.get_columns, "not_null")))
        names, primary = [each.name for each in columns], reflected(reflection.get_pk_constraint, "unique_constraints")
        key = self._stored(primary["constrained_columns"]) if primary else ()
        indexes = [Index(name="PRIMARY", parts=key, columns=key, is_unique=True, is_primary=True)] if key else []
        listed = [
            each | {"unique": True} for each in reflected(reflection.get_unique_constraints, "unique_constraints")
        ]
        listed += [
            each for each in reflected(reflection.get_indexes, "indexes") if not each.get("duplicates_constraint")
        ]
        return TableStructure(
            name=name,
            columns=columns,
            indexes=(*indexes, *(self._index(each, names) for each in listed)),
            foreign_keys=tuple(
                self._foreign_key(each, name) for each in reflected(reflection.get_foreign_keys, "foreign_keys")
            ),
            checks=tuple(
                CheckConstraint(each["name"] or "", each["sqltext"])
                for each in reflected(reflection.get_check_constraints, "check_constraints")
            ),
            unseen=unseen,
        )

    def references_to(self, table: TableMetadata) -> tuple[ForeignKey, ...]:
        """Only those from the table's own schema."""
        schema = table.schema or self.default_schema()
        children = self._reflection.get_multi_foreign_keys(self._schema(table.schema))
        keys = (
            self._foreign_key(each, TableName(schema, self.connector.stored_name(child)))
            for (_, child), found in children.items()
            for each in found
        )
        return tuple(key for key in keys if key.parent == (schema, table.name))

    def _column(self, column: Any) -> ColumnDefinition:
        try:
            type_ = column["type"].compile(self.connector.connection.dialect).lower()
        except CompileError:
            type_ = "unknown"
        computed = column.get("computed")
        is_generated = column.get("identity") or column.get("autoincrement") is True
        return ColumnDefinition(
            name=self.connector.stored_name(column["name"]),
            type=type_,
            nullable=bool(column["nullable"]),
            default=computed["sqltext"] if computed else column.get("default"),
            is_computed=bool(computed),
            generator=KeyGenerator() if is_generated else None,
        )

    def _index(self, index: Any, columns: list[str]) -> Index:
        texts = index.get("expressions") or index["column_names"]
        parts = tuple(
            self.connector.stored_name(name) if name else text or ""
            for name, text in zip(index["column_names"], texts, strict=False)
        ) or tuple(texts)
        options = index.get("dialect_options", {})
        filters = (str(value) for option, value in options.items() if option.endswith("_where") and value is not None)
        return Index(
            name=index["name"] or "",
            parts=parts,
            columns=columns_in(parts, columns, ""),
            is_unique=bool(index["unique"]),
            predicate=next(filters, None),
        )

    def _foreign_key(self, key: Any, table: TableName) -> ForeignKey:
        options, schema = key.get("options", {}), key["referred_schema"]
        on_delete, on_update = (
            cast(Action, (options.get(each) or "no action").lower()) for each in ("ondelete", "onupdate")
        )
        return ForeignKey(
            name=key["name"] or "",
            table=table,
            columns=self._stored(key["constrained_columns"]),
            parent=TableName(
                self.connector.stored_name(schema) if schema else table.schema,
                self.connector.stored_name(key["referred_table"]),
            ),
            parent_columns=self._stored(key["referred_columns"]),
            on_delete=on_delete,
            on_update=on_update,
        )

    def views(self, schema: str | None) -> Listing:
        return Listing(
            tuple(SchemaObject(name=TableName(schema, name), kind="view") for name in self.connector.views(schema))
        )

    def routines(self, schema: str | None) -> Listing:
        return Listing(unseen=_NOT_REFLECTED)

    def sequences(self, schema: str | None) -> Listing:
        return Listing(unseen=_NOT_REFLECTED)
