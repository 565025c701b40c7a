"""Discovery: from two connections to a config that a person can review.

`matching` pairs the tables, `entries` proposes each pair's settings, and `rendering` writes the YAML.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import listed
from platform_assets.migration.config.auto_config.entries import entry_for
from platform_assets.migration.config.auto_config.matching import Databases, match_tables
from platform_assets.migration.config.auto_config.rendering import render
from platform_assets.migration.config.variables import endpoint_from
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.connectors.metadata import closest, folded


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
        schema = _target_schema(target, schema or target_endpoint.schema_name)
        source_tables, target_tables = source.tables(source_endpoint.schema_name), target.tables(schema)
        if not source_tables:
            raise ConfigError(
                f"The source, {source_endpoint.label}, has no tables. Check SOURCE_DB_NAME and SOURCE_DB_SCHEMA."
            )
        for name in (*include, *exclude):
            if not closest(name, source_tables) and not closest(name, target_tables):
                raise ConfigError(f"Neither side has a table {name}. The source has {listed(source_tables, 30)}.")
        databases = Databases(
            {"source": source, "target": target}, {"source": source_endpoint.schema_name, "target": schema}
        )
        entries, left_out = [], []
        for old, new, comment in match_tables(databases, source_tables, target_tables):
            if _is_wanted([old, new], include, exclude):
                entries.append(entry_for(databases, old, new, comment))
            else:
                left_out.append(str(new or old))
    if not entries:
        raise ConfigError("--include and --exclude leave no table. Keep at least one.")
    if schema:
        target_settings = target_settings | {"schema": schema}
    return render({"source": source_settings, "target": target_settings}, entries, left_out), left_out


def _target_schema(target: Connector, given: str | None) -> str | None:
    if not target.has_schemas:
        return None
    return given or ("target" if target.tables("target") else None)


def _is_wanted(names: Sequence[str | None], include: Sequence[str], exclude: Sequence[str]) -> bool:
    """A table may be included or excluded by its name on either side."""
    normalized = {folded(name) for name in names if name}
    is_included = not include or any(folded(name) in normalized for name in include)
    return is_included and not any(folded(name) in normalized for name in exclude)
