"""The check of triggers, and of MySQL's ON UPDATE, which other engines need a trigger for."""

from collections.abc import Callable

from platform_assets.migration.catalog.structure import Event, TableStructure, Trigger
from platform_assets.migration.checks.rule import CheckOutput
from platform_assets.migration.checks.structure import ddl
from platform_assets.migration.checks.structure.meaning.bodies import same_body, tokens
from platform_assets.migration.checks.structure.sides import Sides, structure_rule
from platform_assets.migration.connectors.metadata import folded
from platform_assets.migration.findings import NotCompared

# One trigger on several events may have become one for each, so they are matched event by event.
Firing = tuple[Trigger, Event]
# pgloader's name for the trigger that it makes of ON UPDATE.
_EMULATION = "on_update_current_timestamp"


def _firings(table: TableStructure) -> list[Firing]:
    by_name = {each.name: each for each in reversed(table.triggers)}  # Each partition repeats its table's.
    return [(by_name[name], event) for name in sorted(by_name) for event in sorted(by_name[name].events)]


def _mentions(trigger: Trigger, column: str) -> bool:
    return folded(column) in tokens(trigger.body or "", ())


@structure_rule()
def triggers(sides: Sides) -> CheckOutput:
    """Each enabled trigger of the source has one in the target that fires at the same time."""
    wanted, free = _firings(sides.source), _firings(sides.target)
    if sides.target.engine == "duckdb":
        yield "Not applicable: DuckDB has no triggers."
        return
    if not sides.are_alike:
        wanted = [each for each in wanted if each[1] != "truncate"]
    # These two cannot change a row before it is written, so they do that work afterwards.
    any_timing = not sides.are_alike and bool({sides.source.engine, sides.target.engine} & {"tsql", "sqlite"})
    matches: dict[Firing, Trigger] = {}

    def match(test: Callable[[Trigger, Trigger], bool]) -> None:
        for old, event in wanted:
            for new, other in free:
                is_timed = other == event and (any_timing or new.timing == old.timing)
                if (old, event) not in matches and is_timed and test(old, new):
                    matches[old, event] = new
                    free.remove((new, other))
                    break

    match(lambda old, new: folded(old.name) == folded(new.name))
    match(lambda old, new: sides.are_alike and _is_same(sides, old, new) is True)
    yield from _on_update(sides, free, list(matches.values()))
    match(lambda old, new: new.name != _EMULATION)
    refreshed = [old.name for old, new in sides.pairs() if new.on_update and not old.on_update]
    for old in dict.fromkeys(trigger for trigger, _ in wanted):
        lost = [event for trigger, event in wanted if trigger == old and (old, event) not in matches]
        partners = [new for (trigger, _), new in matches.items() if trigger == old]
        if lost == ["update"] and any(_mentions(old, name) for name in refreshed):
            yield NotCompared(f"the body of the trigger {old.name}, against the target's ON UPDATE")
        elif lost:
            message = (
                f"The target lacks the {old.kind} {old.name}, {old.timing} {' or '.join(lost)}, or has it disabled."
            )
            is_taken = any(each.name == old.name for each in sides.target.triggers)
            yield sides.finding(
                "MEDIUM", message, "Create or enable it.", ddl=None if is_taken else _creation(sides, old)
            )
        elif any(_is_same(sides, old, new) is False for new in partners):
            message = f"The {old.kind} {old.name} has another body or condition in the target."
            yield sides.finding("MEDIUM", message, "Compare the two definitions.")
        elif any(_is_same(sides, old, new) is None for new in partners):
            yield NotCompared(f"the body of the {old.kind} {old.name}")


def _is_same(sides: Sides, old: Trigger, new: Trigger) -> bool | None:
    if not sides.are_alike or old.body is None or new.body is None:
        return None
    bodies = [f"{each.condition or ''} {each.body}" for each in (old, new)]
    return same_body(bodies[0], bodies[1], (old.table.schema, new.table.schema), sides.table.config)


def _on_update(sides: Sides, free: list[Firing], matched: list[Trigger]) -> CheckOutput:
    """Takes out of `free` the triggers that stand for an ON UPDATE, so that they mask no lost trigger."""
    updating = [*(trigger for trigger, event in free if event == "update"), *matched]
    for old, new in sides.pairs():
        if not old.on_update or new.on_update:
            continue
        setting = [each for each in updating if "update" in each.events and _mentions(each, new.name)]
        if setting:
            chosen = next((each for each in setting if each.name == _EMULATION), setting[0])
            free[:] = [each for each in free if each != (chosen, "update")]
        else:
            message = f"{new.name} has ON UPDATE {old.on_update} in the source, and nothing sets it in the target."
            statement = ddl.alter_column(sides, old, new, "") if sides.target.engine == "mysql" else None
            yield sides.finding("MEDIUM", message, "Add ON UPDATE, or a trigger that sets it.", new.name, statement)


def _creation(sides: Sides, trigger: Trigger) -> str | None:
    """MySQL's needs a delimiter, and PostgreSQL's a function that may be missing too, so only SQLite's is offered."""
    is_unchanged = trigger.table == sides.target.name and all(old == new for old, new in sides.names.items())
    return trigger.definition if sides.are_alike and sides.target.engine == "sqlite" and is_unchanged else None
