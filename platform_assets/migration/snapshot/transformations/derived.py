"""Columns that are computed from others as their rows are read, so that they can be compared like any other."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import duckdb
import polars as pl

from platform_assets.core.errors import ConfigError
from platform_assets.core.queries import identifier, literal
from platform_assets.migration.config.expressions import Expression
from platform_assets.migration.config.transformations import ColumnTransformation
from platform_assets.migration.connectors import arrow
from platform_assets.migration.connectors.duckdb import kind_of, text_of
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata
from platform_assets.migration.snapshot.canonical import ColumnReading, normalize
from platform_assets.migration.snapshot.transformations.evaluator import Evaluator
from platform_assets.migration.snapshot.types import zero_dates

Batches = Iterator[Sequence[pl.Series]]


@dataclass(frozen=True)
class Derived(ColumnMetadata):
    sql: str = ""  # For DuckDB, over the table `t` with the inputs as v0, v1 and so on.
    inputs: tuple[ColumnMetadata, ...] = ()
    names_zero_date: bool = False

    @property
    def slots(self) -> dict[str, ColumnMetadata]:
        return {f"v{at}": column for at, column in enumerate(self.inputs)}


def derive(name: str, text: str, dialect: str, table: TableMetadata, owner: str) -> Derived:
    expression = Expression(text, dialect, f"The transformation {owner}")
    if expression.reads_other_rows:
        raise ConfigError(f"The transformation {owner} may look at one row only. Correct its sql_expression.")
    names = expression.columns(table.name)
    absent = [each for each in names if not table.find(each)]
    if absent:
        raise ConfigError(f"The transformation {owner} uses {absent[0]}, which {table.name} does not have. Correct it.")
    inputs = tuple(filter(None, map(table.find, names))) or table.columns[:1]
    sql = expression.sql("duckdb", table.name, {each: f"v{at}" for at, each in enumerate(names)}, alias="t")
    untyped = Derived(name, "unknown", sql=sql, inputs=inputs)
    rewritten = zero_dates.replaced_in(sql, untyped.slots)
    sql = rewritten or sql
    try:
        no_rows = pl.DataFrame(schema=dict.fromkeys(untyped.slots, pl.String))
        type_ = str(Evaluator().query(no_rows, untyped.slots, "t", f"select {sql} from t").types[0])
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ConfigError(
            f"The transformation {owner} cannot be computed: {cause}. Correct its sql_expression."
        ) from None
    return Derived(name, kind_of(type_), type_, sql=sql, inputs=inputs, names_zero_date=bool(rewritten))


def columns_of(
    given: ColumnTransformation, source: TableMetadata, target: TableMetadata, dialect: str
) -> list[tuple[ColumnMetadata, ColumnMetadata]]:
    """The source's and the target's side of each comparison that it asks for. One whose target column is missing is left out."""
    absent = [name for name in given.source_columns if not source.find(name)]
    if absent:
        raise ConfigError(
            f"The transformation {given.id} names {absent[0]}, which the source's {source.name} does not have."
        )
    olds = [source.find(name) for name in given.source_columns]
    news = [target.find(name) for name in given.target_columns]
    if given.sql_expression:
        texts, dialect = given.sql_expression, given.dialect or dialect
    else:
        texts, dialect = _default_expressions(given), "duckdb"
    is_split_with_one_expression = given.type == "split" and len(texts) == 1
    if is_split_with_one_expression and not (given.sql_expression and _uses_only(texts[0], dialect, source, given.id)):
        if not (olds[0] and all(news)):
            return []
        # The parts, joined again, must be the whole. That also shows a part that was dropped.
        return [(olds[0], derive("+".join(each.name for each in news if each), texts[0], dialect, target, given.id))]
    if len(texts) != len(news):
        raise ConfigError(
            f"The transformation {given.id} needs one sql_expression for each target column, or one that joins them."
        )
    return [
        (derive(new.name, text, dialect, source, given.id), new) for text, new in zip(texts, news, strict=True) if new
    ]


def _uses_only(text: str, dialect: str, table: TableMetadata, owner: str) -> bool:
    return all(map(table.find, Expression(text, dialect, f"The transformation {owner}").columns(table.name)))


def _default_expressions(given: ColumnTransformation) -> tuple[str, ...]:
    if given.type == "unit_conversion":
        return tuple(f"{identifier(name)} * {given.factor:f}" for name in given.source_columns)
    parts = given.source_columns if given.type == "merge" else given.target_columns
    return (joined_by(given.separator, parts),)


def joined_by(separator: str, names: Sequence[str]) -> str:
    """Empty parts are left out, and with no part at all it is NULL."""
    parts = ", ".join(f"nullif(cast({identifier(name)} as text), '')" for name in names)
    return f"nullif(concat_ws({literal(separator)}, {parts}), '')"


def with_derived(read: Callable[[Sequence[ColumnReading]], Batches], readings: Sequence[ColumnReading]) -> Batches:
    """What `read` would give, if it knew the derived columns among these."""
    if not any(isinstance(each.column, Derived) for each in readings):
        yield from read(readings)
        return
    needed = [
        list(map(ColumnReading.unpaired, r.column.inputs)) if isinstance(r.column, Derived) else [r] for r in readings
    ]
    evaluator = Evaluator()
    for batch in read([each for group in needed for each in group]):
        given, columns = iter(batch), []
        for reading, group in zip(readings, needed, strict=True):
            column = reading.column
            if isinstance(column, Derived):
                rows = pl.DataFrame(
                    {slot: normalize(next(given), each) for slot, each in zip(column.slots, group, strict=True)}
                )
                columns.append(_computed(column, rows, evaluator))
            else:
                columns.append(next(given))
        yield columns


def _computed(column: Derived, rows: pl.DataFrame, evaluator: Evaluator) -> pl.Series:
    rows, invalid = zero_dates.set_aside(rows, column.slots, column.names_zero_date)
    found = evaluator.query(rows, column.slots, "t", f"select {text_of(column.sql, column.type)} from t")
    values = arrow.text_of(found.to_arrow_table().column(0).combine_chunks())
    if column.names_zero_date:
        values = zero_dates.restored(values, column.kind)
    # Nothing can be computed from a date that does not exist, so it is kept, and shows as a difference.
    return values.zip_with(invalid.is_null(), invalid)
