"""Which column of the source became which of the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from platform_assets.core.errors import ConfigError
from platform_assets.migration.config.tables import TableConfig
from platform_assets.migration.config.transformations import ColumnTransformation
from platform_assets.migration.connectors.metadata import (
    TEMPORAL,
    TEXTS,
    ColumnMetadata,
    TableMetadata,
    closest,
    folded,
)
from platform_assets.migration.snapshot.canonical import ColumnReading, Form, shared_form
from platform_assets.migration.snapshot.transformations.derived import Derived, columns_of

# Names of a column that records when a row last changed, the likeliest first.
_CHANGED = (
    "updatedat",
    "modifiedat",
    "lastupdated",
    "lastmodified",
    "lastupdate",
    "updatedon",
    "modifiedon",
    "updated",
)
_CREATED = ("modified", "modifieddate", "createdat", "createdon", "insertedat", "created", "createddate", "timestamp")


@dataclass(frozen=True)
class Pair:
    source: ColumnMetadata
    target: ColumnMetadata
    slot: str  # Its name in a snapshot, which is safe in SQL whatever the column is called.
    transformation: ColumnTransformation | None = None

    @property
    def tolerance_pct(self) -> Decimal:
        """The percentage by which a converted value may be off."""
        if self.transformation and self.transformation.type == "unit_conversion":
            return self.transformation.tolerance_pct
        return Decimal(0)

    @property
    def name(self) -> str:
        return self.target.name

    @property
    def form(self) -> Form:
        return shared_form(self.source, self.target) or "text"

    @property
    def is_comparable(self) -> bool:
        return shared_form(self.source, self.target) is not None

    def reading(self, side: str) -> ColumnReading:
        return ColumnReading(getattr(self, side), self.form, self.target if side == "source" else self.source)


@dataclass(frozen=True)
class Pairing:
    pairs: list[Pair]
    key: list[Pair]  # Empty if the config names none, or the target lacks it.
    missing: list[ColumnMetadata]  # In the source alone.
    unexpected: list[ColumnMetadata]  # In the target alone.
    unknown: list[str]  # Named by the config, and on neither side.
    missing_outputs: list[
        tuple[str, str]
    ]  # Each target column that a transformation names and the target lacks, with its id.
    timestamp: Pair | None  # The column that records when a row was written.

    @property
    def identity(self) -> list[Pair]:
        """The columns that identify a row. With no key, that is all of them."""
        return self.key or self.pairs

    def readings(self, side: str, pairs: list[Pair] | None = None) -> list[ColumnReading]:
        return [pair.reading(side) for pair in pairs or self.pairs]


def pair_up(
    config: TableConfig,
    source: TableMetadata,
    target: TableMetadata,
    declared: Sequence[ColumnTransformation] = (),
    dialect: str = "duckdb",
    detected: Sequence[ColumnTransformation] = (),
) -> Pairing:
    renames = config.column_map | dict(zip(config.source_pk, config.pk, strict=False))
    derived: list[tuple[ColumnMetadata, ColumnMetadata, ColumnTransformation]] = []
    for each in (*declared, *detected):
        if each.is_plain_rename:
            renames |= dict(zip(each.source_columns, each.target_columns, strict=True))
        else:
            derived += [(old, new, each) for old, new in columns_of(each, source, target, dialect)]
    produced = {c.name for _, new, _ in derived for c in (new.inputs if isinstance(new, Derived) else [new])}
    # A product or a sum does not carry its parts over, so only a person can say that they may go.
    carried = (old for old, _, each in derived if each in declared or each.type != "computed")
    used = {column.name for old in carried for column in (old.inputs if isinstance(old, Derived) else [old])}
    new_names = {found.name: new for old, new in renames.items() if (found := source.find(old))}
    # By letter case alone: a looser match could take a column out of the comparison that no one meant to.
    skips = set(map(str.casefold, config.skip_columns))
    source_skips = {column.name for column in source.columns if column.name.casefold() in skips}
    target_skips = {column.name for column in target.columns if column.name.casefold() in skips}
    partners = _partners(source, [column for column in target.columns if column.name not in produced], new_names)
    matched = [(column, partners[column.name]) for column in source.columns if column.name in partners]
    compared = [(old, new) for old, new in matched if old.name not in source_skips and new.name not in target_skips]
    renamed = {new: each for each in (*declared, *detected) if each.is_plain_rename for new in each.target_columns}
    sides = [(old, new, renamed.get(new.name)) for old, new in compared] + derived
    pairs = [Pair(old, new, f"c{at}", each) for at, (old, new, each) in enumerate(sides)]
    known = set(map(str.casefold, source_skips | target_skips | set(new_names.values())))
    skipped_by_new_name = {old for old, new in new_names.items() if new in config.skip_columns}
    unknown = [name for name in config.column_map if not source.find(name)]
    unknown += [name for name in config.skip_columns if name.casefold() not in known]
    outputs = [(name, each.id) for each in declared if not each.is_plain_rename for name in each.target_columns]
    return Pairing(
        pairs=pairs,
        key=_key(config, source, target, pairs),
        missing=_left_over(source, {old.name for old, _ in matched} | used | source_skips | skipped_by_new_name),
        unexpected=_left_over(target, {new.name for _, new in matched} | produced | target_skips),
        unknown=unknown,
        missing_outputs=[(name, id_) for name, id_ in outputs if not target.find(name)],
        timestamp=_timestamp_column(config, pairs),
    )


def _partners(
    source: TableMetadata, candidates: list[ColumnMetadata], new_names: dict[str, str]
) -> dict[str, ColumnMetadata]:
    """By the name of a source column, the target's column that it became."""
    free = {column.name: column for column in candidates}
    partners = {}
    # Declared names come first, then equal ones, so that a loose match takes no column from an exact one.
    for column in sorted(source.columns, key=lambda each: (each.name not in new_names, each.name not in free)):
        name = closest(new_names.get(column.name, column.name), list(free))
        if name and (column.name in new_names or not column.parent or not free[name].parent):
            partners[column.name] = free.pop(name)
    return partners


