"""Puts together the definitions of one metric, and of all that a project's files define."""

import logging
from collections.abc import Sequence

import dagster as dg

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.wording import as_code
from platform_assets.defs.metrics import automation, sensors
from platform_assets.defs.metrics.gold import gold_asset
from platform_assets.defs.metrics.monitors import monitor_definitions
from platform_assets.defs.metrics.names import Names
from platform_assets.defs.metrics.rebuild import rebuild_job
from platform_assets.defs.metrics.serving import serving_asset, serving_sensor
from platform_assets.defs.metrics.silver import silver_asset
from platform_assets.defs.steps import asset_job, failure
from platform_assets.ingestion.sources.source import Source
from platform_assets.metrics.metric import MetricSpec
from platform_assets.services.metrics import catalog

log = logging.getLogger(__name__)


def metric_definitions(spec: MetricSpec) -> dg.Definitions:
    names, silver, gold = Names(spec.naming.metric), silver_asset(spec), gold_asset(spec)
    if spec.naming.is_gmv:
        gold_job = asset_job(names.gold_job, [gold], "Publishes daily GMV, unless gold is held.")
    else:
        gold_job = asset_job(
            names.gold_job, [silver, gold], "Brings silver up to date, and publishes gold unless it is held."
        )
    parts = [
        dg.Definitions(
            assets=[silver, gold],
            jobs=[
                asset_job(names.silver_job, [silver], "Brings silver up to date with bronze."),
                gold_job,
                rebuild_job(names),
            ],
            sensors=[sensors.silver_sensor(names), sensors.gold_sensor(names), sensors.uncounted_sensor(names)],
            schedules=automation.schedules(spec),
        ),
        monitor_definitions(spec),
    ]
    if spec.settings.serve:
        served = serving_asset(spec)
        job = asset_job(names.serving_job, [served], "Publishes gold to the warehouse, and proves it there.")
        parts.append(dg.Definitions(assets=[served], jobs=[job], sensors=[serving_sensor(names)]))
    return dg.Definitions.merge(*parts)


def custom_definitions(project: Project, sources: Sequence[Source]) -> list[dg.Definitions]:
    """A bad file stops no other asset."""
    found = []
    for name in catalog.custom_names(project):
        file = catalog.file_of(project, name)
        try:
            found.append(metric_definitions(catalog.spec_from(file, project, sources)))
        except ConfigError as error:
            log.warning("%s", error)
            if file.has_valid_name:
                found.append(_broken(Names(name), str(error)))
    return found


def _broken(names: Names, message: str) -> dg.Definitions:
    """Its assets stay in the UI, to say what is wrong."""
    description = f"This metric cannot run. {as_code(message)} Correct that, then reload the definitions."
    specs = [
        dg.AssetSpec(names.silver, description=description, group_name=names.group),
        dg.AssetSpec(names.gold, description=description, group_name=names.group, deps=[names.silver]),
    ]

    @dg.multi_asset(name=names.of("bad_definition"), specs=specs, can_subset=True)
    def fails():  # type: ignore[no-untyped-def]  # Dagster would read an annotation as the types of its outputs.
        raise failure(message)

    return dg.Definitions(assets=[fails], jobs=[asset_job(names.gold_job, [fails], description)])
