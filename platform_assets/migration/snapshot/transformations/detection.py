"""Proposes, from a sample, how the target's unpaired columns were made. The run then proves each on every row."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, DecimalException
from functools import partial
from itertools import combinations, permutations

import polars as pl

from platform_assets.core.queries import identifier
from platform_assets.migration.config.transformations import AutoDetection, ColumnTransformation
from platform_assets.migration.connectors import normalization
from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.connectors.metadata import NUMBERS, TEXTS, ColumnMetadata, TableMetadata
from platform_assets.migration.snapshot.canonical import ColumnReading, normalize
from platform_assets.migration.snapshot.pairing import Pairing

SEPARATORS = (" ", ", ", "", "-", "_", "/", ",", " - ", ".", "|")
MAX_PARTS = 4

Values = Mapping[ColumnMetadata, list[str | None]]  # Row by row, in the same order on both sides.


@dataclass(frozen=True)
class Proposal:
    transformation: ColumnTransformation
    confidence: float


def propose(
    connectors: Mapping[str, Connector],
    source: TableMetadata,
    target: TableMetadata,
    pairing: Pairing,
    settings: AutoDetection,
) -> list[Proposal]:
    """A column that has a partner is never proposed for: a wrong unit there is an error, until someone declares it."""
    if not pairing.key or not pairing.unexpected:
        return []
    old = _sample(connectors["source"], source, pairing.readings("source", pairing.key), list(source.columns), settings)
    new = _sample(connectors["target"], target, pairing.readings("target", pairing.key), pairing.unexpected, settings)
    keys = [key for key in old if key in new]
    olds = {column: [old[key][at] for key in keys] for at, column in enumerate(source.columns)}
    news = {column: [new[key][at] for key in keys] for at, column in enumerate(pairing.unexpected)}
    found = [
        each
        for each in _candidates(olds, news, pairing.missing, target.name)
        if each.confidence >= settings.confidence_threshold
    ]
    chosen: list[Proposal] = []
    for each in sorted(found, key=lambda each: -each.confidence):  # Among equals, the simplest stays first.
        if not any(_overlap(each.transformation, other.transformation) for other in chosen):
            chosen.append(each)
    return chosen


def _overlap(one: ColumnTransformation, other: ColumnTransformation) -> bool:
    renamed_twice = one.type == other.type == "rename" and one.source_columns == other.source_columns
    return renamed_twice or bool(set(one.target_columns) & set(other.target_columns))


def _sample(
    connector: Connector,
    table: TableMetadata,
    key: list[ColumnReading],
    columns: list[ColumnMetadata],
    settings: AutoDetection,
) -> dict[tuple[str, ...], tuple[str | None, ...]]:
    readings = [*key, *map(ColumnReading.unpaired, columns)]
    batches = connector.first_rows(table, readings, [each.column for each in key], settings.sample_size)
    frames = (
        pl.DataFrame({str(at): normalize(*each) for at, each in enumerate(zip(b, readings, strict=True))})
        for b in batches
    )
    return {row[: len(key)]: row[len(key) :] for frame in frames for row in frame.rows()}


def _candidates(olds: Values, news: Values, dropped: list[ColumnMetadata], table: str) -> Iterator[Proposal]:
    def proposal(
        type_: str,
        sources: list[ColumnMetadata],
        targets: list[ColumnMetadata],
        expected: list[str | None],
        actual: list[str | None],
        **more: object,
    ) -> Proposal:
        # A row of NULLs or zeros fits anything. One more row is assumed not to fit, so a small sample earns less.
        informative = [
            one == other
            for one, other in zip(expected, actual, strict=True)
            if one not in (None, "", "0") or one != other
        ]
        given = {
            "source_columns": [each.name for each in sources],
            "target_columns": [each.name for each in targets],
            **more,
        }
        id_ = f"{table}_{'_'.join(each.name for each in targets)}"
        return Proposal(
            ColumnTransformation.model_validate({"id": id_, "type": type_, "table": table, **given}),
            sum(informative) / (len(informative) + 1),
        )

    numbers = [column for column in olds if column.kind in NUMBERS]
    for new, actual in news.items():
        for old in dropped:
            yield proposal("rename", [old], [new], olds[old], actual)
        if new.kind in TEXTS:
            for parts, separator in _joinings(actual, olds):
                yield proposal("merge", parts, [new], _joined(olds, parts, separator), actual, separator=separator)
        elif new.kind in NUMBERS:
            for old in (each for each in dropped if each in numbers):
                factor = _factor(olds[old], actual)
                if factor:
                    expected = _compute(partial(Decimal.__mul__, factor), olds[old])
                    yield proposal("unit_conversion", [old], [new], expected, actual, factor=factor)
            for sign, operation in (("*", Decimal.__mul__), ("+", Decimal.__add__), ("-", Decimal.__sub__)):
                for one, other in (permutations if sign == "-" else combinations)(numbers[:30], 2):
                    sql = f"{identifier(one.name)} {sign} {identifier(other.name)}"
                    expected = _compute(operation, olds[one], olds[other])
                    yield proposal(
                        "computed", [one, other], [new], expected, actual, sql_expression=sql, dialect="duckdb"
                    )
    for old in (each for each in dropped if each.kind in TEXTS):
        for parts, separator in _joinings(olds[old], news):
            yield proposal("split", [old], parts, _joined(news, parts, separator), olds[old], separator=separator)


def _joinings(wholes: list[str | None], values: Values) -> Iterator[tuple[list[ColumnMetadata], str]]:
    """Orders of the columns whose values are nearly always found inside the whole."""

    def inside(column: ColumnMetadata) -> float:
        found = [part in (whole or "") for part, whole in zip(values[column], wholes, strict=True) if part]
        return sum(found) / len(found) if found else 0

    candidates = [column for column in values if inside(column) >= 0.5]
    likely = sorted(candidates, key=lambda each: -inside(each))[: MAX_PARTS + 1]
    for size in range(2, MAX_PARTS + 1):
        for parts in permutations(likely, size):
            yield from ((list(parts), separator) for separator in SEPARATORS)


def _joined(values: Values, parts: list[ColumnMetadata], separator: str) -> list[str | None]:
    return [separator.join(filter(None, row)) or None for row in zip(*(values[part] for part in parts), strict=True)]


def _factor(olds: list[str | None], news: list[str | None]) -> Decimal | None:
    ratios = Counter(each for each in _compute(Decimal.__truediv__, news, olds) if each not in (None, "0", "1"))
    factor = Decimal(str(ratios.most_common(1)[0][0])) if ratios else None
    return factor if factor and factor.is_finite() and len(factor.as_tuple().digits) <= 12 else None


def _compute(operation: Callable[..., Decimal], *columns: list[str | None]) -> list[str | None]:
    def one(row: tuple[str | None, ...]) -> str | None:
        with suppress(DecimalException):
            return normalization.number(operation(*(Decimal(each) for each in row if each))) if all(row) else None
        return None

    return list(map(one, zip(*columns, strict=True)))
