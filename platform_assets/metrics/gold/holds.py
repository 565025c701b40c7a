"""Why gold must not be published now. Every way into gold asks here."""

from collections.abc import Iterable

from platform_assets.metrics.checks import CheckResult
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import Metric, MetricSpec


def of_sources(spec: MetricSpec, log: LoadLog) -> list[str]:
    naming, loaded = spec.naming, {load.source for load in log.active}
    reasons = [
        f"The {naming.source_noun} {source} has never loaded. Put a file of it in the inbox."
        for source in spec.sources
        if source not in loaded
    ]
    reasons += [
        load.advice
        or f"{load.file} (load {load.load_id}) changed after it was archived, so {naming.row_noun}s of {load.source} "
        "may be missing or cut short. Run `ingest` to load it whole."
        for load in log.changed
    ]
    return reasons + [
        f"{load.file} (load {load.load_id}) stands rejected, so {naming.row_noun}s of {load.source} are missing. "
        f"{load.advice}"
        for load in log.rejected
    ]


def of_silver(metric: Metric, log: LoadLog) -> list[str]:
    behind = metric.why_silver_is_behind(log)
    if not behind:
        return []
    return [f"Silver is behind: {behind}. Materialize it, or run `{metric.spec.naming.command('build')}`."]


def of_checks(results: Iterable[CheckResult]) -> list[str]:
    return [f"Silver fails a blocking check: {each}" for each in results if each.check.blocking and not each.passed]
