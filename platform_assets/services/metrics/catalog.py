"""A project's metrics by name: GMV, and one for each file in `metrics/`, as those files define them right now."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import duckdb

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.ingestion.sources.source import Source
from platform_assets.metrics.custom.definition import MetricFile
from platform_assets.metrics.custom.inputs import PURCHASES
from platform_assets.metrics.custom.metric import CustomMetric
from platform_assets.metrics.custom.spec import custom_spec
from platform_assets.metrics.gmv.metric import Gmv, gmv_spec
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.metric import Metric, MetricSpec
from platform_assets.metrics.naming import GMV
from platform_assets.services.folders import lake_files
from platform_assets.services.metrics.sources import DeclaredSources, LakeTables, read_load_log
from platform_assets.services.sources import current_sources


def custom_names(project: Project) -> list[str]:
    return list(dict.fromkeys(path.stem for path in project.metric_files))


def metric_names(project: Project) -> list[str]:
    built_in = [GMV.metric] if project.settings.gmv.enabled else []
    return built_in + custom_names(project)


def file_of(project: Project, name: str) -> MetricFile:
    for path in project.metric_files:
        if path.stem == name:
            return MetricFile(path)
    raise ConfigError(
        f"There is no metric {name}. The metrics are {', '.join(metric_names(project)) or 'none'}. "
        f"To define it, write metrics/{name}.yml."
    )


def spec_of(project: Project, name: str) -> MetricSpec:
    """GMV's needs no sources, so a broken one does not stand in its way."""
    if name == GMV.metric and (project.settings.gmv.enabled or name not in custom_names(project)):
        project.require_gmv()
        return gmv_spec(project.settings.gmv)
    return spec_from(file_of(project, name), project, current_sources(project))


def spec_from(file: MetricFile, project: Project, sources: Sequence[Source]) -> MetricSpec:
    spec = custom_spec(file, project, DeclaredSources(sources))
    for source in sources:
        if source.table_name.lower() in map(str.lower, served_tables(spec)):
            raise file.error(f"the table {source.table_name} is a source's, so it cannot be served to.", "serve")
    return spec


def served_tables(spec: MetricSpec) -> list[str]:
    naming, tables = spec.naming, []
    if spec.settings.serve:
        tables += [naming.gold_table, naming.history_table]
    if spec.settings.serve_silver:
        tables.append(naming.silver_table)
    return tables


@contextmanager
def open_metric(project: Project, name: str) -> Iterator[Metric]:
    spec, files = spec_of(project, name), lake_files(project)
    with ExitStack() as stack:
        lake = Lake(project, stack.enter_context(duckdb.connect()), files, spec.naming)
        stack.enter_context(lake.plain_errors())
        read_log = partial(read_load_log, project, spec.sources)
        if spec.naming.is_gmv:
            yield Gmv(spec, lake, read_log)
            return
        gmv = stack.enter_context(open_metric(project, GMV.metric)) if PURCHASES in spec.inputs else None
        yield CustomMetric(spec, lake, read_log, file_of(project, name), LakeTables(project, files), gmv)
