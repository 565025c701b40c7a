"""Publishes a metric to the warehouse, and proves it there with the migration checks."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from platform_assets.core import identity
from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.metrics.gold import holds
from platform_assets.metrics.history.versions import read_history
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.metric import Metric
from platform_assets.metrics.naming import Naming
from platform_assets.metrics.serving import glue, publish, tables
from platform_assets.metrics.serving.tables import ServedTable
from platform_assets.services import alerts
from platform_assets.storage.lake_files import CachedLakeFiles
from platform_assets.storage.locks import distributed_lock
from platform_assets.warehouse.connect import open_warehouse, warehouse_from_url
from platform_assets.warehouse.session import Warehouse

PROOF = "matches_the_lake"
_DIFFERENCES_SHOWN = 10


@dataclass(frozen=True)
class Served:
    naming: Naming
    version: int  # Of gold.
    days: int  # Replaced by this run.
    differences: int
    sample: list[dict[str, object]]  # Of the cells and rows that differ, and of checks that could not run.
    silver_version: int = 0  # 0 if silver is not served.
    silver_left: str | None = None  # Why the served silver was left as it was.
    unregistered: str | None = None  # Why Glue did not register it. The copy and its proof still hold.

    def require_registered(self) -> None:
        if self.unregistered:
            raise CouldNotRun(self.unregistered)

    def __str__(self) -> str:
        if self.differences:
            heading = (
                f"The served copy differs from the lake ({self.differences:,} in all). "
                f"`{self.naming.command('serve', '--repair')}` replaces it."
            )
            rows = self.sample[:_DIFFERENCES_SHOWN]
            lines = [", ".join(f"{name} {value}" for name, value in row.items() if value != "") for row in rows]
            return "\n- ".join([heading, *lines])
        if self.silver_left:
            return f"Version {self.version} is served, and equals the lake. Silver was not served: {self.silver_left}"
        if self.silver_version:
            return f"Version {self.version} and silver are served, and equal the lake."
        return f"Version {self.version} is served, and equals the lake."


def _s3_of(lake: Lake, needed_by: str) -> CachedLakeFiles:
    if not isinstance(lake.files, CachedLakeFiles) or not lake.files.location.startswith("s3://"):
        raise ConfigError(f"{needed_by} reads the lake from S3. Set LAKE_PATH to an s3:// folder.")
    return lake.files


@contextmanager
def _serving(metric: Metric) -> Iterator[tuple[Warehouse, Path]]:
    """The metric's lock comes first, since a build that holds it reads the warehouse."""
    lake, deployment = metric.lake, metric.lake.project.deployment
    url = deployment.serving_database_url and deployment.serving_database_url.get_secret_value()
    with ExitStack() as stack:
        if metric.spec.settings.serve_silver:  # A build would delete the files that are being read.
            stack.enter_context(lake.lock())
        scratch = stack.enter_context(distributed_lock(lake.project, "serving"))
        stack.enter_context(lake.plain_errors())
        if url:
            bucket = _s3_of(lake, "Redshift").store if str(url).startswith("redshift") else None
            yield warehouse_from_url(str(url), deployment, "SERVING_DATABASE_URL", bucket), scratch
        else:
            yield stack.enter_context(open_warehouse(lake.project)), scratch


def _why_not_silver(metric: Metric) -> str | None:
    log = metric.read_log()
    reasons = holds.of_sources(metric.spec, log) + holds.of_silver(metric, log)
    if not reasons:
        with metric.open_silver(log) as silver:
            reasons = holds.of_checks(silver.check(blocking_only=True))
    return reasons[0] if reasons else None


def serve(metric: Metric, repair: bool = False) -> Served:
    spec, lake = metric.spec, metric.lake
    with _serving(metric) as (warehouse, scratch):
        history = read_history(lake)
        silver_left = _why_not_silver(metric) if spec.settings.serve_silver else None
        silver = tables.of_silver(metric) if spec.settings.serve_silver and not silver_left else None
        with warehouse.writing() as session:
            days = publish.publish_gold(metric, session, history, scratch, whole=repair)
            if silver:
                publish.publish_silver(lake, session, silver, spec.silver_marker, scratch)
        gold, past = tables.of_gold(spec, lake, history)
        differences, sample = _compare(lake, warehouse, [gold, past, *([silver] if silver else [])], scratch)
        silver_version = metric.silver_version() if silver else 0
    served = Served(spec.naming, history.latest, days, differences, sample, silver_version, silver_left)
    try:
        if spec.settings.glue_database:
            _register(lake, spec.settings.glue_database, gold, past)
    except CouldNotRun as error:
        return replace(served, unregistered=str(error))
    return served


