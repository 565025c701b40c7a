"""What a run checked and what it did not: whole for the report, and in brief for the verdict."""

from collections.abc import Iterator
from dataclasses import dataclass

from platform_assets.core.wording import counted, listed
from platform_assets.migration.catalog import declares_structure
from platform_assets.migration.config.families import FAMILIES, STAGES
from platform_assets.migration.findings import DATABASE, Scope
from platform_assets.migration.run.record import Run

# In the verdict: the items of each category, and the characters of each item.
_ITEMS, _CHARACTERS = 3, 160


@dataclass(frozen=True)
class Gap:
    """One category of what was not checked. `{}` in the template stands for one item, or a list of them."""

    items: list[str]
    template: str = "{}"

    @property
    def in_brief(self) -> str:
        shortened = [each if len(each) <= _CHARACTERS else f"{each[:_CHARACTERS]}..." for each in self.items]
        return self.template.format(listed(shortened, _ITEMS))


def in_full(run: Run) -> dict[str, list[str]]:
    return {
        "checked": checked(run),
        "not_checked": [gap.template.format(item) for gap in _gaps(run) for item in gap.items],
    }


def in_brief(run: Run) -> dict[str, str]:
    return {
        "checked": "; ".join(checked(run)) or "nothing",
        "not_checked": "; ".join(gap.in_brief for gap in _gaps(run) if gap.items),
    }


def checked(run: Run) -> list[str]:
    reconciled, scope = _reconciled(run), _database_scope(run)
    found = []
    if reconciled:
        tables = counted(len(reconciled), "table")
        if scope:
            total = {name for names in scope.sources.values() for name in names} | {*scope.left_out}
            tables = f"{len(_compared_sources(run, scope)):,} of the source's {counted(len(total), 'table')}"
        rows = counted(sum(run.tables[name].source_rows or 0 for name in reconciled), "row")
        found.append(f"the earlier differences in {tables}" if run.request.recheck else f"{rows} in {tables}")
    if _has_run(run, "structure") and not _without_structure(run):
        found.append("structure")
    if not reconciled:
        found += [name for name in FAMILIES if name not in ("reconciliation", "structure") and _has_run(run, name)]
    return found


def unused_waivers(run: Run) -> list[str]:
    """Only a run in which every check ran on every table can tell."""
    if not run.plan.whole_database or run.errors or run.state != "finished" or run.request.recheck:
        return []
    used = {name for result in run.results for name, is_used in result.waivers.items() if is_used}
    return list(dict.fromkeys(name for result in run.results for name in result.waivers if name not in used))


def _gaps(run: Run) -> Iterator[Gap]:
    """Lost coverage of rows comes first, since a short page may cut the end."""
    scope, plan = _database_scope(run), run.plan
    if run.request.recheck:
        yield Gap([run.request.recheck], "any row that did not differ in the run {}")
        yield Gap(_unreconciled(run, scope), "the rows of {}")
        yield Gap(["structure, and every other family of checks"])
        return
    left_out = scope.left_out if scope else []
    yield Gap(left_out, "{} (not in the config)")
    yield Gap([name for name in plan.left_out if name not in left_out], "{} (left out of this run)")
    yield Gap(_not_compared(run, "table_profiling"))
    yield Gap(_unreconciled(run, scope), "the rows of {}")
    yield Gap([f"{name} ({where})" for name, where in plan.filters.items()], "rows outside the filter on {}")
    skipped = [f"{each.table}.{name}" for each in run.results if each.scope for name in each.scope.skipped_columns]
    yield Gap(skipped, "{} (in skip_columns)")
    in_flight = [f"{name} ({table.in_flight:,})" for name, table in run.tables.items() if table.in_flight]
    yield Gap(in_flight, "changes still in flight to {}")
    yield Gap(plan.switched_off, "{} (switched off in the config)")
    yield Gap(_behind_a_gate(run), "{} (behind a gate)")
    yield Gap([f"{each.rule} on {each.table}" for each in run.errors], "{} (could not run)")
    if "structure" not in (*plan.switched_off, *plan.left_out, *_behind_a_gate(run)):
        if _without_structure(run):
            yield Gap(_without_structure(run), "structure (none is read from {})")
        elif not _has_run(run, "structure"):  # As in a run of an earlier release.
            yield Gap(["structure"])
    if not scope:
        yield Gap(["whether the source has other tables"])
    for family in FAMILIES[1:]:
        if family != "structure" or not _without_structure(run):
            yield Gap(_not_compared(run, family))


def _database_scope(run: Run) -> Scope | None:
    return next((each.scope for each in run.results if each.table == DATABASE and each.scope), None)


def _reconciled(run: Run) -> list[str]:
    return [name for name, table in run.tables.items() if table.differences is not None]


def _compared_sources(run: Run, scope: Scope) -> set[str]:
    return {source for name in _reconciled(run) for source in scope.sources.get(name, ())}


def _unreconciled(run: Run, scope: Scope | None) -> list[str]:
    """The rows of a table that was merged away are compared as part of another."""
    if not scope:
        return run.unreconciled
    compared = _compared_sources(run, scope)
    return [name for name in run.unreconciled if not (scope.sources.get(name) and {*scope.sources[name]} <= compared)]


def _has_run(run: Run, family: str) -> bool:
    return family in run.plan.families and any(each.family == family and not each.error for each in run.results)


def _behind_a_gate(run: Run) -> list[str]:
    closed = next((gate.stage for gate in run.gates if gate.decision == "blocked"), len(STAGES))
    later = [family for stage in STAGES[closed:] for family in stage]
    return [family for family in later if family in run.plan.families and not _has_run(run, family)]


def _without_structure(run: Run) -> list[str]:
    """The types of the two sides, among those whose structure is not read."""
    types = dict.fromkeys(label.partition(" ")[0].lower() for label in (run.source, run.target))
    return [each for each in types if not declares_structure(each)]


def _not_compared(run: Run, family: str) -> list[str]:
    """What many tables have in common is named once."""
    tables: dict[str, list[str]] = {}
    for result in run.results:
        for what in result.not_compared if result.family == family else ():
            tables.setdefault(what, []).append(result.table)
    return [
        what if DATABASE in names else f"{what} ({', '.join(dict.fromkeys(names))})" for what, names in tables.items()
    ]
