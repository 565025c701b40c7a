"""Stage 1: is the table there, with as many rows as the source's and with its key?"""

from typing import TYPE_CHECKING

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.wording import counted
from platform_assets.migration.checks.rule import CheckOutput, percent, rule
from platform_assets.migration.findings import Finding

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison

FAMILY = "table_profiling"


@rule(FAMILY, needs="nothing")
def has_a_source(table: "Comparison") -> CheckOutput:
    """A table of the source pairs with this one."""
    message = "No table of the source pairs with it, so it was not compared."
    yield Finding(
        severity="MEDIUM",
        message=message,
        advice="Give it a source_table in place of target_only, or take it out of the config.",
    )


@rule(FAMILY, needs="nothing")
def table_present(table: "Comparison") -> CheckOutput:
    """The target has the table."""
    name = table.table.source_table or table.table.name
    merges = [
        each
        for each in table.config.table_transformations
        if name in each.source_tables and each.target_table != table.table.name
    ]
    if not table.snapshot.target and merges:
        if table.table.business_rules or table.table.sla_freshness_hours is not None:
            raise CouldNotRun(f"it is merged away, so move its rules and its SLA to {merges[0].target_table}")
        yield f"It is not in the target. Its rows are checked as part of {merges[0].target_table}."
    elif not table.snapshot.target:
        where = f" in schema {table.table.schema_name}" if table.table.schema_name else ""
        yield Finding(
            severity="HIGH",
            message=f"The target has no table {table.table.name}{where}, so none of its rows was compared.",
            advice="Create and load it. If it has another name or schema there, correct the config.",
        )
    elif not table.pairing.pairs:
        yield Finding(
            severity="HIGH",
            message="The two tables have no column in common, so none of their rows was compared.",
            advice="Check that these are the right tables, and pair their columns in column_map.",
        )


@rule(FAMILY)
def row_count(table: "Comparison") -> CheckOutput:
    """Both sides have as many rows, within row_count_tolerance_pct."""
    source, target = table.snapshot.rows["source"], table.snapshot.rows["target"]
    drift = percent(abs(target - source), source)
    allowed = max(table.limits.row_count_tolerance_pct, table.rows_tolerated)
    sizes = f"The source has {counted(source, 'row')} and the target {target:,}"
    if table.table.where and not source and not target:
        message = "Its `where` leaves no row on either side, so none was compared."
        yield Finding(severity="MEDIUM", message=message, advice="Check that the condition is the one you mean.")
    elif drift > allowed:
        yield Finding(
            severity=table.difference_severity,
            count=abs(target - source),
            message=f"{sizes}: {abs(target - source):,} {'fewer' if target < source else 'more'}.",
            advice="Load or remove the rows that reconciliation lists. If the run stopped before that, force it past the gates.",
        )
    elif drift:
        yield f"{sizes}, which a tolerance of {allowed}% allows."


@rule(FAMILY, needs="columns")
def key_present(table: "Comparison") -> CheckOutput:
    """The target has the key's columns, and declares them unique if the source does."""
    source, target, key = table.snapshot.source, table.snapshot.target, table.pairing.key
    assert target
    if not table.table.pk:
        yield "The config names no pk, so whole rows are compared, and counted copy for copy."
    elif not key:
        absent = [name for name in table.table.pk if not target.find(name)]
        yield Finding(
            severity="HIGH",
            column=absent[0],
            message=f"The target lacks the key's {', '.join(absent)}, so whole rows are compared instead.",
            advice="Add the column, or correct pk.",
        )
    elif (
        target.unique_keys is not None
        and not target.is_unique([pair.name for pair in key])
        and source.is_unique([pair.source.name for pair in key])
    ):
        yield Finding(
            severity="LOW",
            message=f"The target has no primary or unique key on {', '.join(pair.name for pair in key)}. The source has.",
            advice="Add one, or nothing keeps a row from being written twice.",
        )


@rule(FAMILY)
def key_unique(table: "Comparison") -> CheckOutput:
    """No key is in the target twice, or NULL. Where the source has the same flaw, that only warns."""
    key = table.pairing.key
    if not key or (table.snapshot.hashes_agree and table.snapshot.target_enforces_key):
        return
    slots = ", ".join(pair.slot for pair in key)
    is_null = " or ".join(f"{pair.slot} is null" for pair in key)
    assert table.snapshot.target
    # If the target enforces the key, only NULLs can violate it.
    where = f"where {is_null}" if table.snapshot.target.is_unique([pair.name for pair in key]) else ""
    source, target = table.whole("source", *key), table.whole("target", *key)
    violations = f"select {slots}, count(*) as n from {target} {where} group by all having n > 1 or {is_null}"
    if not table.query(f"{violations} limit 1"):
        return
    same = " and ".join(f"s.{pair.slot} is not distinct from t.{pair.slot}" for pair in key)
    table.query(
        f"""create or replace table violating_keys as
        select {table.key_of("t.")} as key, count(s.present) as in_source, t.n as in_target
        from ({violations}) t left join (select {slots}, 1 as present from {source}) s on {same}
        group by {", ".join(f"t.{pair.slot}" for pair in key)}, t.n"""
    )
    for is_new, rows in (
        (True, "violating_keys where in_target > in_source"),
        (False, "violating_keys where in_target <= in_source"),
    ):
        ((count, digest),) = table.query(
            f"select count(*), sum(md5_number_lower(key || ' ' || in_target))::varchar from {rows}"
        )
        if count:
            yield Finding(
                severity="HIGH" if is_new else "MEDIUM",
                count=count,
                digest=digest,
                samples=table.samples(f"from {rows} order by key"),
                message=f"The target has {counted(count, 'repeated or NULL key')}"
                + ("." if is_new else ", as the source has."),
                advice="Remove the surplus rows, and add a primary key."
                if is_new
                else "Check that pk names the whole key.",
            )
