"""SQL Server 2016 or later. It shows a definition, and any routine, only to an account with VIEW DEFINITION."""

from itertools import groupby
from typing import Any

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
    Trigger,
)
from platform_assets.migration.connectors.metadata import TableMetadata

_HIDDEN = "the account may not see them without VIEW DEFINITION"
_TABLE = """
    select object_id, schema_name(schema_id), rtrim(type),
        has_perms_by_name(quotename(schema_name(schema_id)) + '.' + quotename(name), 'OBJECT', 'VIEW DEFINITION')
    from sys.objects where name = ? and schema_id = schema_id(coalesce(?, schema_name()))
"""
_COLUMNS = """
    select c.name, type_name(case when c.system_type_id = 240 then c.user_type_id else c.system_type_id end),
        c.max_length, c.precision, c.scale, c.is_nullable, c.is_computed, coalesce(x.definition, d.definition),
        c.collation_name, cast(collationproperty(c.collation_name, 'CodePage') as int),
        cast(i.seed_value as varchar(40)), cast(i.increment_value as varchar(40)), cast(i.last_value as varchar(40)),
        schema_name(s.schema_id), s.name
    from sys.columns c
    left join sys.default_constraints d on d.object_id = c.default_object_id
    left join sys.computed_columns x on x.object_id = c.object_id and x.column_id = c.column_id
    left join sys.identity_columns i on i.object_id = c.object_id and i.column_id = c.column_id
    left join sys.sequences s
        on d.definition in ('(NEXT VALUE FOR ' + quotename(schema_name(s.schema_id)) + '.' + quotename(s.name) + ')',
            '(NEXT VALUE FOR ' + quotename(s.name) + ')')
    where c.object_id = ? order by c.column_id
"""
_INDEXES = """
    select i.name, i.is_unique, i.is_primary_key, i.has_filter, i.filter_definition, i.type, col_name(i.object_id, c.column_id)
    from sys.indexes i join sys.index_columns c on c.object_id = i.object_id and c.index_id = i.index_id
    where i.object_id = ? and i.is_disabled = 0 and i.is_hypothetical = 0 and (c.key_ordinal > 0 or i.type = 4)
    order by i.is_primary_key desc, i.name, c.key_ordinal
"""
_FULLTEXT = (
    "select col_name(object_id, column_id) from sys.fulltext_index_columns where object_id = ? order by column_id"
)
_FOREIGN_KEYS = """
    select k.name, object_schema_name(k.parent_object_id), object_name(k.parent_object_id),
        object_schema_name(k.referenced_object_id), object_name(k.referenced_object_id),
        lower(replace(k.delete_referential_action_desc, '_', ' ')), lower(replace(k.update_referential_action_desc, '_', ' ')),
        col_name(c.parent_object_id, c.parent_column_id), col_name(c.referenced_object_id, c.referenced_column_id)
    from sys.foreign_keys k join sys.foreign_key_columns c on c.constraint_object_id = k.object_id
    where k.{end} = ? and k.is_disabled = 0 order by 2, 3, 1, c.constraint_column_id
"""
_CHECKS = (
    "select name, definition from sys.check_constraints where parent_object_id = ? and is_disabled = 0 order by name"
)
_TRIGGERS = """
    select t.name, t.is_instead_of_trigger, object_definition(t.object_id), lower(e.type_desc)
    from sys.triggers t join sys.trigger_events e on e.object_id = t.object_id
    where t.parent_id = ? and t.is_disabled = 0 order by t.name
"""
# current_value is the same before and after the first use. It is taken for unused, so that no used value passes.
_SEQUENCES = """
    select name, cast(current_value as varchar(40)), cast(start_value as varchar(40)), cast(increment as varchar(40)),
        (select count(*) from sys.default_constraints d where d.definition like '(NEXT VALUE FOR %'
            and right(d.definition, len(quotename(s.name)) + 1) = quotename(s.name) + ')')
    from sys.sequences s where schema_id = schema_id(?) order by name
"""
_MODULES = """
    select name, rtrim(type), object_definition(object_id) from sys.objects o
    where schema_id = schema_id(?) and is_ms_shipped = 0 and type in ({types}) and not exists (
        select 1 from sys.extended_properties p
        where p.class = 1 and p.major_id = o.object_id and p.name = 'microsoft_database_tools_support'
    ) order by name
"""
_SCHEMAS = "select distinct schema_name(schema_id) from sys.objects where is_ms_shipped = 0 order by 1"


