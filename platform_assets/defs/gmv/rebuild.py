"""The `rebuild_gmv` job."""

from dataclasses import dataclass
from functools import partial

import dagster as dg
from dagster_duckdb import DuckDBResource

from platform_assets.defs.catalog import feed_log
from platform_assets.defs.steps import Outcomes, ProjectResource, open_lake, plain_failures
from platform_assets.gmv import day_files, history, rebuilding, silver
from platform_assets.gmv.lake import Lake


@dataclass(frozen=True)
class Rebuilt:
    purchases: int
    versions: int
    restored: list[int]
    day_files: int


def rebuild(lake: Lake) -> Rebuilt:
    built = silver.build(lake, partial(feed_log, lake.project), afresh=True)
    with lake.turn():
        restored = rebuilding.prove(lake, feed_log(lake.project))
        days = {day: each.figures for day, each in history.published_days(lake).items()}
        day_files.write_all(lake, written := {day: days[day] for day in day_files.unlike(lake, days)})
        return Rebuilt(built.purchases, history.latest_version(lake), restored, len(written))


@dg.op
def from_bronze(
    context: dg.OpExecutionContext,
    project: ProjectResource,
    duckdb: DuckDBResource,
    outcomes: dg.ResourceParam[Outcomes],
) -> None:
    with plain_failures(outcomes, context, project), open_lake(project, duckdb) as lake:
        outcomes.found.append(rebuilt := rebuild(lake))
    context.log.info("%s", rebuilt)


@dg.job(description="Makes silver, history and gold's files again from bronze. It publishes nothing.")
def rebuild_gmv() -> None:
    from_bronze()
