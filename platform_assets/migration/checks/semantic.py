"""Stage 4: the config's own business rules. As in a CHECK constraint, a row breaks one only if it is false, not NULL."""

from functools import partial
from typing import TYPE_CHECKING

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.wording import counted
from platform_assets.migration import entry_points
from platform_assets.migration.checks.rule import CheckOutput, Rule
from platform_assets.migration.config.tables import BusinessRule, TableConfig
from platform_assets.migration.findings import Finding

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison


def rules_for(table: TableConfig) -> list[Rule]:
    return [
        Rule("semantic_validation", f"rule_{each.name}", each.description or "A business rule.", partial(_holds, each))
        for each in table.business_rules
    ]


def _holds(rule: BusinessRule, table: "Comparison") -> CheckOutput:
    if rule.plugin:
        yield from entry_points.load("rules", rule.plugin)(table, **rule.args)
        return
    violations = table.snapshot.violations[rule.name]
    if isinstance(violations, str):
        raise CouldNotRun(violations)
    already_broken = []  # Conditions under which a row broke the rule before the migration.
    parameters = []
    if violations.source:
        already_broken.append(f"parts in (select {table.parts_of()} from {table.scan(violations.source)})")
    if (
        violations.decided_by is not None
    ):  # The same values break it in the source too, whatever that engine makes of it.
        _ = table.counts  # This creates the view `differences`.
        parameters.append([pair.name for pair in violations.decided_by])
        changed = """kind in ('extra', 'duplicate') or list_contains($1::varchar[], "column")"""
        already_broken.append(f"parts not in (select key_parts from differences where {changed})")
    table.query(
        f"""create or replace table violations as
        select key, parts, {" or ".join(already_broken) or "false"} as is_old
        from (select {table.key_of()} as key, {table.parts_of()} as parts from {table.scan(violations.target)})""",
        *parameters,
    )
    tallies = "select is_old, count(*), sum(md5_number_lower(parts))::varchar from violations group by 1 order by 1"
    for is_old, count, digest in table.query(tallies):
        also = ", as in the source" if is_old else ""
        yield Finding(
            severity="MEDIUM" if is_old else "HIGH",
            count=count,
            digest=digest,
            samples=table.samples(
                "select key from violations where is_old = ? order by try_cast(key as hugeint), key", is_old
            ),
            message=f"The business rule {rule.name} is broken in {counted(count, 'row')}{also}: {rule.expression}",
            advice="The move did not cause this. Correct the data when you can."
            if is_old
            else "Correct those rows in the target.",
        )