class SQLServerInspector(Inspector):
    engine = "tsql"

    def default_schema(self) -> str:
        return str(self.query("select schema_name()")[0][0])

    def schemas(self) -> list[str | None]:
        return [row[0] for row in self.query(_SCHEMAS)]

    def table(self, table: TableMetadata) -> TableStructure:
        id_, schema, kind, sees_definitions = self.query(_TABLE, table.name, table.schema)[0]
        name, triggers = TableName(schema, table.name), []
        for (trigger, is_instead, definition), rows in _grouped(self.query(_TRIGGERS, id_), 3):
            events = frozenset(row[3] for row in rows)
            triggers.append(
                Trigger(
                    name=trigger,
                    table=name,
                    timing="instead of" if is_instead else "after",
                    events=events,
                    definition=definition,
                    body=definition,
                )
            )
        needing_definitions = ("defaults", "check_constraints", "triggers")
        return TableStructure(
            name=name,
            engine=self.engine,
            is_view=kind == "V",
            columns=tuple(map(self._column, self.query(_COLUMNS, id_))),
            indexes=self._indexes(id_),
            foreign_keys=self._foreign_keys("parent_object_id", id_),
            checks=tuple(CheckConstraint(check, test) for check, test in self.query(_CHECKS, id_) if test),
            triggers=tuple(triggers),
            unseen={} if sees_definitions else dict.fromkeys(needing_definitions, _HIDDEN),
        )

    def references_to(self, table: TableMetadata) -> tuple[ForeignKey, ...]:
        return self._foreign_keys("referenced_object_id", self.query(_TABLE, table.name, table.schema)[0][0])

    def _column(self, row: Any) -> ColumnDefinition:
        name, type_, size, precision, scale, nullable, is_computed, default, collation, code_page, *rest = row
        seed, step, last, sequence_schema, sequence = rest
        generator = None
        if seed is not None:
            next_value = int(seed) if last is None else int(last) + int(step)
            generator = KeyGenerator(next_value=next_value, increment=int(step), refuses_values=True)
        elif sequence:
            generator = next(
                each for each, _ in self._generators(sequence_schema) if each.sequence == (sequence_schema, sequence)
            )
        is_narrow = type_ in ("char", "varchar", "text") and code_page != 65001
        words = (collation or "").upper().split("_")
        return ColumnDefinition(
            name=name,
            type=_declared(type_, size, precision, scale),
            nullable=bool(nullable),
            default=default,
            is_computed=bool(is_computed) or type_ == "timestamp",
            generator=generator,
            charset=f"win{code_page}" if is_narrow else None,
            collation=Collation(collation, "CI" in words, "AI" in words, ignores_padding=True) if collation else None,
        )

    def _indexes(self, id_: int) -> tuple[Index, ...]:
        found = []
        for facts, rows in _grouped(self.query(_INDEXES, id_), 6):
            name, is_unique, is_primary, has_filter, predicate, type_ = facts
            columns = tuple(row[6] for row in rows)
            index = Index(
                name=name,
                parts=columns,
                columns=columns,
                is_unique=bool(is_unique),
                is_primary=bool(is_primary),
                predicate=(predicate or "[a hidden filter]") if has_filter else None,
                method="spatial" if type_ == 4 else "btree",
            )
            found.append(index)
        searched = tuple(row[0] for row in self.query(_FULLTEXT, id_))
        if searched:
            found.append(Index(name="fulltext", parts=searched, columns=searched, method="fulltext"))
        return tuple(found)

    def _foreign_keys(self, end: str, id_: int) -> tuple[ForeignKey, ...]:
        found = []
        for facts, rows in _grouped(self.query(_FOREIGN_KEYS.format(end=end), id_), 7):
            name, schema, table, parent_schema, parent, on_delete, on_update = facts
            columns, keys = zip(*(row[7:] for row in rows), strict=True)
            key = ForeignKey(
                name=name,
                table=TableName(schema, table),
                columns=columns,
                parent=TableName(parent_schema, parent),
                parent_columns=keys,
                on_delete=on_delete,
                on_update=on_update,
            )
            found.append(key)
        return tuple(found)

    def _generators(self, schema: str | None) -> list[tuple[KeyGenerator, bool]]:
        """Each with whether a column draws from it."""
        found = []
        for name, current, start, step, users in self.query(_SEQUENCES, schema):
            next_value = int(start) if current == start else int(current) + int(step)
            found.append(
                (
                    KeyGenerator(sequence=TableName(schema, name), next_value=next_value, increment=int(step)),
                    bool(users),
                )
            )
        return found

    def _unseen(self, schema: str | None) -> str | None:
        may = self.query("select has_perms_by_name(quotename(?), 'SCHEMA', 'VIEW DEFINITION')", schema)[0][0]
        return None if may else _HIDDEN

    def _modules(self, schema: str | None, kinds: dict[str, str]) -> Listing:
        rows = self.query(_MODULES.format(types=", ".join(f"'{each}'" for each in kinds)), schema)
        found = (SchemaObject(name=TableName(schema, name), kind=kinds[type_], body=body) for name, type_, body in rows)
        return Listing(tuple(found), self._unseen(schema))

    def views(self, schema: str | None) -> Listing:
        return self._modules(schema, {"V": "view"})

    def routines(self, schema: str | None) -> Listing:
        functions = dict.fromkeys(("FN", "IF", "TF", "FS", "FT", "AF"), "function")
        return self._modules(schema, {"P": "procedure", "PC": "procedure", **functions})

    def sequences(self, schema: str | None) -> Listing:
        free = (each for each, is_used in self._generators(schema) if not is_used)
        found = (SchemaObject(name=each.sequence, kind="sequence", generator=each) for each in free if each.sequence)
        return Listing(tuple(found), self._unseen(schema))


def _declared(type_: str, size: int, precision: int, scale: int) -> str:
    if type_ in ("char", "varchar", "binary", "varbinary", "nchar", "nvarchar"):
        length = size // 2 if type_.startswith("n") else size
        return f"{type_}({'max' if size < 0 else length})"
    if type_ in ("decimal", "numeric"):
        return f"{type_}({precision},{scale})"
    return f"{type_}({scale})" if type_ in ("time", "datetime2", "datetimeoffset") else type_


def _grouped(rows: list[Any], width: int) -> list[tuple[Any, list[Any]]]:
    """Runs of rows that share their first columns."""
    values: list[tuple[Any, ...]] = [tuple(row) for row in rows]
    return [(shared, list(run)) for shared, run in groupby(values, lambda row: row[:width])]
