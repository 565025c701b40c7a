"""Finds a config's tables in the source, and checks the config and the connections before any row is read."""

from collections.abc import Iterable

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.wording import listed
from platform_assets.migration import entry_points
from platform_assets.migration.catalog.scope import Reach, reach_of
from platform_assets.migration.catalog.structure import TableName
from platform_assets.migration.config.expressions import parse_rule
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


def sources_of(source: Reach, config: Config, table: TableConfig) -> list[TableName]:
    found = [] if table.target_only else source_tables(source.connector, config, table)
    return [TableName(source.resolve(schema), name) for name, schema in found]


def target_of(target: Reach, table: TableConfig) -> TableName | None:
    found = target.connector.locate(table.name, table.schema_name)
    return TableName(target.resolve(found[1]), found[0]) if found else None


def _refuse_same_table(source: Reach, target: Reach, config: Config, table: TableConfig) -> None:
    sources = [source.table_identity(each) for each in sources_of(source, config, table)]
    in_target = target_of(target, table)
    if in_target and target.table_identity(in_target) in sources:
        raise ConfigError(
            f"{table.name} is the same table in the source, {config.source.label}, and in the target, "
            f"{config.target.label}. Comparing it with itself proves nothing. Correct a connection or a schema."
        )


def check_access(config: Config, tables: Iterable[TableConfig]) -> None:
    """Raises for an error in the config, or for a database that cannot be reached."""
    dialect = connector_for(config.target.type).dialect_for(config.target)
    tables = list(tables)
    for table in tables:
        for rule in table.business_rules:
            if rule.plugin:
                entry_points.load("rules", rule.plugin)
            else:
                parse_rule(rule.expression, dialect, f"{table.name}: the business rule {rule.name}")
    with (
        connector_for(config.source.type).opened(config.source, "source") as source,
        connector_for(config.target.type).opened(config.target, "target") as target,
    ):
        reaches = reach_of(source), reach_of(target)
        try:
            for table in tables:
                _refuse_same_table(*reaches, config, table)
        except ConfigError:
            raise
        except Exception as error:
            cause = cause_of(error, config.source, config.target)
            raise CouldNotRun(f"The tables cannot be listed: {cause}.") from None
