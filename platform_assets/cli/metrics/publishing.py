"""Runs silver, gold and serving for one metric, and says what they did."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from platform_assets.cli.output import say, show
from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import counted

if TYPE_CHECKING:
    from platform_assets.defs.launch import Launcher
    from platform_assets.metrics.gold.restating import Approval
    from platform_assets.metrics.metric import MetricSpec, SilverBuild
    from platform_assets.services.metrics.publish import GoldBuild


@dataclass(frozen=True)
class Update:
    gold: "GoldBuild"
    is_sound: bool  # False if the build has errors, or the served copy differs from the lake.


def bring_up_to_date(launcher: "Launcher", name: str, through: date, approval: "Approval | None" = None) -> Update:
    from platform_assets.services.metrics.catalog import spec_of

    spec = spec_of(launcher.project, name)
    _report_silver(spec, launcher.build_silver(name))
    gold = launcher.build_gold(through, approval, name)
    _report_gold(gold)
    if gold.held or gold.untied:
        return Update(gold, False)
    is_served = not spec.settings.serve or serve(launcher, name)
    return Update(gold, is_served and not gold.errors)


def _report_gold(gold: "GoldBuild") -> None:
    from platform_assets.metrics.figures import add_up, format_totals

    if gold.held:
        say(gold.held)
    else:
        new = {day: change.now for day, change in gold.changes.items() if change.was is None}
        summary = f"Gold: {counted(len(new), 'new day')}"
        if new:
            summary += f" ({min(new)} to {max(new)}, {format_totals(add_up(new.values()))} in all)"
        say(f"{summary}, {len(gold.changes) - len(new):,} restated. {gold.untied or 'It ties to silver.'}")
    for warning in gold.warnings:
        say(f"Warning: {warning}")
    if gold.unexplained:
        say(gold.unexplained)


def restate_after_undo(launcher: "Launcher", source: str) -> list[Update]:
    """Takes an undone load out of each metric that rests on its source. It publishes no new day."""
    from platform_assets.services.metrics.catalog import metric_names, spec_of
    from platform_assets.services.metrics.publish import last_published_day

    updates = []
    for name in metric_names(launcher.project):
        try:
            spec = spec_of(launcher.project, name)
        except ConfigError as error:
            say(f"Warning: {name} may still count that load. {error}")
            continue
        if source in spec.sources:
            through = last_published_day(launcher.project, name)
            if through:
                updates.append(bring_up_to_date(launcher, name, through))
            elif spec.naming.is_gmv:
                launcher.build_silver(name)
    return updates


def _report_silver(spec: "MetricSpec", built: "SilverBuild") -> None:
    naming = spec.naming
    subject = "Silver" if naming.is_gmv else f"The silver of {naming.title}"
    say(f"{subject} has {counted(built.entries, naming.entry_noun)}. This build computed {built.computed:,}.")
    if built.overruled and built.overruled.count:
        say(
            f"In {counted(built.overruled.count, naming.entry_noun)}, an event that arrived later was overruled. "
            f"`{naming.command('explain')}` lists a day's."
        )
    for result in built.checks:
        if not result.passed and not result.check.blocking:
            say(f"Warning: {result}")


def serve(launcher: "Launcher", name: str, repair: bool = False) -> bool:
    served = launcher.serve(repair, name)
    say(served)
    if not served.differences:
        served.require_registered()
    return not served.differences


def show_changes(updates: Sequence[Update], form: str = "table", of_gmv: bool = False) -> None:
    """A table for people has only the restated days. `of_gmv` gives the columns of the `gmv` commands."""
    from platform_assets.services.metrics.publish import CHANGE_COLUMNS

    rows = [row for update in updates for row in update.gold.rows(restated_only=form == "table")]
    if not rows and form == "table":
        return
    if of_gmv:
        show(("date", "was", "gmv"), ((day, was, now) for _, day, _, was, now in rows), form)
    else:
        show(CHANGE_COLUMNS, rows, form)
