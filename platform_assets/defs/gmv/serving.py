"""The serving copy of gold, and the migration checks that prove it after each publish."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource
from pydantic import Field

from platform_assets.core import identity
from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.project import Project
from platform_assets.defs import notices
from platform_assets.defs.gmv import gold
from platform_assets.defs.runs import Attempts, is_running
from platform_assets.defs.steps import Outcomes, ProjectResource, failure, open_lake, plain_failures, table
from platform_assets.gmv import glue, history, serving
from platform_assets.gmv.lake import Lake, plain_errors
from platform_assets.storage.lake_files import CachedLakeFiles
from platform_assets.storage.locks import shared_turn
from platform_assets.warehouse.connect import on_a_server, open_warehouse
from platform_assets.warehouse.session import Warehouse

KEY = dg.AssetKey(["serving", "daily_gmv"])
JOB, PROOF = "serve_gold", "matches_the_lake"


class ServeConfig(dg.Config):
    repair: bool = Field(default=False, description="Replace every served row, and not only the restated days.")


@dataclass(frozen=True)
class Proved:
    served: serving.Served
    faults: list[dict[str, object]]  # Sample cells and rows that differ, and checks that could not run.
    count: int
    unregistered: str | None = None  # Why Glue was not told. The copy and its proof stand even so.

    def __str__(self) -> str:
        if not self.count:
            return f"Version {self.served.version} is served, and equals the lake."
        lines = [
            ", ".join(f"{name} {value}" for name, value in each.items() if value != "") for each in self.faults[:10]
        ]
        return "\n- ".join(
            [
                f"The served copy differs from the lake ({self.count:,} in all). `gmv serve --repair` replaces it.",
                *lines,
            ]
        )


def _s3_of(lake: Lake, needed_by: str) -> CachedLakeFiles:
    if not isinstance(lake.files, CachedLakeFiles) or not lake.files.location.startswith("s3://"):
        raise ConfigError(f"{needed_by} reads the lake from S3. Set LAKE_PATH to an s3:// folder.")
    return lake.files


@contextmanager
def _warehouse(lake: Lake) -> Iterator[Warehouse]:
    given = lake.project.deployment
    if not (url := given.serving_database_url and given.serving_database_url.get_secret_value()):
        with open_warehouse(lake.project) as warehouse:
            yield warehouse
    else:
        bucket = _s3_of(lake, "Redshift").store if str(url).startswith("redshift") else None
        yield on_a_server(str(url), given, "SERVING_DATABASE_URL", bucket)


def _differences(lake: Lake, warehouse: Warehouse, scratch: Path) -> tuple[list[dict[str, object]], int]:
    """Samples of what differs between the served copy and the lake, and how much does."""
    from platform_assets.migration.proof import prove

    with warehouse.reading() as session:
        serving.export_served(session, scratch / "served")
    warehouse.release()
    serving.export_lake(lake, scratch / "lake")
    keys = {each.name: each.key for each in serving.TABLES}
    results = prove(scratch / "lake", scratch / "served", keys, scratch, lake.project.settings.migration.memory_mb)
    blank = dict.fromkeys(("table", "check", "key", "column", "lake", "served"), "")
    faults: list[dict[str, object]] = [
        blank | {"table": r.table, "check": f"{r.rule} could not run: {r.error}"} for r in results if r.error
    ]
    findings = [finding for result in results for finding in result.findings if finding.severity == "HIGH"]
    count = len(faults) + sum(each.count or 1 for each in findings)
    for each in findings:
        for sample in each.samples or [{}]:
            values = {"lake": sample.get("source_value", ""), "served": sample.get("target_value", "")}
            faults.append(
                {
                    "table": each.table,
                    "check": each.rule,
                    "key": sample.get("key", ""),
                    "column": each.column or "",
                    **values,
                }
            )
    return faults, count


def prove_served(lake: Lake) -> int:
    """How much differs, with nothing published first."""
    with shared_turn(lake.project, "serving") as scratch, plain_errors(), _warehouse(lake) as warehouse:
        serving.attach(lake)
        with warehouse.reading() as session:
            if not all(session.columns(each.name) for each in serving.TABLES):
                raise CouldNotRun("Gold has not been served. Run `gmv serve`.")
        return _differences(lake, warehouse, scratch)[1]


def serve(lake: Lake, repair: bool = False) -> Proved:
    with shared_turn(lake.project, "serving") as scratch, plain_errors(), _warehouse(lake) as warehouse:
        version = serving.attach(lake)
        with warehouse.writing() as session:
            served = serving.publish(lake, session, version, scratch, repair)
        faults, count = _differences(lake, warehouse, scratch)
    try:
        if database := lake.settings.glue_database:
            _register(lake.project, database, _s3_of(lake, "Athena").location)
    except CouldNotRun as error:
        return Proved(served, faults, count, str(error))
    return Proved(served, faults, count)


def _register(project: Project, database: str, lake_url: str) -> None:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        glue.register(
            identity.for_aws(project.deployment).client("glue", endpoint_url=project.deployment.aws_endpoint_url),
            database,
            lake_url,
        )
    except (BotoCoreError, ClientError) as error:
        cause = error.response["Error"]["Code"] if isinstance(error, ClientError) else type(error).__name__
        raise CouldNotRun(
            f"Gold is served, but Glue did not register it in {database} ({cause}). Check AWS_REGION and the rights."
        ) from None


@dg.asset(
    key=KEY,
    deps=[gold.KEY],
    check_specs=[
        dg.AssetCheckSpec(PROOF, asset=KEY, description="Every served cell of gold and its history equals the lake's.")
    ],
    group_name="gmv",
)
def served_gmv(
    context: dg.AssetExecutionContext,
    config: ServeConfig,
    project: ProjectResource,
    duckdb: DuckDBResource,
    outcomes: dg.ResourceParam[Outcomes],
) -> Iterator[Any]:
    """The tables `daily_gmv` and `gold_history` in the warehouse."""
    with plain_failures(outcomes, context, project), open_lake(project, duckdb) as lake:
        proved = serve(lake, config.repair)
        notices.tell_of_incidents(
            lake.project,
            {PROOF: str(proved) if proved.count else None, "glue_catalog": proved.unregistered},
            context.run.run_id,
        )
    outcomes.found.append(proved)
    yield dg.MaterializeResult(metadata={"history_version": proved.served.version, "days_replaced": proved.served.days})
    yield dg.AssetCheckResult(
        check_name=PROOF,
        passed=not proved.count,
        metadata={"differences": proved.count, "sample": table(proved.faults)},
    )
    if proved.count or proved.unregistered:
        raise failure(proved if proved.count else proved.unregistered)


@dg.sensor(job_name=JOB, minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
def serve_when_published(
    context: dg.SensorEvaluationContext, project: ProjectResource, duckdb: DuckDBResource
) -> dg.SensorResult | dg.SkipReason:
    """Serves each new version of gold."""
    with open_lake(project, duckdb) as lake:
        version = history.latest_version(lake)
    last = context.instance.get_latest_materialization_event(KEY)
    served = last.asset_materialization.metadata.get("history_version") if last and last.asset_materialization else None
    if version == (served.value if served else 0) or is_running(context.instance, JOB, gold.JOB):
        return dg.SkipReason(f"Version {version} is served, or a run is under way.")
    cursor = Attempts.model_validate_json(context.cursor or "{}")
    if not (key := cursor.next_key(version, time.time())):
        return dg.SkipReason("The last run did not serve it. It will be tried again.")
    return dg.SensorResult(run_requests=[dg.RunRequest(run_key=key)], cursor=cursor.model_dump_json())
