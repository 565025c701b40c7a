"""Runs silver, gold and serving for one metric, and says what they did."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING

from platform_assets.cli.output import say, show
from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.wording import counted

if TYPE_CHECKING:
    from platform_assets.defs.launch import Launcher
    from platform_assets.metrics.gold.publish import Day
    from platform_assets.metrics.gold.restating import Approval
    from platform_assets.metrics.metric import MetricSpec, SilverBuild

_COLUMNS = ("metric", "date", "measure", "was", "now")


@dataclass(frozen=True)
class Update:
    metric: str
    is_sound: bool  # False if gold is held, does not tie, moved for no reason that bronze gives, or differs from its served copy.
    changed: dict[date, "Day"] = field(default_factory=dict)  # The days that are new or restated.


def bring_up_to_date(launcher: "Launcher", name: str, through: date, approval: "Approval | None" = None) -> Update:
    from platform_assets.metrics.figures import add_up, format_totals
    from platform_assets.metrics.gold import restating
    from platform_assets.metrics.gold.publish import Held
    from platform_assets.services.metrics.opening import not_counted, spec_of

    spec = spec_of(launcher.project, name)
    _report_silver(spec, launcher.build_silver(name))
    for missing in not_counted(launcher.project, spec):
        say(f"Warning: {missing}")
    result = launcher.build_gold(through, approval, name)
    if isinstance(result, Held):
        say(result)
        return Update(name, False)
    new = {day: each for day, each in result.days.items() if each.before is None}
    restated = {day: each for day, each in result.days.items() if each.restated}
    summary = f"Gold: {counted(len(new), 'new day')}"
    if new:
        totals = add_up(each.figures.totals for each in new.values())
        summary += f" ({min(new)} to {max(new)}, {format_totals(totals)} in all)"
    say(f"{summary}, {len(restated):,} restated. {'It ties to silver.' if result.tie.passed else result.tie}")
    for gap in restating.describe_gaps(spec.naming, result.withheld):
        say(f"Warning: {gap}")
    if result.unexplained:
        say(result.unexplained)
    is_sound = result.tie.passed and (not spec.settings.serve or serve(launcher, name)) and not result.unexplained
    return Update(name, is_sound, dict(sorted((new | restated).items())))


def restate_after_undo(launcher: "Launcher", source: str) -> list[Update]:
    """Takes an undone load out of each metric that rests on its source. It publishes no new day."""
    from platform_assets.services.metrics.catalog import custom_names
    from platform_assets.services.metrics.opening import spec_of

    updates = []
    for name in ["gmv", *custom_names(launcher.project)]:
        try:
            spec = spec_of(launcher.project, name)
        except ConfigError as error:
            say(f"Warning: {name} may still count that load. {error}")
            continue
        if source in spec.sources:
            through = launcher.last_published_day(name)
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
    if served.unregistered and not served.differences:
        raise CouldNotRun(served.unregistered)
    return not served.differences


def show_changes(updates: Sequence[Update], form: str = "table", of_gmv: bool = False) -> None:
    """A table for people has only the restated days. `of_gmv` gives the columns of the `gmv` commands."""
    rows = []
    for update in updates:
        for day, each in update.changed.items():
            was, now = {} if each.before is None else each.before.totals, each.figures.totals
            if each.restated or form != "table":
                rows += [(update.metric, day, name, was.get(name), now.get(name)) for name in now | was]
    if not rows and form == "table":
        return
    if of_gmv:
        show(("date", "was", "gmv"), ((day, was, now) for _, day, _, was, now in rows), form)
    else:
        show(_COLUMNS, rows, form)
