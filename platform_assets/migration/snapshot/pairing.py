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

# Names of a column that tells when a row last changed, the likeliest first.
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
    slot: str  # Its name in a snapshot, which no user's text can disturb.
    transformation: ColumnTransformation | None = None

    @property
    def leeway(self) -> Decimal:
        """The percentage by which a converted value may be off."""
        made = self.transformation
        return made.tolerance_pct if made and made.type == "unit_conversion" else Decimal(0)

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
        return ColumnReading(getattr(self, side), self.form)


@dataclass(frozen=True)
class Pairing:
    pairs: list[Pair]
    key: list[Pair]  # Empty if the config names none, or the target lacks it.
    missing: list[ColumnMetadata]  # In the source alone.
    unexpected: list[ColumnMetadata]  # In the target alone.
    unknown: list[str]  # Named by the config, and on neither side.
    unmade: list[tuple[str, str]]  # Each target column that a transformation names and the target lacks, with its id.
    newest: Pair | None  # Tells when a row was written.

    @property
    def identity(self) -> list[Pair]:
        """With no key, a row is known by all that it holds."""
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
    worked_out: list[tuple[ColumnMetadata, ColumnMetadata, ColumnTransformation]] = []
    for each in (*declared, *detected):
        if each.is_plain_rename:
            renames |= dict(zip(each.source_columns, each.target_columns, strict=True))
        else:
            worked_out += [(old, new, each) for old, new in columns_of(each, source, target, dialect)]
    made = {c.name for _, new, _ in worked_out for c in (new.inputs if isinstance(new, Derived) else [new])}
    # A product or a sum does not carry its parts over, so only a person can say that they may go.
    carried = (old for old, _, each in worked_out if each in declared or each.type != "computed")
    used = {column.name for old in carried for column in (old.inputs if isinstance(old, Derived) else [old])}
    chosen = {found.name: new for old, new in renames.items() if (found := source.find(old))}
    # By letter case alone: a looser match could take a column out of the comparison that no one meant to.
    skips = set(map(str.casefold, config.skip_columns))
    skipped = [{column.name for column in side.columns if column.name.casefold() in skips} for side in (source, target)]
    free = {column.name: column for column in target.columns if column.name not in made}
    partners: dict[str, ColumnMetadata] = {}
    # Declared names first, then equal ones, so that a looser match takes no column from a surer one.
    for column in sorted(source.columns, key=lambda each: (each.name not in chosen, each.name not in free)):
        name = closest(chosen.get(column.name, column.name), list(free))
        if name and (column.name in chosen or not column.parent or not free[name].parent):
            partners[column.name] = free.pop(name)
    matched = [(column, partners[column.name]) for column in source.columns if column.name in partners]
    compared = [(old, new) for old, new in matched if old.name not in skipped[0] and new.name not in skipped[1]]
    renamed = {new: each for each in (*declared, *detected) if each.is_plain_rename for new in each.target_columns}
    sides = [(old, new, renamed.get(new.name)) for old, new in compared] + worked_out
    pairs = [Pair(old, new, f"c{at}", each) for at, (old, new, each) in enumerate(sides)]
    known = set(map(str.casefold, skipped[0] | skipped[1] | set(chosen.values())))
    return Pairing(
        pairs,
        _key(config, source, target, pairs),
        _left_over(
            source, {old.name for old, _ in matched} | used | skipped[0] | _renamed(chosen, config.skip_columns)
        ),
        _left_over(target, {new.name for _, new in matched} | made | skipped[1]),
        [name for name in config.column_map if not source.find(name)]
        + [name for name in config.skip_columns if name.casefold() not in known],
        [
            (name, each.id)
            for each in declared
            if not each.is_plain_rename
            for name in each.target_columns
            if not target.find(name)
        ],
        _newest(config, pairs),
    )


def _renamed(chosen: dict[str, str], names: tuple[str, ...]) -> set[str]:
    return {old for old, new in chosen.items() if new in names}


def _left_over(table: TableMetadata, taken: set[str]) -> list[ColumnMetadata]:
    """A nested field is covered by its parent. A parent is covered by its fields, if it is never anything but an object."""
    parents = {column.name: column.parent for column in table.columns}

    def above(name: str) -> set[str]:
        return {parent, *above(parent)} if (parent := parents[name]) else set()

    opened = {parent for name in taken for parent in above(name)}
    return [
        column
        for column in table.columns
        if column.name not in taken
        and not above(column.name) & taken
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


def _newest(config: TableConfig, pairs: list[Pair]) -> Pair | None:
    if config.timestamp_column:
        name = closest(config.timestamp_column, [pair.name for pair in pairs])
        return next((pair for pair in pairs if pair.name == name), None)
    possible = [
        pair for pair in pairs if {pair.source.kind, pair.target.kind} <= TEMPORAL | TEXTS | {"unknown", "mixed"}
    ]
    by_name = {folded(column.name): pair for pair in possible for column in (pair.source, pair.target)}
    if name := next((name for name in (*_CHANGED, *_CREATED) if name in by_name), None):
        return by_name[name]
    timestamps = [pair for pair in possible if pair.form == "timestamp"]
    return timestamps[0] if len(timestamps) == 1 and config.sla_freshness_hours is not None else None
