"""Ties a metric's silver to bronze, its history to silver, and the day files and the served copy to history."""

from collections.abc import Iterator
from pathlib import Path

from platform_assets.core.project import Project
from platform_assets.core.wording import counted, listed
from platform_assets.metrics.gold import day_files, holds, restating
from platform_assets.metrics.history import provenance, restore
from platform_assets.metrics.history.replay import NotReproduced
from platform_assets.metrics.history.versions import History, read_history
from platform_assets.metrics.metric import Metric
from platform_assets.services.doctor.diagnosis import ProbeResult
from platform_assets.services.metrics.catalog import open_metric
from platform_assets.services.metrics.serve import prove_served


def check(project: Project, name: str) -> Iterator[ProbeResult]:
    with open_metric(project, name) as metric:
        with metric.lake.lock() as scratch:
            history = read_history(metric.lake)
            yield from _day_files(metric, history)
            yield from _silver(metric, history, scratch)
            yield from _rules(metric, history)
        if history.latest and metric.spec.settings.serve:
            yield from _served(metric)


def _day_files(metric: Metric, history: History) -> Iterator[ProbeResult]:
    outdated = [str(day) for day in day_files.outdated(metric.lake, history.day_files)]
    if outdated:
        build = metric.spec.naming.command("build")
        yield "fault", f"Gold's file for {listed(outdated)} is not what history has. Run `{build}`."
    unknown_files = day_files.unknown_files(metric.lake, history.published)
    if unknown_files:
        yield "fault", f"History does not have {listed(unknown_files)}, which others may read. Delete each."


def _silver(metric: Metric, history: History, scratch: Path) -> Iterator[ProbeResult]:
    spec, log, published = metric.spec, metric.read_log(), history.published
    if spec.naming.is_gmv and not (log.active or log.rejected or published):
        return
    yield from (("warning", f"Gold is held. {reason}") for reason in holds.of_sources(spec, log))
    behind = holds.of_silver(metric, log)
    if behind:
        yield "warning", behind[0]
        return
    with metric.open_silver(log, from_scratch=True) as silver:
        failed = [each for each in silver.check(blocking_only=False) if not each.passed]
        yield from (("fault" if each.check.blocking else "warning", str(each)) for each in failed)
        current, _ = silver.figures()
        equals_bronze = silver.equals_bronze(scratch)
    if not equals_bronze:
        advice = f"`{spec.naming.command('rebuild')}` makes it again, and stops if bronze is what has changed."
        yield "fault", f"Silver is not what bronze gives now. {advice}"
    if not equals_bronze or any(each.check.blocking for each in failed):
        return
    withheld = restating.withheld(spec, published, current)
    yield from (("warning", gap) for gap in restating.describe_gaps(spec.naming, withheld))
    due = restating.changed(spec, published, current).keys() - withheld.keys()
    if due:
        build = spec.naming.command("build")
        yield "warning", f"Silver has moved on {counted(len(due), 'published day')}. `{build}` restates them."
    else:
        yield "ok", f"Silver ties to bronze, and {counted(len(published) - len(withheld), 'published day')} to silver."


def _rules(metric: Metric, history: History) -> Iterator[ProbeResult]:
    """Replaying every version is the work of `rebuild`. This replays the last that was made under each set of rules."""
    recorded = provenance.recorded_versions(metric.lake)
    last = {each.rules: each.version for each in history.versions if each.version in recorded}
    if not last:
        return
    try:
        restore.require_reproducible(metric, last.values())
    except NotReproduced as error:
        yield "fault", str(error)
        return
    versions = listed([str(version) for version in sorted(last.values())])
    yield "ok", f"The last version under each set of rules was recomputed from bronze, and matches: version {versions}."


def _served(metric: Metric) -> Iterator[ProbeResult]:
    naming, (of_gold, of_silver) = metric.spec.naming, prove_served(metric)
    if of_gold is None:
        yield "warning", f"Gold's latest version is not served yet. Run `{naming.command('serve')}`."
    elif of_gold:
        repair = naming.command("serve", "--repair")
        yield "fault", f"The served copy differs from the lake ({of_gold:,} in all). Run `{repair}`."
    else:
        yield "ok", "The served copy equals the lake."
    if of_silver == 0:
        yield "ok", "The served silver equals the lake's."
    elif metric.spec.settings.serve_silver:
        yield "warning", f"The served silver is behind the lake's, or was edited. Run `{naming.command('serve')}`."
