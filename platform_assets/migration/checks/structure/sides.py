"""A table's structure on both sides, and which column became which."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import TYPE_CHECKING

from platform_assets.core.errors import CouldNotRun
from platform_assets.migration.catalog.structure import ColumnDefinition, TableStructure
from platform_assets.migration.checks.rule import CheckOutput, Rule, rule
from platform_assets.migration.connectors.metadata import ValueKind, closest
from platform_assets.migration.findings import Finding, NotCompared, Severity

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison

FAMILY = "structure"
EMBEDDED = ("sqlite", "duckdb")


def severity_between(severity: Severity, *engines: str) -> Severity:
    return "LOW" if set(engines) & set(EMBEDDED) else severity


@dataclass(frozen=True)
class Sides:
    table: "Comparison"
    source: TableStructure
    target: TableStructure

    @property
    def are_alike(self) -> bool:
        return bool(self.source.engine) and self.source.engine == self.target.engine

    @cached_property
    def names(self) -> dict[str, str]:
        """By a source column's name, the target's column that holds its values unchanged, skipped or not."""
        pairing, config = self.table.pairing, self.table.table
        plain = (pair for pair in pairing.pairs if not pair.transformation or pair.transformation.is_plain_rename)
        names = {pair.source.name: pair.target.name for pair in plain}
        taken = {pair.target.name for pair in pairing.pairs}
        for column in self.source.columns:
            if column.name not in names:
                renamed = closest(column.name, list(config.column_map))
                free = [each.name for each in self.target.columns if each.name not in taken]
                partner = closest(config.column_map[renamed] if renamed else column.name, free)
                if partner:
                    names[column.name] = partner
                    taken.add(partner)
        return names

    @cached_property
    def own_names(self) -> dict[str, str]:
        """Like `names`, for an expression of the target."""
        return {each.name: each.name for each in self.target.columns}

    def partner(self, name: str) -> ColumnDefinition | None:
        return self.target.column(self.names[name]) if name in self.names else None

    def pairs(self) -> Iterator[tuple[ColumnDefinition, ColumnDefinition]]:
        return ((old, new) for old in self.source.columns if (new := self.partner(old.name)))

    def kind(self, side: str, column: ColumnDefinition) -> ValueKind:
        found = getattr(self.table.snapshot, side).find(column.name)
        return found.kind if found else "unknown"

    def unpaired(self, what: str, columns: Iterable[str]) -> list[NotCompared]:
        """Empty if each of these columns of the source has a partner."""
        absent = [name for name in columns if name not in self.names]
        return [NotCompared(f"{what}, since {absent[0]} is transformed or not in the target")] if absent else []

    def finding(
        self, severity: Severity, message: str, advice: str, column: str | None = None, ddl: str | None = None
    ) -> Finding:
        severity = severity_between(severity, self.source.engine, self.target.engine)
        if not self.target.engine:  # Its dialect is not one that we write.
            ddl = None
        return Finding(severity=severity, message=message, advice=advice, column=column, ddl=ddl)


def _on_partitions(sides: Sides, check: str) -> CheckOutput:
    """What a partition declares by itself is looked for on the target's partition of the same name."""
    there = [each for each in sides.target.partition_constraints if each.check == check or check == "indexes"]
    is_renamed = any(old != new for old, new in sides.names.items())
    for old in sides.source.partition_constraints:
        if old.check != check or not old.is_own:
            continue
        beside = [each for each in there if each.partition == old.partition]
        if any(each.definition == old.definition for each in beside):
            continue
        what = f"{old.name}, {old.definition}, on the partition {old.partition}"
        if is_renamed or old.partition not in sides.target.partitions or any(each.name == old.name for each in beside):
            yield NotCompared(what)
        else:
            severity: Severity = "MEDIUM" if check == "indexes" else "HIGH"
            yield sides.finding(severity, f"The target lacks {what}.", "Add it to that partition.")


def structure_rule(needs_source: bool = True) -> Callable[[Callable[[Sides], CheckOutput]], Rule]:
    """Makes a rule of a check on `Sides`, and reports the cases in which there are not two structures to compare."""

    def decorate(check: Callable[[Sides], CheckOutput]) -> Rule:
        subject = check.__name__.replace("_", " ").replace("not null", "NOT NULL constraints")

        def run(table: "Comparison") -> CheckOutput:
            for side, error in table.snapshot.structure_errors.items():
                raise CouldNotRun(f"the {side}'s catalog could not be read: {error}")
            source, target = (table.snapshot.structures.get(side) for side in ("source", "target"))
            if target is None:
                yield f"Not applicable: {table.config.target.type} declares no {subject}."
                return
            if target.is_view:
                yield NotCompared(f"the {subject}, since the target's {table.table.name} is a view")
                return
            if source is None or source.is_view:
                if table.config.merge_into(table.table):
                    yield NotCompared(f"the {subject} of the tables that were merged")
                else:
                    yield f"Not applicable: the source declares no {subject}."
                if needs_source:
                    return
                source = TableStructure(name=target.name, columns=())
            for side, structure in (("source", source), ("target", target)):
                if check.__name__ in structure.unseen:
                    yield NotCompared(f"the {side}'s {subject}: {structure.unseen[check.__name__]}")
            sides = Sides(table, source, target)
            for each in check(sides):
                # What the target's catalog may hide is not known to be lost.
                if isinstance(each, Finding) and check.__name__ in target.unseen:
                    yield NotCompared(f"what may only be hidden: {each.message.rstrip('.')}")
                else:
                    yield each
            yield from _on_partitions(sides, check.__name__)

        return rule(FAMILY, needs="columns")(wraps(check)(run))

    return decorate
