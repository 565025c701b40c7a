"""Finds a config's tables in the source, and checks the config and the connections before any row is read."""

from collections.abc import Iterable

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.wording import listed
from platform_assets.migration import entry_points
from platform_assets.migration.config.expressions import Expression
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.config.tables import TableConfig
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.connector import Connector, cause_of


def source_tables(source: Connector, config: Config, table: TableConfig) -> list[tuple[str, str | None]]:
    merge = config.merge_into(table)
    return [
        _source_table(source, table, name)
        for name in (merge.source_tables if merge else [table.source_table or table.name])
    ]


def _source_table(source: Connector, table: TableConfig, name: str) -> tuple[str, str | None]:
    for schema in [table.source_schema] if table.source_schema else dict.fromkeys([None, table.schema_name]):
        found = source.locate(name, schema)
        if found:
            return found
    there = listed(source.tables(table.source_schema or source.endpoint.schema_name)) or "none"
    raise ConfigError(
        f"The source, {source.endpoint.label}, has no table {name}. Correct its name, source_table or source_schema. "
        f"Its tables: {there}."
    )


def check_access(config: Config, tables: Iterable[TableConfig]) -> None:
    """Raises for an error in the config, or for a database that cannot be reached."""
    dialect = connector_for(config.target.type).dialect
    tables = list(tables)
    for table in tables:
        for rule in table.business_rules:
            if rule.plugin:
                entry_points.load("rules", rule.plugin)
            else:
                Expression(rule.expression, dialect, f"{table.name}: the business rule {rule.name}")
    with (
        connector_for(config.source.type).opened(config.source, "source") as source,
        connector_for(config.target.type).opened(config.target, "target"),
    ):
        try:
            for table in tables:
                if not table.target_only:
                    source_tables(source, config, table)
        except ConfigError:
            raise
        except Exception as error:
            raise CouldNotRun(f"The source's tables cannot be listed: {cause_of(error, config.source)}.") from None