def _left_over(table: TableMetadata, taken: set[str]) -> list[ColumnMetadata]:
    """A nested field is covered by its parent. A parent is covered by its fields, if it is never anything but an object."""
    parents = {column.name: column.parent for column in table.columns}

    def ancestors(name: str) -> set[str]:
        parent = parents[name]
        return {parent, *ancestors(parent)} if parent else set()

    opened = {parent for name in taken for parent in ancestors(name)}
    return [
        column
        for column in table.columns
        if column.name not in taken
        and not ancestors(column.name) & taken
        and (not column.parent or column.parent in opened)
        and (column.name not in opened or column.kind == "mixed")
    ]


def _key(config: TableConfig, source: TableMetadata, target: TableMetadata, pairs: list[Pair]) -> list[Pair]:
    by_name = {pair.name: pair for pair in pairs}
    for name in config.source_pk:
        if not source.find(name):
            raise ConfigError(f"{config.name}: the source has no column {name}. Correct source_pk.")
    columns = [target.find(name) for name in config.pk]
    for name, column in zip(config.pk, columns, strict=True):
        if not column and not source.find(name) and name not in config.column_map.values() and not config.source_pk:
            raise ConfigError(f"{config.name}: neither side has a column {name}. Correct pk.")
        if column and column.name not in by_name:
            raise ConfigError(
                f"{config.name}: the key column {name} is skipped, or has no partner in the source. "
                "Name that in source_pk, and keep it out of skip_columns."
            )
    return [by_name[column.name] for column in columns if column] if all(columns) else []


def _timestamp_column(config: TableConfig, pairs: list[Pair]) -> Pair | None:
    if config.timestamp_column:
        name = closest(config.timestamp_column, [pair.name for pair in pairs])
        return next((pair for pair in pairs if pair.name == name), None)
    possible = [
        pair for pair in pairs if {pair.source.kind, pair.target.kind} <= TEMPORAL | TEXTS | {"unknown", "mixed"}
    ]
    by_name = {folded(column.name): pair for pair in possible for column in (pair.source, pair.target)}
    for name in (*_CHANGED, *_CREATED):
        if name in by_name:
            return by_name[name]
    timestamps = [pair for pair in possible if pair.form == "timestamp"]
    return timestamps[0] if len(timestamps) == 1 and config.sla_freshness_hours is not None else None
