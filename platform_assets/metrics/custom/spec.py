"""Turns a metric's file into its spec, or says at which line it is wrong."""

from functools import partial

from platform_assets.core.project import Project
from platform_assets.core.wording import listed
from platform_assets.metrics.custom import checks, inputs, monitors
from platform_assets.metrics.custom.binding import BoundQuery, bind
from platform_assets.metrics.custom.definition import MetricFile, MetricSettings
from platform_assets.metrics.custom.inputs import SourceCatalog
from platform_assets.metrics.custom.query_guard import BadQuery
from platform_assets.metrics.custom.rules import DAY, EntryRules, is_day_or_time, measure_of
from platform_assets.metrics.days import Calendar
from platform_assets.metrics.metric import MetricSpec
from platform_assets.metrics.naming import naming_of


def custom_spec(file: MetricFile, project: Project, catalog: SourceCatalog) -> MetricSpec:
    settings = file.read(project)
    try:
        bound = bind(settings.query, inputs.names(catalog), partial(inputs.no_rows, catalog))
    except BadQuery as error:
        before = settings.query.encode()[: error.position or 0]
        line = before.count(b"\n") if len(before) < len(settings.query.encode()) else 0
        raise file.error(str(error), "query", query_line=line) from None
    if inputs.PURCHASES in bound.inputs and inputs.PURCHASES in map(str.lower, catalog.names()):
        raise file.error(f"{inputs.PURCHASES} is both GMV's silver and a source. Rename that source.", "query")
    if inputs.PURCHASES in bound.inputs and not project.settings.gmv.enabled:
        raise file.error(f"{inputs.PURCHASES} is GMV's silver, and GMV is off in this project.", "query")
    rules, naming = _rules(file, settings, bound, project, catalog), naming_of(file.name)
    return MetricSpec(
        naming=naming,
        settings=settings,
        calendar=Calendar(naming, settings.start_date, settings.timezone),
        layout=rules.layout,
        rules=rules.stored,
        sources=inputs.sources_behind(rules),
        inputs=bound.inputs,
        silver_columns=rules.columns | {DAY: "DATE"},
        silver_marker=DAY,
        key=rules.key,
        entry_columns=rules.entry_columns,
        amount_labels={},
        silver_checks=checks.on_silver(rules),
        tie=checks.TIES_TO_SILVER,
        monitors=monitors.MONITORS,
    )


def _rules(
    file: MetricFile, settings: MetricSettings, bound: BoundQuery, project: Project, catalog: SourceCatalog
) -> EntryRules:
    by_lower = {name.lower(): name for name in bound.columns}

    def column(setting: str, name: str) -> str:
        if name.lower() not in by_lower:
            raise file.error(
                f"{setting}: the query has no column {name}. It has {listed([*bound.columns], 30)}.", setting
            )
        if name.lower() in bound.ambiguous:
            raise file.error(f"{setting}: the query has several columns named {name}. Select just one.", setting)
        return by_lower[name.lower()]

    rules = EntryRules(
        query=settings.query,
        inputs={name: inputs.rules_of(catalog, project.settings.gmv, name) for name in bound.inputs},
        columns=bound.columns,
        key=tuple(column("key", name) for name in settings.key),
        date=column("date", settings.date_column),
        timezone=settings.timezone,
        dimensions=tuple(column("dimensions", name) for name in settings.dimensions),
        measures=tuple(column("measures", name) for name in settings.measures),
    )
    if not is_day_or_time(rules.columns[rules.date]):
        raise file.error(
            f"date: {rules.date} is {rules.columns[rules.date]}, and must be a date or a time. "
            f"In the query, write cast(... as timestamp) as {rules.date}, or cast(... as date) if it has no time.",
            "date",
        )
    for name in rules.measures:
        if not measure_of(name, rules.columns[name]):
            raise file.error(f"measures: {_not_exact(name, rules.columns[name])}", "measures")
    return rules


def _not_exact(name: str, sql_type: str) -> str:
    if sql_type in ("FLOAT", "DOUBLE"):
        return (
            f"{name} is a float, whose sum is not exact. Division gives one, even of decimals. In the query, write "
            f"cast(... as decimal(18, 2)) as {name}, with the places that each entry is to be rounded to. "
            "A float may round an exact half either way, so multiply where you can, as in total * 0.5."
        )
    return (
        f"{name} is {sql_type}, and must be a whole number or a decimal. "
        f"In the query, write cast(... as bigint) or cast(... as decimal(18, 2)) as {name}."
    )
