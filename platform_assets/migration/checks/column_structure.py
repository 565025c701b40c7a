"""Stage 2: is each column there, and of a type that can hold the source's values?"""

from typing import TYPE_CHECKING

from platform_assets.core.wording import listed
from platform_assets.migration.checks.rule import CheckOutput, rule
from platform_assets.migration.connectors.metadata import NUMBERS, TEMPORAL, TEXTS, ValueKind
from platform_assets.migration.findings import Finding

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison
    from platform_assets.migration.snapshot.pairing import Pair

FAMILY = "column_profiling"

# What a value of the source's kind can lose in the target's, now or in a later row.
_LOSSES: dict[tuple[ValueKind, ValueKind], str] = {
    **{(was, now): "digits" for was in ("integer", "decimal") for now in ("float", "real")},
    **{(was, "integer"): "its fraction" for was in ("decimal", "float", "real")},
    ("float", "real"): "digits",
    ("timestamp", "date"): "its time of day",
    ("text", "char"): "its trailing spaces",
}


@rule(FAMILY, needs="columns")
def columns_present(table: "Comparison") -> CheckOutput:
    """Each column of the source is in the target, under column_map and skip_columns, and the target has no other."""
    pairing = table.pairing
    hint = ""
    if pairing.unexpected:
        hint = f" The target's unpaired columns: {listed([column.name for column in pairing.unexpected])}."
    for column in pairing.missing:
        yield Finding(
            severity="HIGH",
            column=column.name,
            message=f"The source's column {column.name} ({column.type or column.kind}) is not in the target.",
            advice=f"Add and fill it. If it was renamed, say so in column_map; if dropped on purpose, in skip_columns.{hint}",
        )
    for name, id_ in pairing.missing_outputs:
        message = f"The transformation {id_} is to give {name}, which is not in the target."
        yield Finding(
            severity="HIGH", column=name, message=message, advice="Add and fill it, or correct target_columns."
        )
    for column in pairing.unexpected:
        yield Finding(
            severity="MEDIUM",
            column=column.name,
            message=f"The target's column {column.name} comes from no column of the source, so it was not compared.",
            advice="Pair it in column_map, or list it in skip_columns.",
        )
    if pairing.unknown:
        yield Finding(
            severity="LOW",
            message=f"The config names {listed(pairing.unknown)}, which the table does not have.",
            advice="Correct that in column_map or skip_columns.",
        )
    if table.table.skip_columns:
        yield f"Not compared, under skip_columns: {', '.join(table.table.skip_columns)}."


@rule(FAMILY, needs="columns")
def column_types(table: "Comparison") -> CheckOutput:
    """Each column's type in the target can hold what the source's does."""
    for pair in table.pairing.pairs:
        source, target = pair.source, pair.target
        types = f"{source.type or source.kind} in the source and {target.type or target.kind} in the target"
        if pair.transformation and not pair.transformation.is_plain_rename and pair.is_comparable:
            continue  # The type of an expression says little, and its values are checked.
        lost = _loss(pair, has_few_types=table.config.target.type == "sqlite")
        if "mixed" in (source.kind, target.kind):
            if source.kind != target.kind and pair.form != "json":
                how = "with their types" if pair.form == "tagged" else "by their spelling, whatever their type"
                message = f"It is {types}. Its values were compared {how}."
                yield Finding(severity="MEDIUM", column=pair.name, message=message, advice="Settle on one type.")
        elif not pair.is_comparable:
            advice = "Correct the type. If the change is meant, declare it in column_transformations."
            yield Finding(
                severity="HIGH", column=pair.name, message=f"It is {types}, which share no values.", advice=advice
            )
        elif lost:
            message = f"It is {types}, so a value can lose {lost}."
            yield Finding(
                severity="MEDIUM", column=pair.name, message=message, advice="Give it the source's kind of type."
            )
        if pair.form == "geometry":
            yield f"{pair.name} is {types}. Its shapes were compared, and not their SRID, which only one side has."
        if source.documents and source.documents.absent and not target.documents:
            absent, null = source.documents.absent, source.documents.null
            note = f"{source.name} is absent from {absent:,} documents, which is compared as NULL."
            if null:
                message = f"{note} It is null in {null:,} more, and the target cannot tell the two apart."
                yield Finding(
                    severity="LOW", column=pair.name, message=message, advice="Check that both mean the same."
                )
            else:
                yield note


def _loss(pair: "Pair", has_few_types: bool) -> str | None:
    if pair.form == "set":
        return None if pair.source.subtype == "set" else "its order"
    if pair.form == "bits":
        return (
            "its leading zeros"
            if pair.source.subtype == "bit string" and pair.source.sizes != pair.target.sizes
            else None
        )
    if pair.form == "interval" and pair.target.subtype == "interval":
        return None
    if pair.target.kind in TEXTS and pair.source.kind in NUMBERS | TEMPORAL | {"boolean", "time"}:
        return None if has_few_types else "its type"
    return _LOSSES.get((pair.source.kind, pair.target.kind))
