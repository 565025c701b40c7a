"""The interface through which migration checks read a database. It is public, so other packages implement it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar, Self

import polars as pl

from platform_assets.core.errors import ConfigError, CouldNotRun, MissingExtra
from platform_assets.core.queries import identifier
from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.config.expressions import Expression
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata
from platform_assets.migration.snapshot.canonical import ColumnReading, normalize
from platform_assets.migration.snapshot.transformations.evaluator import Evaluator

# A batch ends at whichever limit it reaches first, if the driver lets us measure both.
BATCH_ROWS, BATCH_BYTES = 20_000, 2**21


class Connector(ABC):
    """One connection, which sees one snapshot from its first read to its last."""

    dialect: str = "duckdb"  # sqlglot's name for the dialect of a config's expressions.
    extra: ClassVar[str] = ""  # The extra that installs its driver.
    has_schemas: bool = False

    def __init__(self, endpoint: Endpoint) -> None:
        """A subclass opens its connection here."""
        self.endpoint = endpoint

    @classmethod
    def dialect_for(cls, endpoint: Endpoint) -> str:
        """The `dialect` that a connection to this endpoint will have."""
        return cls.dialect

    @classmethod
    @contextmanager
    def opened(cls, endpoint: Endpoint, side: str) -> Iterator[Self]:
        try:
            connector = cls(endpoint)
        except ImportError:
            raise MissingExtra(f"The {side}, {endpoint.type},", cls.extra) from None
        except CouldNotRun:
            raise
        except Exception as error:
            raise CouldNotRun(
                f"The {side}, {endpoint.label}, cannot be opened: {cause_of(error, endpoint)}. "
                f"Check that it is up, and `{side}` in the config."
            ) from None
        try:
            yield connector
        finally:
            with suppress(Exception):  # A connection that has broken may not close either.
                connector.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def tables(self, schema: str | None) -> list[str]:
        """The names of the tables in a schema, or in the default one."""

    @abstractmethod
    def describe(self, name: str, schema: str | None) -> TableMetadata:
        """The table's columns and unique keys. `name` is one that `tables` or `views` returned."""

    @abstractmethod
    def batches(self, table: TableMetadata, readings: Sequence[ColumnReading]) -> Iterator[Sequence[pl.Series]]:
        """Every row, as a text series for each reading. Bytes are `\\x` and hex, and anything nested is JSON."""

    def views(self, schema: str | None) -> list[str]:
        """The names of the views. A view is compared only if the config names it."""
        return []

    def locate(self, name: str, schema: str | None) -> tuple[str, str | None] | None:
        """Finds the name and schema to pass to `describe`. Letter case matters only where two tables differ in nothing else."""
        schema = (schema or self.endpoint.schema_name) if self.has_schemas else None
        names = self.tables(schema) + self.views(schema)
        found = [name] if name in names else [each for each in names if each.casefold() == name.casefold()]
        return (found[0], schema) if len(found) == 1 else None

    def first_rows(
        self, table: TableMetadata, readings: Sequence[ColumnReading], order: Sequence[ColumnMetadata], limit: int
    ) -> Iterator[Sequence[pl.Series]]:
        """Up to `limit` rows, in that order if the engine can sort."""
        for batch in self.batches(table, readings):
            yield [values.head(limit) for values in batch]
            limit -= len(batch[0])
            if limit <= 0:
                return

    def breaking(
        self,
        table: TableMetadata,
        keys: Sequence[ColumnReading],
        rule: Expression,
        alias: str,
        inputs: Mapping[str, ColumnMetadata],
    ) -> Iterator[Sequence[pl.Series]]:
        """The keys of the rows for which a rule is false. `inputs` has the column for each name in the rule."""
        if rule.reads_other_rows:
            raise CouldNotRun(f"on {self.endpoint.type}, a rule can look at one row only")
        named = {f"v{at}": column for at, column in enumerate(inputs.values())}
        wanted = [ColumnReading.unpaired(column) for column in named.values()]
        test = rule.sql("duckdb", alias, dict(zip(inputs, named, strict=True)))
        names, evaluator = [f"k{at}" for at in range(len(keys))], Evaluator()
        for batch in self.batches(table, [*keys, *wanted]):
            values = [*batch[: len(keys)], *map(normalize, batch[len(keys) :], wanted)]
            rows = pl.DataFrame(dict(zip([*names, *named], values, strict=True)))
            query = f"select {', '.join(names)} from {identifier(alias)} where not {test}"
            yield evaluator.query(rows, named, alias, query).pl().get_columns()


def cause_of(error: BaseException, *endpoints: Endpoint) -> str:
    """The first line of the error, without passwords. Later lines are left out because they may quote rows."""
    message = " ".join(map(str, error.args)) if len(error.args) > 1 else str(error)
    for endpoint in endpoints:
        message = endpoint.scrubbed(message)
    first, *rest = [line.strip() for line in message.strip().split("\n")]
    if first.endswith(":") and rest:  # It only introduces the cause.
        first = f"{first} {rest[0]}"
    return first.rstrip(". ")[:500] or type(error).__name__


def existing(endpoint: Endpoint) -> Path:
    """The path of a database that is a file or a folder."""
    path = Path(str(endpoint.database))
    if not path.exists():
        raise ConfigError(
            f"There is no {endpoint.type} database at {path}. A relative path starts at the config's folder."
        )
    return path


def texts(rows: Sequence[Sequence[str | None]]) -> list[pl.Series]:
    """Transposes rows of text into one series for each column."""
    return [pl.Series(column, dtype=pl.String) for column in zip(*rows, strict=True)]
