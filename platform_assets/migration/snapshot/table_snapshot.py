"""What was read of one table, on both sides."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from platform_assets.migration.catalog.structure import TableStructure
from platform_assets.migration.connectors.metadata import ColumnMetadata, TableMetadata
from platform_assets.migration.snapshot.pairing import Pair, Pairing
from platform_assets.migration.snapshot.reading.read_limits import ReadLimits
from platform_assets.migration.snapshot.reading.row_filter import RowFilter
from platform_assets.migration.snapshot.transformations.detection import Proposal

SIDES = ("source", "target")
MAX_REPAIRED = 100_000  # Past this many rows or cells, loading a table again beats a script.


@dataclass(frozen=True)
class Violations:
    """The keys of the rows that break a business rule."""

    target: Path
    source: Path | None  # None if the rule cannot be run on the source.
    decided_by: list[Pair] | None  # The columns that alone decide it, if all are compared.


class Total(NamedTuple):
    """One result of a business rule that is a SELECT, in canonical form."""

    label: str
    source: str | None
    target: str | None


@dataclass(frozen=True)
class MissingData:
    """The source's values for a table, or for columns, that the target does not have. A repair is written from them."""

    file: Path
    columns: list[ColumnMetadata]  # As the target would name them. Where it has the table, the key comes first.
    key: list[str]


class ColumnChoice(NamedTuple):
    """What the checks need of a table of which only the buckets that differ were copied."""

    whole: Sequence[Pair] = ()  # The columns to copy from the other buckets too.
    settled: Sequence[Pair] = ()  # The columns on which no profile can have a finding, whatever those buckets hold.


@dataclass
class Snapshot:
    folder: Path
    source: TableMetadata
    target: TableMetadata | None
    pairing: Pairing | None = None
    rows: dict[str, int] = field(default_factory=dict)
    # Set if the databases hashed their own rows. The files may then lack the buckets that were equal.
    equal_buckets: int | None = None
    hashes_agree: bool = False  # Whether every bucket was equal.
    columns: ColumnChoice = field(default_factory=ColumnChoice)
    # By business rule. Text is the error of one that could not run.
    violations: dict[str, Violations | list[Total] | str] = field(default_factory=dict)
    proposals: list[Proposal] = field(default_factory=list)
    missing_data: MissingData | None = None
    target_schema: str | None = None
    filters: dict[str, RowFilter] = field(default_factory=dict)  # By side, the table's `where`.
    limits: ReadLimits = field(default_factory=ReadLimits)
    taken_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    structures: dict[str, TableStructure] = field(default_factory=dict)  # By side, where the engine declares any.
    structure_errors: dict[str, str] = field(default_factory=dict)  # By side, where its catalog could not be read.

    @property
    def target_enforces_key(self) -> bool:
        """Whether the target declares the key's columns unique and NOT NULL."""
        key, structure = self.pairing.key if self.pairing else [], self.structures.get("target")
        if not self.target or not structure or not self.target.is_unique([pair.name for pair in key]):
            return False
        return all(column and not column.nullable for column in (structure.column(pair.name) for pair in key))

    def file(self, side: str) -> Path:
        return self.folder / f"{side}.parquet"

    @property
    def shared_file(self) -> Path:
        """The `columns.whole` of the rows that the two files lack, which are the same on both sides."""
        return self.folder / "shared.parquet"
