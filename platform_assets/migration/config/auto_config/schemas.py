"""Which schemas discovery looks at, and which schema of the source became which of the target."""

from dataclasses import dataclass

from platform_assets.migration.catalog.scope import Reach
from platform_assets.migration.catalog.structure import TableName
from platform_assets.migration.connectors.metadata import closest

CONVENTIONAL = "target"


@dataclass(frozen=True)
class Schemas:
    source_tables: list[TableName]
    target_tables: list[TableName]
    pairs: dict[str | None, str | None]  # By the source's schema, where its tables are expected in the target.
    main: str | None  # The target's schema for a table whose entry names none.


def pair_schemas(source: Reach, target: Reach, given: str | None) -> Schemas:
    """`given` is the target's schema, from --schema or TARGET_DB_SCHEMA."""
    only_source = source.connector.endpoint.schema_name
    old, new = source.tables(only_source), target.tables(given)
    default = source.resolve(None)
    given = given and target.resolve(given)
    if not given and target.connector.has_schemas and not target.spans_schemas:
        new = target.tables(CONVENTIONAL) or new
    if source.identity == target.identity:
        old, new = _split_one_database(old, new, default, given)
    old_schemas, new_schemas = ([*dict.fromkeys(each.schema for each in side if each.schema)] for side in (old, new))

    if given:
        namesake = closest(given, old_schemas)
        old = [each for each in old if each.schema == (namesake or default)] or old
        return Schemas(old, new, dict.fromkeys((each.schema for each in old), given), given)

    pairs: dict[str | None, str | None] = {}
    for schema in old_schemas:
        if schema != default:
            pairs[schema] = closest(schema, new_schemas) or (schema if target.spans_schemas else None)
    unclaimed = [each for each in new_schemas if each not in pairs.values()]
    # pgloader names its schema after the source's database.
    names = [CONVENTIONAL, source.database_name, default]
    if only_source:
        names.insert(0, default)
    main = next(filter(None, (closest(name, unclaimed) for name in names if name)), target.default_schema)
    pairs = {schema: paired or main for schema, paired in pairs.items()} | {default: main}
    if only_source:
        new = [each for each in new if each.schema == main]
    return Schemas(old, new, pairs, main)


def _split_one_database(
    old: list[TableName], new: list[TableName], default: str | None, given: str | None
) -> tuple[list[TableName], list[TableName]]:
    """Both sides are one database, so the target is one of its schemas and the source is the others."""
    schema = given or CONVENTIONAL
    in_target = [each for each in new if each.schema == schema]
    if schema == default or not (given or in_target):
        return old, new
    return [each for each in old if each.schema != schema], in_target