def serve_and_alert(metric: Metric, repair: bool = False, run_id: str = "") -> Served:
    served, naming = serve(metric, repair), metric.spec.naming
    suffix = "" if naming.is_gmv else f"_{naming.metric}"
    states = {
        f"{PROOF}{suffix}": str(served) if served.differences else None,
        f"glue_catalog{suffix}": served.unregistered,
    }
    alerts.notify_incidents(metric.lake.project, naming.title, states, run_id)
    return served


def prove_served(metric: Metric) -> tuple[int | None, int | None]:
    """How much differs in gold and in silver, with nothing published first. None for a copy that is behind or absent."""
    spec, lake = metric.spec, metric.lake
    with _serving(metric) as (warehouse, scratch):
        history = read_history(lake)
        gold, past = tables.of_gold(spec, lake, history)
        silver = tables.of_silver(metric) if spec.settings.serve_silver else None
        with warehouse.reading() as session:
            has_gold = publish.has_table(session, gold.table) and publish.has_table(session, past.table)
            has_gold = has_gold and publish.served_version(session, past.table) >= history.latest
            has_silver = silver and publish.has_table(session, silver.table)
        of_gold = _compare(lake, warehouse, [gold, past], scratch / "gold")[0] if has_gold else None
        of_silver = _compare(lake, warehouse, [silver], scratch / "silver")[0] if silver and has_silver else None
    return of_gold, of_silver


def _compare(
    lake: Lake, warehouse: Warehouse, served: Sequence[ServedTable], scratch: Path
) -> tuple[int, list[dict[str, object]]]:
    """How much differs between these tables and the lake, and samples of it."""
    from platform_assets.migration.proof import prove

    scratch.mkdir(exist_ok=True)
    with warehouse.reading() as session:
        for each in served:
            publish.export_served(lake, session, each.table, scratch / "served")
    warehouse.release()
    for each in served:
        publish.export_lake(lake, each, scratch / "lake")
    keys = {each.table.name: each.identity for each in served}
    results = prove(scratch / "lake", scratch / "served", keys, scratch, lake.project.settings.migration.memory_mb)
    blank: dict[str, object] = dict.fromkeys(("table", "check", "key", "column", "lake", "served"), "")
    sample = [
        blank | {"table": each.table, "check": f"{each.rule} could not run: {each.error}"}
        for each in results
        if each.error
    ]
    findings = [finding for result in results for finding in result.findings if finding.severity == "HIGH"]
    count = len(sample) + sum(each.count or 1 for each in findings)
    for finding in findings:
        for row in finding.samples or [{}]:
            place = {
                "table": finding.table,
                "check": finding.rule,
                "key": row.get("key", ""),
                "column": finding.column or "",
            }
            sample.append(place | {"lake": row.get("source_value", ""), "served": row.get("target_value", "")})
    return count, sample


def _register(lake: Lake, database: str, gold: ServedTable, past: ServedTable) -> None:
    from botocore.exceptions import BotoCoreError, ClientError

    root, deployment = _s3_of(lake, "Athena").location, lake.project.deployment
    locations = {gold.table: f"{root}/{lake.name('gold/')}", past.table: f"{root}/{lake.name('gold_history/')}"}
    try:
        client = identity.for_aws(deployment).client("glue", endpoint_url=deployment.aws_endpoint_url)
        glue.register(client, database, locations)
    except (BotoCoreError, ClientError) as error:
        cause = error.response["Error"]["Code"] if isinstance(error, ClientError) else type(error).__name__
        raise CouldNotRun(
            f"Gold is served, but Glue did not register it in {database} ({cause}). Check AWS_REGION and the rights."
        ) from None
