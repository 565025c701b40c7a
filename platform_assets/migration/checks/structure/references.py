"""The check of foreign keys."""

from platform_assets.migration.catalog.structure import ForeignKey, TableName
from platform_assets.migration.checks.rule import CheckOutput
from platform_assets.migration.checks.structure import ddl
from platform_assets.migration.checks.structure.sides import Sides, structure_rule
from platform_assets.migration.connectors.metadata import closest, folded

_TIMINGS = (" DEFERRABLE INITIALLY DEFERRED", " DEFERRABLE", "")


@structure_rule()
def foreign_keys(sides: Sides) -> CheckOutput:
    """Each foreign key of the source is in the target, and does the same when its parent row changes."""
    for key in sides.source.foreign_keys:
        unpaired = sides.unpaired(f"the foreign key on ({', '.join(key.columns)})", key.columns)
        yield from unpaired
        if unpaired:
            continue
        columns = [sides.names[name] for name in key.columns]
        parent, parent_columns = _parent_in_target(sides, key)
        links = set(zip(columns, map(folded, parent_columns), strict=False))
        found = [
            each
            for each in sides.target.foreign_keys
            if folded(each.parent.name) == folded(parent.name)
            and (
                not parent.schema or not each.parent.schema or parent.schema.casefold() == each.parent.schema.casefold()
            )
            and set(zip(each.columns, map(folded, each.parent_columns), strict=False)) == links
        ]
        what = f"foreign key ({', '.join(columns)}) to {parent.name} ({', '.join(parent_columns)})"
        if not found:
            advice = "Add it, or the target will take rows that have no parent."
            is_beside = key.parent.schema == sides.source.name.schema
            place = parent.schema or (sides.target.name.schema if is_beside else key.parent.schema)
            statement = _creation(sides, key, TableName(place, parent.name), parent_columns)
            yield sides.finding("HIGH", f"The target lacks the {what}.", advice, ", ".join(columns), statement)
        elif any(_actions(each) == _actions(key) and _waits_as_long(sides, key, each) for each in found):
            continue
        elif sides.target.engine == "duckdb":
            yield f"Not applicable: DuckDB has no {_actions(key)}."
        else:
            had, has = (_actions(each) + _timing(sides, each).lower() for each in (key, found[0]))
            message = f"The {what} has {had} in the source, and {has} in the target."
            statement = _creation(sides, key, found[0].parent, list(found[0].parent_columns))
            if statement:
                kind = "foreign key" if sides.target.engine == "mysql" else "constraint"
                dropped = f"alter table {ddl.table(sides)} drop {kind} {ddl.quote(sides.target.engine, found[0].name)}"
                statement = f"{statement};\n{dropped}"
            yield sides.finding("HIGH", message, "Give it the source's actions.", ", ".join(columns), statement)


def _actions(key: ForeignKey) -> str:
    return f"on delete {key.on_delete} on update {key.on_update}".replace("restrict", "no action")


def _timing(sides: Sides, key: ForeignKey) -> str:
    return next((each for each in _TIMINGS if sides.are_alike and each in (key.definition or "")), "")


def _waits_as_long(sides: Sides, old: ForeignKey, new: ForeignKey) -> bool:
    """An application that writes a child before its parent fails on a key that is checked sooner."""
    return _TIMINGS.index(_timing(sides, new)) <= _TIMINGS.index(_timing(sides, old))


def _parent_in_target(sides: Sides, key: ForeignKey) -> tuple[TableName, list[str]]:
    """Its schema is None if the config does not say."""
    config = sides.table.config
    if key.parent == sides.source.name:
        return sides.target.name, [sides.names.get(name, name) for name in key.parent_columns]
    merged = (each.target_table for each in config.table_transformations if key.parent.name in each.source_tables)
    name = next(merged, key.parent.name)
    entries = [
        each
        for each in config.by_label.values()
        if (each.source_table or each.name).casefold() == name.casefold()
        and each.source_schema in (None, key.parent.schema)
    ]
    if not entries:
        return TableName(None, name), list(key.parent_columns)
    entry = max(entries, key=lambda each: (each.source_schema or each.schema_name) == key.parent.schema)
    renames = entry.column_map | dict(zip(entry.source_pk, entry.pk, strict=False))
    for each in config.transformations_of(entry):
        if each.is_plain_rename:
            renames |= dict(zip(each.source_columns, each.target_columns, strict=True))
    columns = [renames.get(closest(column, list(renames)) or "", column) for column in key.parent_columns]
    # The config's key is spelled as the target spells it.
    spelled = [closest(column, list(entry.pk)) or column for column in columns]
    return TableName(entry.schema_name or config.target.schema_name, entry.name), spelled


def _creation(sides: Sides, key: ForeignKey, parent: TableName, parent_columns: list[str]) -> str | None:
    columns = ddl.columns(sides, [sides.names[name] for name in key.columns])
    references = f"{ddl.table(sides, parent)} ({ddl.columns(sides, parent_columns)})"
    return ddl.add_constraint(
        sides, "fkey", f"foreign key ({columns}) references {references} {_actions(key)}{_timing(sides, key)}"
    )
