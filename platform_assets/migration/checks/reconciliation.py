"""Stage 3: every row, and every cell. Nothing is sampled."""

from datetime import timedelta
from typing import TYPE_CHECKING

from platform_assets.core.wording import counted
from platform_assets.migration.checks.freshness import latest, oldest_waiting
from platform_assets.migration.checks.rule import CheckOutput, rule
from platform_assets.migration.findings import Finding, Severity

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison

FAMILY = "reconciliation"
_ORDER = "order by try_cast(key as hugeint), key"
_LOSS = "Lag does not explain that, so it is loss."
_LOSS_ADVICE = "If replication is further behind than lag_recheck_seconds, raise that, or try --recheck later."
_LAG = "That is lag: the change is still in flight."
_LAG_ADVICE = "Let replication catch up, and confirm it with --recheck. The repair leaves these rows alone."


def _rows(table: "Comparison", kind: str, template: str, advice: str, columns: str = "key") -> CheckOutput:
    if (kind, None) in table.counts:
        count, digest = table.counts[kind, None]
        samples = table.samples(f"select {columns} from differences where kind = ? {_ORDER}", kind)
        message = template.format(rows=counted(count, "row"), keys=counted(count, "key"))
        severity: Severity = "HIGH"
        if kind != "duplicate" and table.is_within(table.rows_tolerated, "missing", "extra"):
            severity = "LOW"
            message += f" That is within the table_merge's tolerance_pct of {table.rows_tolerated}."
        elif kind != "duplicate" and table.is_live:
            message, advice = f"{message} {_LOSS}", f"{advice} {_LOSS_ADVICE}"
        yield Finding(severity=severity, count=count, digest=digest, samples=samples, message=message, advice=advice)
    if (kind, None) in table.lagging:
        count, digest = table.lagging[kind, None]
        samples = table.samples(f"select key, lag from in_flight where kind = ? {_ORDER}", kind)
        message = f"{template.format(rows=counted(count, 'row'))} {_LAG}"
        yield Finding(
            severity="MEDIUM", count=count, digest=digest, samples=samples, message=message, advice=_LAG_ADVICE
        )


@rule(FAMILY)
def missing_rows(table: "Comparison") -> CheckOutput:
    """Every row of the source is in the target."""
    return _rows(table, "missing", "The target lacks {rows} of the source.", "Copy the missing rows again.")


@rule(FAMILY)
def extra_rows(table: "Comparison") -> CheckOutput:
    """The target has no row that the source lacks."""
    advice = "Remove the extra rows, unless they were written there on purpose. Deletes in the source may not have been carried over."
    return _rows(table, "extra", "The target has {rows} that the source lacks.", advice)


@rule(FAMILY)
def duplicate_rows(table: "Comparison") -> CheckOutput:
    """No key is in the target more often than in the source."""
    template, advice = (
        "The target has {keys} more often than the source.",
        "Remove the copies. A load may have run twice.",
    )
    return _rows(table, "duplicate", template, advice, "key, source_value as in_source, target_value as in_target")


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
            is_loss = table.is_live and not tolerated
            advice = "Correct how the columns that differ are copied, and copy those rows again."
            expected = f"what the transformation {transformation.id} gives" if transformation else "the source"
            yield Finding(
                severity="LOW" if tolerated else "HIGH",
                column=column,
                count=count,
                digest=digest,
                samples=table.samples(cells, column),
                message=f"It differs from {expected} in {counted(count, 'row')}.{f' {_LOSS}' if is_loss else within}",
                advice=f"{advice} {_LOSS_ADVICE}" if is_loss else advice,
            )
    for (kind, column), (count, digest) in table.lagging.items():
        if kind == "changed":
            cells = f'select key, source_value, target_value, lag from in_flight where "column" = ? {_ORDER}'
            yield Finding(
                severity="MEDIUM",
                column=column,
                count=count,
                digest=digest,
                samples=table.samples(cells, column),
                message=f"It differs from the source in {counted(count, 'row')}. {_LAG}",
                advice=_LAG_ADVICE,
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
        if transformation and ("changed", pair.name) not in table.counts | table.lagging:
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
    """The target is within cdc_lag_max_minutes of the source, not counting time in which the table was idle."""
    column, allowed = table.pairing.timestamp, table.limits.cdc_lag_max_minutes
    if not column:
        yield "No column tells when a row was written, so lag is not measured. timestamp_column can name one."
        return
    if table.snapshot.limits.keys:
        yield "A recheck reads too few rows to measure lag."
        return
    source, target = latest(table, column)
    if not source or not target or source <= target:
        return
    waiting, age = oldest_waiting(table, column, source, target)
    if min(age, source - target) > timedelta(minutes=float(allowed)):
        yield Finding(
            severity="MEDIUM",
            column=column.name,
            message=f"The target is over {allowed} minutes behind: it lacks the source's changes since {waiting}.",
            advice="Check that replication is running, and let it catch up.",
        )
    yield f"The oldest change that the target lacks had waited {age}."
