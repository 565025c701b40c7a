"""Stage 1: does the config cover the whole source, and can the account see all of it?"""

import hashlib
from typing import TYPE_CHECKING

from platform_assets.core.wording import counted, listed
from platform_assets.migration.checks.rule import CheckOutput, database_rule
from platform_assets.migration.findings import Finding, NotCompared, Scope

if TYPE_CHECKING:
    from platform_assets.migration.catalog.scope import Reach
    from platform_assets.migration.catalog.structure import TableName
    from platform_assets.migration.config.migration_config import Config
    from platform_assets.migration.snapshot.reading.databases import OpenDatabases


@database_rule("table_profiling", always=True)
def tables_covered(databases: "OpenDatabases") -> CheckOutput:
    """The config has every table of the source, and the source's account can see them all."""
    # Dagster's definitions import the checks, and should not load every connector.
    from platform_assets.migration.catalog.scope import reach_of
    from platform_assets.migration.snapshot.reading.access import sources_of, target_of

    config, source, target = databases.config, reach_of(databases.source), reach_of(databases.target)
    sources = {label: sources_of(source, config, table) for label, table in config.by_label.items()}
    covered = list(dict.fromkeys(each for tables in sources.values() for each in tables))
    known = set(covered)
    if source.identity == target.identity:  # The target's tables are then among the source's.
        known.update(filter(None, (target_of(target, table) for table in config.by_label.values())))
    others = [each for each in source.tables() if each not in known]
    default = source.resolve(None)
    left_out = [each for each in others if not config.source.schema_name or each.schema == default]
    yield Scope(
        sources={label: [each.label(default) for each in tables] for label, tables in sources.items()},
        left_out=[each.label(default) for each in left_out],
    )
    yield from _left_out(config, left_out, default)
    for schema in dict.fromkeys(each.schema for each in others if each not in left_out):
        names = [each.name for each in others if each.schema == schema]
        yield NotCompared(f"the source's schema {schema} ({listed(names, 3)})")
    if not source.is_known_engine:
        yield NotCompared("any table in another schema, or that the source's connector does not list")
    yield from _hidden(source, covered)


def _left_out(config: "Config", tables: list["TableName"], default_schema: str | None) -> CheckOutput:
    """One finding for each waiver that names any, and one for the rest."""
    waivers = [each for each in config.accepted if each.check == "tables_covered" and not each.is_for_any_table]
    groups: dict[str | None, list[str]] = {}
    for table in tables:
        names = [table.name, f"{table.schema}.{table.name}"]
        waived_as = next((each.table for each in waivers if each.matches(names)), None)
        groups.setdefault(waived_as, []).append(table.label(default_schema))
    for waived_as, labels in groups.items():
        yield Finding(
            severity="MEDIUM",
            column=waived_as,
            count=len(labels),
            message=f"The config leaves out {counted(len(labels), 'table')} of the source: {listed(labels)}.",
            advice="Add each to `tables`, or list it under `accepted` with the check tables_covered and a reason.",
            digest=hashlib.sha256(repr(labels).encode()).hexdigest(),
        )


def _hidden(source: "Reach", covered: list["TableName"]) -> CheckOutput:
    hidden = source.hidden(covered)
    if hidden:
        yield Finding(
            severity="MEDIUM",
            message=f"The source's account may not see everything. This run could not check {listed(hidden, 5)}.",
            advice="Let the account read the whole database, such as with GRANT SELECT ON database.*, and run again.",
        )
    yield from map(NotCompared, hidden)
