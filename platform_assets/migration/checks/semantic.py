"""Stage 4: the config's own business rules. As in a CHECK constraint, a row breaks one only if it is false, not NULL."""

import hashlib
from functools import partial
from typing import TYPE_CHECKING

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.wording import counted
from platform_assets.migration import entry_points
from platform_assets.migration.checks.rule import CheckOutput, Rule
from platform_assets.migration.config.expressions import Query, parse_rule
from platform_assets.migration.config.tables import BusinessRule, TableConfig
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.findings import Finding

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison
    from platform_assets.migration.snapshot.table_snapshot import Total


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
    if isinstance(violations, list):
        yield from _totals_agree(rule, violations, table)
        return
    # A filter that was applied as the rows arrived did not narrow the rule, and then the copy is whole.
    is_copied = table.table.where and table.snapshot.equal_buckets is None
    within = f"where parts in (select {table.parts_of()} from target)" if is_copied else ""
    already_broken = []  # Conditions under which a row broke the rule before the migration.
    parameters = []
    if violations.source:
        already_broken.append(f"parts in (select {table.parts_of()} from {table.scan(violations.source)})")
    if (
        violations.decided_by is not None
    ):  # The same values break it in the source too, whatever that engine makes of it.
        _ = table.counts  # This creates the view `found`.
        parameters.append([pair.name for pair in violations.decided_by])
        changed = """kind in ('extra', 'duplicate') or list_contains($1::varchar[], "column")"""
        already_broken.append(f"parts not in (select key_parts from found where {changed})")
    table.query(
        f"""create or replace table violations as
        select key, parts, {" or ".join(already_broken) or "false"} as is_old
        from (select {table.key_of()} as key, {table.parts_of()} as parts from {table.scan(violations.target)}) {within}""",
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


def _totals_agree(rule: BusinessRule, totals: list["Total"], table: "Comparison") -> CheckOutput:
    def shown(value: str | None) -> str:
        return "NULL" if value is None else str(table.sample(value=value)["value"])

    for total in totals:
        if total.source == total.target:
            yield f"{total.label} is {shown(total.source)} on both sides."
            continue
        may_be_lag = table.is_live and _reads_only_what_lags(rule, table)
        yield Finding(
            severity="MEDIUM" if may_be_lag else "HIGH",
            digest=hashlib.sha256(repr(total).encode()).hexdigest(),
            samples=[table.sample(result=total.label, source_value=total.source, target_value=total.target)],
            message=f"The business rule {rule.name} does not agree: {total.label} is {shown(total.source)} "
            f"in the source and {shown(total.target)} in the target.",
            advice="Rows are in flight, so run it again once replication has caught up."
            if may_be_lag
            else "Correct the rows that differ. If none does, round the result, as engines divide and add floats differently.",
        )


def _reads_only_what_lags(rule: BusinessRule, table: "Comparison") -> bool:
    """Whether all that a SELECT reads was compared, and differs only in rows that are in flight."""
    endpoint, target = table.config.target, table.snapshot.target
    query = parse_rule(rule.expression, connector_for(endpoint.type).dialect_for(endpoint), rule.name)
    assert target
    assert isinstance(query, Query)
    compared = {pair.name for pair in table.pairing.pairs}
    reads_others = len(query.tables) > 1 or query.tables[0][1] != table.table.name.lower()
    reads_uncompared = any(query.uses(each.name) for each in target.columns if each.name not in compared)
    return not reads_others and not reads_uncompared and bool(table.lagging) and not table.counts
