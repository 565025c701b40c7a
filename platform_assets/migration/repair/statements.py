"""The statements that repair one table."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

from platform_assets.core.wording import counted
from platform_assets.migration.connectors.metadata import TEMPORAL, TEXTS, ColumnMetadata
from platform_assets.migration.diff.causes import Cause
from platform_assets.migration.diff.differences import as_list
from platform_assets.migration.repair.dialects import Dialect
from platform_assets.migration.repair.script import Repair
from platform_assets.migration.snapshot.pairing import Pair
from platform_assets.migration.snapshot.table_snapshot import MAX_REPAIRED, MissingData
from platform_assets.migration.snapshot.transformations.derived import Derived

if TYPE_CHECKING:
    from platform_assets.migration.diff.comparison import Comparison

_NARROWED = ("truncated", "rounded", "time cut", "floated")


def _without_nul(repair: Repair) -> Repair:
    """A client drops the rest of the line after one, closing quote and all, and would then run later values as SQL."""
    for statements in (repair.structure, repair.deletes, repair.writes, repair.removals):
        if unfit := sum("\0" in each for each in statements):
            statements[:] = [each for each in statements if "\0" not in each]
            repair.by_hand.append(
                f"Left out: {counted(unfit, 'statement')} with a NUL character, which the target cannot store. "
                "Take it out of the source."
            )
    return repair


@dataclass
class Writer:
    table: "Comparison"
    dialect: Dialect

    def repair(self, causes: Sequence[Cause], reconciled: bool) -> Repair:
        found = Repair()
        if reconciled and self.table.counts:
            found.structure += self._widened(causes)
            if sum(count for count, _ in self.table.counts.values()) > MAX_REPAIRED:
                found.by_hand.append(f"It has over {MAX_REPAIRED:,} differences. Load it again.")
            elif any(isinstance(pair.target, Derived) for pair in self.table.pairing.pairs):
                found.by_hand.append("Its rows need the split that the config declares. Load them again.")
            elif odd := [pair.name for pair in self.table.pairing.pairs if not self._can_spell(pair)]:
                found.by_hand.append(
                    f"The target does not store {odd[0]} as it is compared, so no statement can name its values."
                )
            else:
                self._rows(found)
        if self.table.snapshot.missing_data:
            self._lacking(self.table.snapshot.missing_data, found)
        return _without_nul(found)

    def _can_spell(self, pair: Pair) -> bool:
        as_other_text = pair.target.kind in TEXTS and pair.form not in ("text", "trimmed")
        return (
            pair.is_comparable
            and pair.form != "tagged"
            and not (as_other_text and (pair.form == "binary" or pair in self.table.pairing.identity))
        )

    @property
    def _name(self) -> str:
        target = self.table.snapshot.target
        parts = (target.schema, target.name) if target else (self.table.snapshot.target_schema, self.table.table.name)
        return ".".join(map(self.dialect.name, filter(None, parts)))

    def _where(self, columns: Sequence[ColumnMetadata], values: Sequence[str | None]) -> str:
        tests = []
        for column, text in zip(columns, values, strict=True):
            name, value = self.dialect.name(column.name), self.dialect.value(text, column)
            if text is None:
                tests.append(f"{name} is null")
            else:  # The first test can use an index, and the second keeps `a` from matching `A`.
                tests += [
                    f"{name} = {value}",
                    *[
                        self.dialect.same_text.format(
                            column=f"rtrim({name})" if column.kind == "char" else name, value=value
                        )
                    ]
                    * (column.kind in TEXTS),
                ]
        return " and ".join(tests)

    def _insert(self, columns: Sequence[ColumnMetadata], values: Sequence[str | None]) -> str:
        names = ", ".join(self.dialect.name(column.name) for column in columns)
        return f"insert into {self._name} ({names}) values ({', '.join(map(self.dialect.value, values, columns))})"

    def _update(self, changes: Sequence[tuple[ColumnMetadata, str | None]], where: str) -> str:
        sets = ", ".join(
            f"{self.dialect.name(column.name)} = {self.dialect.value(text, column)}" for column, text in changes
        )
        return f"update {self._name} set {sets} where {where}"

    def _places(self, slot: str, rows: str) -> int:
        return int(
            self.table.value(rf"select coalesce(max(length(regexp_extract({slot}, '\.([0-9]+)$', 1))), 0) from {rows}")
        )

    def _widened(self, causes: Sequence[Cause]) -> Iterator[str]:
        for pair in self.table.pairing.pairs if self.dialect.widen else ():
            narrowed = any(each.column == pair.name and each.kind in _NARROWED for each in causes)
            if narrowed and not isinstance(pair.target, Derived) and (type_ := self._wider(pair)):
                yield str(self.dialect.widen).format(table=self._name, column=self.dialect.name(pair.name), type=type_)

    def _wider(self, pair: Pair) -> str | None:
        """None if the column can hold the source's values as it is, since then it was the load that cut them."""
        kind, declared, places = pair.target.kind, pair.target.type.lower(), self._places(pair.slot, "source")
        limits = [int(number) for number in re.findall(r"(?<=[(,])\s*(\d+)", declared)]
        if kind in TEXTS:
            longest = self.table.value(f"select max(length({pair.slot})) from source")
            return (
                self.dialect.type_for("text", 0, pair in self.table.pairing.key)
                if limits and limits[0] < longest
                else None
            )
        if kind in TEMPORAL:
            digits = (
                limits[0]
                if limits
                else 0
                if declared in ("datetime", "timestamp") and self.dialect.quotes != '""'
                else 6
            )
            zoned = "with time zone" in declared and "without" not in declared
            return (
                ("timestamptz" if zoned else self.dialect.type_for("timestamp", 0))
                if kind == "date" or digits < places
                else None
            )
        holds = {
            "integer": not places,
            "decimal": not limits or [*limits, 0][1] >= places,
            "float": pair.source.kind in ("float", "real"),
        }
        return (
            None
            if holds.get(kind, kind != "real")
            else self.dialect.type_for("float" if pair.source.kind == "float" and kind == "real" else "decimal", places)
        )

    def _rows(self, found: Repair) -> None:
        table, pairing = self.table, self.table.pairing
        columns, key = [pair.target for pair in pairing.pairs], [pair.target for pair in pairing.identity]
        by_name = {column.name: column for column in columns}
        in_source = f"select {table.parts_of()} as key_parts, count(*) as n, any_value({as_list(pairing.pairs)}) as cells from source_suspects group by 1"
        lines: list[Any] = table.query(
            f"""select key_parts, kind, "column", source_value, target_value, "row", coalesce(n, 0), cells
            from differences left join ({in_source}) using (key_parts) order by try_cast(key as hugeint), key_parts, kind, "column" """
        )
        for parts, grouped in groupby(lines, key=lambda line: line[0]):
            group, where = list(grouped), self._where(key, json.loads(parts))
            kinds, (*_, copies, cells) = [line[1] for line in group], group[0]
            found.writes += [self._insert(columns, json.loads(line[5])) for line in group if line[1] == "missing"]
            if "extra" in kinds and not copies:
                found.removals.append(f"delete from {self._name} where {where}")
            elif pairing.key and copies > 1 and set(kinds) != {"missing"}:
                found.by_hand.append(f"The key {parts} is in the source more than once, so it does not name one row.")
            elif "extra" in kinds or "duplicate" in kinds:
                surplus = (
                    kinds.count("extra")
                    or int(next(line[4] for line in group if line[1] == "duplicate").split()[0]) - 1
                )
                found.deletes.append(self.dialect.delete_some.format(table=self._name, where=where, copies=surplus))
                # The copy that is left may not be the right one.
                if "duplicate" in kinds and (
                    others := [each for each in zip(columns, cells, strict=True) if each[0] not in key]
                ):
                    found.writes.append(self._update(others, where))
            elif "changed" in kinds:
                found.writes.append(self._update([(by_name[line[2]], line[3]) for line in group], where))

    def _lacking(self, lacking: MissingData, found: Repair) -> None:
        """A table, or some columns, that the target does not have."""
        rows, dialect = self.table.scan(lacking.file), self.dialect
        definitions = [
            f"{dialect.name(each.name)} {dialect.type_for(each.kind, self._places(f'c{at}', rows), each.name in lacking.key)}"
            for at, each in enumerate(lacking.columns)
        ]
        values, keyed = self.table.query(f"from {rows}"), len(lacking.key)
        if len(values) > MAX_REPAIRED or (self.table.snapshot.target and not keyed):
            values = []
            found.by_hand.append("What is added to it here must then be filled: it has too many rows, or no key.")
        if self.table.snapshot.target:
            found.structure += [f"alter table {self._name} {dialect.add} {each}" for each in definitions[keyed:]]
            changes = [(list(zip(lacking.columns[keyed:], row[keyed:], strict=True)), row[:keyed]) for row in values]
            found.writes += [self._update(new, self._where(lacking.columns[:keyed], key)) for new, key in changes]
        else:
            primary = [f"primary key ({', '.join(map(dialect.name, lacking.key))})"] * bool(keyed)
            found.structure.append(f"create table {self._name} ({', '.join(definitions + primary)})")
            found.writes += [self._insert(lacking.columns, row) for row in values]
