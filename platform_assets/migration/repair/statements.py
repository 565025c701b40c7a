"""The statements that repair one table."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from platform_assets.core.wording import counted
from platform_assets.migration.connectors.metadata import TEXTS, ColumnMetadata
from platform_assets.migration.diff.causes import Cause
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.diff.differences import as_list
from platform_assets.migration.repair.dialects import Dialect
from platform_assets.migration.repair.script import Repair
from platform_assets.migration.repair.widening import decimal_places, wider_type
from platform_assets.migration.snapshot.pairing import Pair
from platform_assets.migration.snapshot.table_snapshot import MAX_REPAIRED, MissingData
from platform_assets.migration.snapshot.transformations.derived import Derived


class _Difference(NamedTuple):
    key_parts: str  # As JSON.
    kind: str
    column: str
    source_value: str | None
    target_value: str
    row: str  # A missing row's values, as JSON.
    source_copies: int  # How many of the source's rows have this key.
    source_cells: list[str | None]


_NARROWED = ("truncated", "rounded", "time cut", "floated")


def _without_nul(repair: Repair) -> Repair:
    """A client drops the rest of a line after a NUL, closing quote included, and would run later values as SQL."""
    for statements in (repair.structure, repair.deletes, repair.writes, repair.removals):
        with_nul = sum("\0" in each for each in statements)
        if with_nul:
            statements[:] = [each for each in statements if "\0" not in each]
            repair.by_hand.append(
                f"Left out: {counted(with_nul, 'statement')} with a NUL character, which the target cannot store. "
                "Take it out of the source."
            )
    return repair


@dataclass
class Writer:
    table: Comparison
    dialect: Dialect

    def repair(self, causes: Sequence[Cause], reconciled: bool) -> Repair:
        found = Repair()
        if reconciled and self.table.counts:
            found.structure += self._widened(causes)
            unwritable = [pair.name for pair in self.table.pairing.pairs if not self._has_literals(pair)]
            if sum(count for count, _ in self.table.counts.values()) > MAX_REPAIRED:
                found.by_hand.append(f"It has over {MAX_REPAIRED:,} differences. Load it again.")
            elif any(isinstance(pair.target, Derived) for pair in self.table.pairing.pairs):
                found.by_hand.append("Its rows need the split that the config declares. Load them again.")
            elif unwritable:
                found.by_hand.append(
                    f"The target does not store {unwritable[0]} as it is compared, so no statement can name its values."
                )
            else:
                self._rows(found)
        if self.table.snapshot.missing_data:
            self._lacking(self.table.snapshot.missing_data, found)
        return _without_nul(found)

    def _has_literals(self, pair: Pair) -> bool:
        """Whether the compared values can be written back as the target stores them."""
        as_other_text = pair.target.kind in TEXTS and pair.form not in ("text", "trimmed")
        return (
            pair.is_comparable
            and pair.form != "tagged"
            and not (as_other_text and (pair.form == "binary" or pair in self.table.pairing.identity))
        )

    @property
    def _name(self) -> str:
        target = self.table.snapshot.target
        if target:
            return self.dialect.syntax.qualified(target.name, target.schema)
        return self.dialect.syntax.qualified(self.table.table.name, self.table.snapshot.target_schema)

    def _where(self, columns: Sequence[ColumnMetadata], values: Sequence[str | None]) -> str:
        tests = []
        for column, text in zip(columns, values, strict=True):
            name, value = self.dialect.quote(column.name), self.dialect.literal(text, column)
            if text is None:
                tests.append(f"{name} is null")
                continue
            tests.append(f"{name} = {value}")
            if column.kind in TEXTS:  # The first test can use an index, and this one keeps `a` from matching `A`.
                unpadded = f"rtrim({name})" if column.kind == "char" else name
                tests.append(self.dialect.exact_match.format(column=unpadded, value=value))
        return " and ".join(tests)

    def _insert(self, columns: Sequence[ColumnMetadata], values: Sequence[str | None]) -> str:
        names = ", ".join(self.dialect.quote(column.name) for column in columns)
        return f"insert into {self._name} ({names}) values ({', '.join(map(self.dialect.literal, values, columns))})"

    def _update(self, changes: Sequence[tuple[ColumnMetadata, str | None]], where: str) -> str:
        sets = ", ".join(
            f"{self.dialect.quote(column.name)} = {self.dialect.literal(text, column)}" for column, text in changes
        )
        return f"update {self._name} set {sets} where {where}"

    def _widened(self, causes: Sequence[Cause]) -> Iterator[str]:
        if not self.dialect.alter_type:
            return
        narrowed = {cause.column for cause in causes if cause.kind in _NARROWED}
        for pair in self.table.pairing.pairs:
            if pair.name not in narrowed or isinstance(pair.target, Derived):
                continue
            type_ = wider_type(self.table, pair, self.dialect)
            if type_:
                yield self.dialect.alter_type.format(table=self._name, column=self.dialect.quote(pair.name), type=type_)

    def _rows(self, found: Repair) -> None:
        table, pairing = self.table, self.table.pairing
        in_source = f"select {table.parts_of()} as key_parts, count(*) as n, any_value({as_list(pairing.pairs)}) as cells from source_suspects group by 1"
        lines = table.query(
            f"""select key_parts, kind, "column", source_value, target_value, "row", coalesce(n, 0), cells
            from differences left join ({in_source}) using (key_parts) order by try_cast(key as hugeint), key_parts, kind, "column" """
        )
        for key_parts, group in groupby(map(_Difference._make, lines), key=lambda each: each.key_parts):
            self._repair_key(key_parts, list(group), found)

    def _repair_key(self, key_parts: str, differences: list[_Difference], found: Repair) -> None:
        pairing = self.table.pairing
        columns = [pair.target for pair in pairing.pairs]
        key = [pair.target for pair in pairing.identity]
        where = self._where(key, json.loads(key_parts))
        kinds = [each.kind for each in differences]
        first = differences[0]

        found.writes += [self._insert(columns, json.loads(each.row)) for each in differences if each.kind == "missing"]
        if "extra" in kinds and not first.source_copies:
            found.removals.append(f"delete from {self._name} where {where}")
        elif pairing.key and first.source_copies > 1 and set(kinds) != {"missing"}:
            found.by_hand.append(f"The key {key_parts} is in the source more than once, so it does not name one row.")
        elif "extra" in kinds or "duplicate" in kinds:
            surplus = kinds.count("extra")
            if not surplus:  # A duplicate's target value starts with its number of rows.
                surplus = int(differences[kinds.index("duplicate")].target_value.split()[0]) - 1
            found.deletes.append(self.dialect.delete_copies.format(table=self._name, where=where, copies=surplus))
            if "duplicate" in kinds:  # The copy that is left may not be the right one.
                cells = zip(columns, first.source_cells, strict=True)
                values = [(column, text) for column, text in cells if column not in key]
                if values:
                    found.writes.append(self._update(values, where))
        elif "changed" in kinds:
            by_name = {column.name: column for column in columns}
            found.writes.append(
                self._update([(by_name[each.column], each.source_value) for each in differences], where)
            )

    def _lacking(self, lacking: MissingData, found: Repair) -> None:
        """Creates and fills a table, or some columns, that the target does not have."""
        rows, dialect = self.table.scan(lacking.file), self.dialect
        definitions = []
        for at, column in enumerate(lacking.columns):
            places = decimal_places(self.table, f"c{at}", rows)
            type_ = dialect.type_for(column.kind, places, in_key=column.name in lacking.key)
            definitions.append(f"{dialect.quote(column.name)} {type_}")
        values, key_width = self.table.query(f"from {rows}"), len(lacking.key)
        if len(values) > MAX_REPAIRED or (self.table.snapshot.target and not key_width):
            values = []
            found.by_hand.append("What is added to it here must then be filled: it has too many rows, or no key.")
        if self.table.snapshot.target:
            found.structure += [
                f"alter table {self._name} {dialect.add_column} {each}" for each in definitions[key_width:]
            ]
            for row in values:
                changes = list(zip(lacking.columns[key_width:], row[key_width:], strict=True))
                found.writes.append(self._update(changes, self._where(lacking.columns[:key_width], row[:key_width])))
        else:
            if key_width:
                definitions.append(f"primary key ({', '.join(map(dialect.quote, lacking.key))})")
            found.structure.append(f"create table {self._name} ({', '.join(definitions)})")
            found.writes += [self._insert(lacking.columns, row) for row in values]
