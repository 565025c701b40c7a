"""Discovery: from two connections to a config that a person can review.

`schemas` pairs the schemas and `matching` the tables, `entries` proposes each pair's settings, and `rendering` writes
the YAML.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import listed
from platform_assets.migration.catalog.scope import reach_of
from platform_assets.migration.catalog.structure import TableName
from platform_assets.migration.config.auto_config.entries import entry_for
from platform_assets.migration.config.auto_config.matching import Databases, Match, match_tables
from platform_assets.migration.config.auto_config.rendering import Entry, render
from platform_assets.migration.config.auto_config.schemas import Schemas, pair_schemas
from platform_assets.migration.config.variables import endpoint_from
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.metadata import folded


def discover(
    variables: Mapping[str, str], schema: str | None, include: Sequence[str], exclude: Sequence[str], start: Path
) -> tuple[str, list[str]]:
    """The config's text, and the tables that it leaves out. It names the variables, and holds none of their secrets."""
    source_settings, source_endpoint = endpoint_from("SOURCE", variables, start)
    target_settings, target_endpoint = endpoint_from("TARGET", variables, start)
    with (
        connector_for(source_endpoint.type).opened(source_endpoint, "source") as source,
        connector_for(target_endpoint.type).opened(target_endpoint, "target") as target,
    ):
        source_reach, target_reach = reach_of(source), reach_of(target)
        given = schema or target_endpoint.schema_name
        schemas, default = pair_schemas(source_reach, target_reach, given), source_reach.resolve(None)
        if not schemas.source_tables:
            raise ConfigError(
                f"The source, {source_endpoint.label}, has no tables. Check SOURCE_DB_NAME and SOURCE_DB_SCHEMA."
            )
        for name in (*include, *exclude):
            if folded(name) not in _names([*schemas.source_tables, *schemas.target_tables]):
                there = listed([each.label(default) for each in schemas.source_tables], 30)
                raise ConfigError(f"Neither side has a table {name}. The source has {there}.")
        databases = Databases({"source": source, "target": target})
        matches = match_tables(databases, schemas.source_tables, schemas.target_tables, schemas.pairs, default)
        places = _places_in_target(matches, schemas)
        names = Counter(place.name for place in places)
        entries, left_out = [], []
        for (old, new, comment), place in zip(matches, places, strict=True):
            if _is_wanted([old, new], include, exclude):
                entry = entry_for(databases, old, new, comment)
                _add_place(entry, old, place, default, schemas.main, is_repeated=names[place.name] > 1)
                entries.append(entry)
            else:
                left_out.append(place.label(schemas.main))
    if not entries:
        raise ConfigError("--include and --exclude leave no table. Keep at least one.")
    if schemas.main and (given or schemas.main != target_reach.default_schema):
        target_settings = target_settings | {"schema": schemas.main}
    return render({"source": source_settings, "target": target_settings}, entries, left_out), left_out


def _places_in_target(matches: list[Match], schemas: Schemas) -> list[TableName]:
    """Where each table is in the target or, if it is missing, where it would be. No two have the same place."""
    taken = {(new.schema, new.name.casefold()) for old, new, _ in matches if new}
    places = []
    for old, new, _ in matches:
        if old and not new:
            schema, name = schemas.pairs[old.schema], old.name
            while (schema, name.casefold()) in taken:
                name = f"{old.schema or 'source'}_{name}"
            taken.add((schema, name.casefold()))
            places.append(TableName(schema, name))
        elif new:
            places.append(new)
    return places


def _add_place(
    entry: Entry, old: TableName | None, new: TableName, default: str | None, main: str | None, is_repeated: bool
) -> None:
    """`default` and `main` are the schemas that an entry need not name, in the source and in the target."""
    entry.settings["name"] = new.name
    if new.schema and (new.schema != main or is_repeated):
        entry.settings["schema"] = new.schema
    if old and old.name != new.name:
        entry.settings["source_table"] = old.name
    if old and old.schema != default:
        entry.settings["source_schema"] = old.schema
    if is_repeated and entry.transformations:
        entry.comments.append("Its proposed transformations are left out: they would apply to each table of this name.")
        entry.transformations = []


def _names(tables: Sequence[TableName | None]) -> set[str]:
    return {folded(name) for each in tables if each for name in (each.name, f"{each.schema}.{each.name}")}


def _is_wanted(tables: Sequence[TableName | None], include: Sequence[str], exclude: Sequence[str]) -> bool:
    """A table may be included or excluded by its name on either side, with or without its schema."""
    names = _names(tables)
    is_included = not include or any(folded(name) in names for name in include)
    return is_included and not any(folded(name) in names for name in exclude)
