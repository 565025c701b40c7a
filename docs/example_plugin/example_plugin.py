"""One of each thing that a package can add to the migration checks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from platform_assets.migration.plugins import Column, Comparison, Connector, Finding, Reading, Table, rule


class CSVFolder(Connector):
    """`type: csv`, where `database` is the full path of a folder of `<table>.csv`."""

    def _scan(self, name: str) -> pl.LazyFrame:
        return pl.scan_csv(Path(self.endpoint.database, f"{name}.csv"), infer_schema=False, glob=False)

    def tables(self, schema: str | None) -> list[str]:
        return [path.stem for path in Path(self.endpoint.database).glob("*.csv")]

    def describe(self, name: str, schema: str | None) -> Table:
        return Table(name, None, tuple(Column(column, "text") for column in self._scan(name).collect_schema()))

    def batches(self, table: Table, readings: Sequence[Reading]) -> Iterator[Sequence[pl.Series]]:
        for batch in self._scan(table.name).collect_batches():
            yield [batch[reading.column.name] for reading in readings]

    def close(self) -> None:
        """Nothing stays open."""


@rule("table_profiling")
def not_empty(table: Comparison) -> Iterator[Finding]:
    """The target has at least one row."""
    if not table.value("select count(*) from target"):
        yield Finding(severity="MEDIUM", message="It has no rows.", advice="Check that it is meant to be empty.")


def one_of(table: Comparison, column: str, allowed: list[str]) -> Iterator[Finding]:
    """As a business rule: `{name: known_status, plugin: one_of, args: {column: status, allowed: [open, paid]}}`."""
    others = f"target where not list_contains(?, {table.column(column)})"
    if count := table.value(f"select count(*) from {others}", allowed):
        yield Finding(
            severity="HIGH",
            column=column,
            count=count,
            samples=table.samples(f"select {table.key_of()} as key from {others} order by key", allowed),
            message=f"Not one of {', '.join(allowed)}.",
            advice="Correct those rows.",
        )
