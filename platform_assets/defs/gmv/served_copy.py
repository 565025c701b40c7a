"""Publishes gold to the warehouse, and proves it there with the migration checks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from platform_assets.core import identity
from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.project import Project
from platform_assets.gmv import glue, serving
from platform_assets.gmv.lake import Lake, plain_errors
from platform_assets.storage.lake_files import CachedLakeFiles
from platform_assets.storage.locks import shared_turn
from platform_assets.warehouse.connect import on_a_server, open_warehouse
from platform_assets.warehouse.session import Warehouse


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
