"""Stage 3: every row, and every cell. Nothing is sampled."""

from datetime import timedelta
from typing import TYPE_CHECKING

from platform_assets.core.wording import counted
from platform_assets.migration.checks.freshness import latest
from platform_assets.migration.checks.rule import CheckOutput, rule
from platform_assets.migration.findings import Finding, Severity

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison

FAMILY = "reconciliation"
_ORDER = "order by try_cast(key as hugeint), key"


def _rows(
    table: "Comparison", kind: str, severity: Severity, template: str, advice: str, columns: str = "key"
) -> CheckOutput:
    if (kind, None) not in table.counts:
        return
    count, digest = table.counts[kind, None]
    samples = table.samples(f"select {columns} from differences where kind = ? {_ORDER}", kind)
    message = template.format(rows=counted(count, "row"), keys=counted(count, "key"))
    if kind != "duplicate" and table.is_within(table.rows_tolerated, "missing", "extra"):
        severity = "LOW"
        message += f" That is within the table_merge's tolerance_pct of {table.rows_tolerated}."
    yield Finding(severity=severity, count=count, digest=digest, samples=samples, message=message, advice=advice)


@rule(FAMILY)
def missing_rows(table: "Comparison") -> CheckOutput:
    """Every row of the source is in the target."""
    return _rows(
        table,
        "missing",
        table.difference_severity,
        "The target lacks {rows} of the source.",
        "Copy the missing rows again.",
    )


@rule(FAMILY)
def extra_rows(table: "Comparison") -> CheckOutput:
    """The target has no row that the source lacks."""
    advice = "Remove the extra rows, unless they were written there on purpose. Deletes in the source may not have been carried over."
    return _rows(table, "extra", table.difference_severity, "The target has {rows} that the source lacks.", advice)


@rule(FAMILY)
def duplicate_rows(table: "Comparison") -> CheckOutput:
    """No key is in the target more often than in the source."""
    template, advice = (
        "The target has {keys} more often than the source.",
        "Remove the copies. A load may have run twice.",
    )
    return _rows(
        table, "duplicate", "HIGH", template, advice, "key, source_value as in_source, target_value as in_target"
    )


@rule(FAMILY)
def cell_values(table: "Comparison") -> CheckOutput:
    """Each cell means exactly what the source's does."""
    for (kind, column), (count, digest) in table.counts.items():
        if kind == "changed":
            cells = f'select key, source_value, target_value from differences where "column" = ? {_ORDER}'
            transformation = next(pair.transformation for pair in table.pairing.pairs if pair.name == column)
            tolerated = (
                transformation
                and transformation.type != "unit_conversion"
                and table.is_within(transformation.tolerance_pct, "changed", column=column)
            )
            within = (
                f" That is within its tolerance_pct of {transformation.tolerance_pct}."
                if transformation and tolerated
                else ""
            )
            expected = f"what the transformation {transformation.id} gives" if transformation else "the source"
            yield Finding(
                severity="LOW" if tolerated else table.difference_severity,
                column=column,
                count=count,
                digest=digest,
                samples=table.samples(cells, column),
                message=f"It differs from {expected} in {counted(count, 'row')}.{within}",
                advice="Correct how the columns that differ are copied, and copy those rows again.",
            )
    yield from _transformations(table)
    algorithm, equal = table.limits.hash_algorithm, table.snapshot.equal_buckets
    differing, buckets = table.buckets
    if equal is not None:
        yield f"The databases hashed their own rows ({algorithm}), and {counted(equal, 'bucket')} agreed."
    if differing or equal is None:
        yield f"The hashes ({algorithm}) of {differing:,} of {counted(buckets, 'bucket')} differed. Those were compared by value."


def _transformations(table: "Comparison") -> CheckOutput:
    for pair in table.pairing.pairs:
        transformation = pair.transformation
        if transformation and ("changed", pair.name) not in table.counts:
            near = table.tolerated.get(pair.name)
            close = (
                f" In {counted(near, 'row')} it is only within its tolerance_pct of {transformation.tolerance_pct}."
                if near
                else ""
            )
            yield f"The transformation {transformation.id} gives {pair.name} in every row that both sides have.{close}"
    for each in table.snapshot.proposals:
        transformation = each.transformation
        names = {pair.name for pair in table.pairing.pairs if pair.transformation == transformation}
        proved = not any(("changed", name) in table.counts for name in names)
        yield Finding(
            severity="LOW",
            column=transformation.target_columns[0],
            message=f"It looks like a {transformation.type} of {', '.join(transformation.source_columns)} (confidence {each.confidence:.2f}), "
            + ("and that holds on every row." if proved else "but that does not hold on every row."),
            advice=f"If it is meant, add it to column_transformations: {transformation.model_dump_json(exclude_defaults=True)}",
        )


@rule(FAMILY)
def cdc_lag(table: "Comparison") -> CheckOutput:
    """The target's latest row is within cdc_lag_max_minutes of the source's."""
    column = table.pairing.timestamp
    if not column:
        yield "No column tells when a row was written, so lag is not measured. timestamp_column can name one."
        return
    source, target = latest(table, column)
    if source and target and source - target > timedelta(minutes=float(table.limits.cdc_lag_max_minutes)):
        yield Finding(
            severity="MEDIUM",
            column=column.name,
            message=f"The target is {source - target} behind: its latest is {target}, and the source's {source}.",
            advice="Check that replication is running, and let it catch up.",
        )
