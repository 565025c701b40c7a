"""The assets and checks that each source gets."""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial

import dagster as dg

from platform_assets.core.wording import as_code
from platform_assets.ingestion.inbox.freshness import is_expected
from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import model_table, table
from platform_assets.warehouse.schema import Table


def bronze_key(source: str) -> dg.AssetKey:
    return dg.AssetKey(["bronze", source])


def dlq_key(source: str) -> dg.AssetKey:
    return dg.AssetKey(["dlq", source])


def table_key(source: str) -> dg.AssetKey:
    return dg.AssetKey(["warehouse", source])


ACCEPTED, EMPTY, ON_TIME = "files_accepted", "no_open_rows", "arrived_on_time"
EQUALS_ORIGIN = "equals_origin"


def keys_of(sources: Iterable[Source]) -> list[dg.AssetKey]:
    return [spec.key for source in sources for spec in asset_specs(source)]


def check_keys_of(sources: Iterable[Source]) -> list[dg.AssetCheckKey]:
    """A run that names only assets gets every check on them, even those that its job leaves out."""
    return [spec.key for source in sources for spec in check_specs(source)]


def _schema_of(described: Table) -> dict[str, dg.TableSchema]:
    columns = [
        dg.TableColumn(
            column.name,
            f"decimal({column.precision},{column.scale})" if column.kind == "decimal" else column.kind,
            constraints=dg.TableColumnConstraints(nullable=column.nullable),
        )
        for column in described.columns
    ]
    return {"dagster/column_schema": dg.TableSchema(columns)}


def asset_specs(source: Source, quiet_hours: float | None = None) -> list[dg.AssetSpec]:
    name, mode = source.table_name, mode_of(source)
    group = "files" if mode.has_table else "gmv"
    spec = partial(dg.AssetSpec, skippable=True)
    bronze = (
        f"The valid rows of each {as_code(source.file_pattern)} file, typed. One Parquet file per load, never changed."
    )
    if isinstance(source, DatabaseSource):
        group, bronze = "databases", "The inserts, updates and deletes that each pull found. One Parquet file per load."
    dlq = "Bad rows that nothing has resolved yet, each with its line and cause."
    policy = (
        dg.FreshnessPolicy.time_window(timedelta(hours=quiet_hours)) if quiet_hours and not mode.has_table else None
    )
    specs = [
        spec(
            bronze_key(name),
            description=bronze,
            metadata=_schema_of(model_table(source)),
            group_name=group,
            kinds={"parquet", "bronze"},
            freshness_policy=policy,
        ),
        spec(dlq_key(name), description=dlq, deps=[bronze_key(name)], group_name="dlq"),
    ]
    if mode.has_table:
        specs.append(
            spec(
                table_key(name),
                description=mode.describe(source),
                deps=[bronze_key(name)],
                metadata=_schema_of(table(source)),
                group_name=group,
            )
        )
    return specs


def check_specs(source: Source) -> list[dg.AssetCheckSpec]:
    name = source.table_name
    on_time = dg.AssetCheckSpec(ON_TIME, asset=bronze_key(name), description="Fails while an expected file is missing.")
    checks = [
        *[on_time] * is_expected(source),
        dg.AssetCheckSpec(ACCEPTED, asset=bronze_key(name), description="Fails while a rejected file is unresolved."),
        dg.AssetCheckSpec(EMPTY, asset=dlq_key(name), description="Warns while bad rows wait to be corrected."),
    ]
    if isinstance(source, DatabaseSource):
        description = "Compares every cell with the origin. A cursor pull does not run it."
        checks.append(dg.AssetCheckSpec(EQUALS_ORIGIN, asset=table_key(name), description=description))
    return checks
