"""Ties silver to bronze, history to silver, and the day files and the served copy to history."""

from collections.abc import Iterator
from datetime import date

import duckdb

from platform_assets.core.project import Project
from platform_assets.core.wording import counted, listed
from platform_assets.defs.catalog import feed_log
from platform_assets.defs.doctor.diagnosis import Said
from platform_assets.defs.folders import lake_files
from platform_assets.defs.gmv.served_copy import prove_served
from platform_assets.gmv import checks, day_files, gold, history, holds, restating, silver
from platform_assets.gmv.engines.duckdb import DuckDBEngine
from platform_assets.gmv.history import PublishedDay
from platform_assets.gmv.lake import Lake


def check(project: Project) -> Iterator[Said]:
    with duckdb.connect() as connection:
        lake = Lake(project, connection, lake_files(project))
        with lake.turn():
            published = history.published_days(lake)
            if unlike := day_files.unlike(lake, {day: each.figures for day, each in published.items()}):
                yield (
                    "fault",
                    f"Gold's file for {listed(list(map(str, unlike)))} is not what history has. Run `gmv build`.",
                )
            yield from _silver(lake, published)
        if published and project.settings.gmv.serve:
            yield _served(lake)


def _silver(lake: Lake, published: dict[date, PublishedDay]) -> Iterator[Said]:
    log, manifest = feed_log(lake.project), silver.manifest_of(lake)
    if not (log.standing or log.rejected or published):
        return
    yield from (("warning", f"Gold is held. {reason}") for reason in holds.of_feeds(log))
    if behind := holds.of_silver(lake, manifest, log):
        yield "warning", behind[0]
        return
    silver.attach(lake, manifest, log)
    findings = [checks.run(DuckDBEngine(lake), each) for each in checks.ON_SILVER]
    failed = [each for each in findings if not each.passed]
    yield from (("fault" if each.check.blocking else "warning", str(each)) for each in failed)
    current, _ = gold.current_figures(lake)
    withheld = restating.withheld(lake.settings, published, current)
    yield from (("warning", gap) for gap in restating.told(withheld))
    if due := [day for day, each in published.items() if day not in withheld and current.get(day, {}) != each.figures]:
        yield "warning", f"Silver has moved on {counted(len(due), 'published day')}. `gmv build` restates them."
    elif not any(each.check.blocking for each in failed):
        yield "ok", f"Silver ties to bronze, and {counted(len(published) - len(withheld), 'published day')} to silver."


def _served(lake: Lake) -> Said:
    if differences := prove_served(lake):
        return "fault", f"The served copy differs from the lake ({differences:,} in all). Run `gmv serve --repair`."
    return "ok", "The served copy equals the lake."
