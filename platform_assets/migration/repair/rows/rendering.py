"""Writes a table's edits as statements, each of which does nothing once it has been applied."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from platform_assets.migration.catalog.structure import TableStructure
from platform_assets.migration.repair.dialects import Dialect
from platform_assets.migration.repair.literals import is_storable
from platform_assets.migration.repair.rows.cells import Cells
from platform_assets.migration.repair.rows.edits import Delete, Edits, Insert, Row, Update, colliding, named
from platform_assets.migration.repair.rows.required import read_required
from platform_assets.migration.repair.transaction import Repair
from platform_assets.migration.snapshot.pairing import Pair

_LONGEST_GUARD = 200  # Longer values are not repeated in a DELETE.


@dataclass(frozen=True)
class RowStatements:
    structure: TableStructure
    dialect: Dialect
    cells: Cells
    repair: Repair  # What the statements are added to.

    def add(self, edits: Edits) -> None:
        """Deletes come first and inserts last, so that a unique value is free before it is written."""
        self.repair.by_hand += edits.by_hand
        self.repair.deletes += map(self._delete, edits.deletes)
        updates = [replace(each, changed=self._storable(each.row, each.changed)) for each in edits.updates]
        inserts = [each for each in edits.inserts if self._storable(each.row, each.row) == list(each.row)]
        self._add_updates([each for each in updates if each.changed])
        self._add_inserts(inserts)
        refused = {old.key for old, new in zip(edits.updates, updates, strict=True) if old.changed != new.changed}
        refused |= {each.key for each in edits.inserts} - {each.key for each in inserts}
        if refused:
            self.repair.by_hand.append(
                "The target's type cannot hold a value of these rows, such as a zero date. "
                f"Change the value or the type, or declare a transformation: {named(sorted(refused))}."
            )

    def _storable(self, row: Row, pairs: Iterable[Pair]) -> list[Pair]:
        """One value that the target refused would undo the whole repair."""
        return [pair for pair in pairs if is_storable(self.dialect.syntax, row[pair], pair.target)]

    @property
    def _table(self) -> str:
        return self.dialect.qualified(self.structure.name)

    def _is_writable(self, pair: Pair) -> bool:
        column = self.structure.column(pair.name)
        return not (column and column.is_computed)

    def _identities_among(self, names: Sequence[str]) -> bool:
        return any(
            each.name in names and each.generator and each.generator.refuses_values for each in self.structure.columns
        )

    def _delete(self, edit: Delete) -> str:
        where = self.cells.has_key(edit.key)
        if not edit.keep:
            # The application may have given the key to a new row since.
            others = [pair for pair in self.cells.table.pairing.pairs if pair not in self.cells.table.pairing.identity]
            short = [pair for pair in others if all(len(row[pair] or "") <= _LONGEST_GUARD for row in edit.seen)]
            return self.dialect.delete(self._table, self._as_seen(edit.key, short, edit.seen))
        tests = [self.cells.holds(pair, value) for pair, value in edit.wanted.items() if self.cells.is_exact(pair)]
        rank = f"case when {' and '.join(tests)} then 0 else 1 end" if tests else None
        return self.dialect.delete_copies(self._table, where, edit.keep, len(edit.seen), rank)

    def _add_updates(self, updates: Sequence[Update]) -> None:
        in_the_way = colliding(updates, self.structure.indexes)
        moved, in_place, unwritable = [], [], []
        for edit in updates:
            writable = replace(edit, changed=list(filter(self._is_writable, edit.changed)))
            if not writable.changed:
                unwritable.append(edit.key)
                continue
            # A computed column changes with the others, and a foreign key may refer to it.
            self.repair.updated_columns = sorted({*self.repair.updated_columns, *(pair.name for pair in edit.changed)})
            if edit.key in in_the_way or self._identities_among([pair.name for pair in writable.changed]):
                moved.append(writable)
            else:
                in_place.append(writable)
        self.repair.writes += [self._update(self._table, edit, self._is_still_wrong(edit)) for edit in in_place]
        if moved:
            self._add_moves(moved)
        if unwritable:
            self.repair.by_hand.append(
                f"Only computed columns differ in these rows, so correct their expressions: {named(unwritable)}."
            )

    def _add_moves(self, updates: Sequence[Update]) -> None:
        """Rows that cannot be updated where they are move out and back whole, so that uncompared columns survive."""
        dialect, repair, table = self.dialect, self.repair, self._table
        temp = dialect.temp_table("moved", self.structure.name)
        keys = {pair.name for pair in self.cells.table.pairing.key}
        kept = [each.name for each in self.structure.columns if not each.is_computed or each.name in keys]
        written = [each.name for each in self.structure.columns if not each.is_computed]
        repair.before.append(dialect.create_temp(temp, self._names(kept), table))
        for edit in updates:
            where = self._is_still_wrong(edit)
            repair.deletes += [dialect.copy_rows(temp, self._names(kept), table, where), dialect.delete(table, where)]
            repair.writes.append(self._update(temp, edit, self.cells.has_key(edit.key)))
        repair.writes.append(
            dialect.copy_rows(table, self._names(written), temp, "1 = 1", self._identities_among(written))
        )
        repair.after.append(dialect.drop_temp(temp))
        self._note_inserts(written)

    def _is_still_wrong(self, edit: Update) -> str:
        """A cell that has been written since the run is left as it is."""
        return self._as_seen(edit.key, edit.changed, edit.seen)

    def _as_seen(self, key: str, pairs: Sequence[Pair], seen: Sequence[Row]) -> str:
        tests = [self.cells.holds_any(pair, (row[pair] for row in seen)) for pair in pairs if self.cells.is_exact(pair)]
        return " and ".join([self.cells.has_key(key), *tests])

    def _update(self, table: str, edit: Update, where: str) -> str:
        values = {pair.name: self.cells.literal(pair, edit.row[pair]) for pair in edit.changed}
        return self.dialect.update(table, assignments(self.dialect, self.structure, values), where)

    def _add_inserts(self, inserts: Sequence[Insert]) -> None:
        required = read_required(self.cells.table, self.structure, self.dialect, [each.key for each in inserts])
        pairs = list(filter(self._is_writable, self.cells.table.pairing.pairs))
        names = [*(pair.name for pair in pairs), *required.columns]
        columns, has_identity = self._names(names), self._identities_among(names)
        incomplete = []
        for edit in inserts:
            values = [self.cells.literal(pair, edit.row[pair]) for pair in pairs]
            if required.columns:
                choices = required.literals.get(edit.key, [])
                if len(choices) < edit.copies:
                    incomplete.append(edit.key)
                    continue
                values += choices[edit.copies - 1]
            is_short = f"(select count(*) from {self._table} where {self.cells.has_key(edit.key)}) < {edit.copies}"
            self.repair.writes.append(
                self.dialect.insert(self._table, columns, ", ".join(values), is_short, has_identity)
            )
        if len(incomplete) < len(inserts):
            self._note_inserts(names)
            source = self.cells.table.snapshot.source
            skipped = [
                each.name
                for each in self.structure.columns
                if each.name not in names and not each.is_computed and source.find(each.name)
            ]
            if skipped:
                self.repair.by_hand.append(
                    f"Inserted rows get the default in what is not compared: {', '.join(skipped)}."
                )
        if incomplete:
            self.repair.by_hand.append(
                f"These rows are not inserted, since the source has no value for a NOT NULL column among "
                f"{', '.join(required.columns)}: {named(incomplete)}."
            )

    def _note_inserts(self, names: Sequence[str]) -> None:
        self.repair.has_inserts = True
        if self._identities_among(names):
            self.dialect.allow_identity(self.repair, self._table)

    def _names(self, columns: Sequence[str]) -> str:
        return ", ".join(map(self.dialect.quote, columns))


def assignments(dialect: Dialect, structure: TableStructure, literals: dict[str, str]) -> str:
    """A column with ON UPDATE keeps its value only if it is assigned."""
    unchanged = {each.name: dialect.quote(each.name) for each in structure.columns if each.on_update}
    return ", ".join(f"{dialect.quote(name)} = {value}" for name, value in (unchanged | literals).items())
