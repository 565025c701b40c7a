"""The repair of one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import duckdb

from platform_assets.core.wording import counted
from platform_assets.migration.catalog import inspector_for
from platform_assets.migration.catalog.structure import ForeignKey, TableName, TableStructure
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.connector import cause_of
from platform_assets.migration.connectors.metadata import TEXTS
from platform_assets.migration.diff.causes import Cause
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.repair.dialects import Dialect
from platform_assets.migration.repair.missing_data import add_columns, add_table
from platform_assets.migration.repair.rows.cells import Cells
from platform_assets.migration.repair.rows.edits import find_edits
from platform_assets.migration.repair.rows.rendering import RowStatements
from platform_assets.migration.repair.rows.spellings import Spellings, is_spelled
from platform_assets.migration.repair.sequences import advances
from platform_assets.migration.repair.transaction import Repair
from platform_assets.migration.repair.widening import widenings
from platform_assets.migration.snapshot.pairing import Pair
from platform_assets.migration.snapshot.table_snapshot import MAX_REPAIRED
from platform_assets.migration.snapshot.transformations.derived import Derived


@dataclass
class Writer:
    table: Comparison
    dialect: Dialect

    def repair(self, causes: Sequence[Cause], reconciled: bool) -> Repair:
        try:
            return self._repair(causes, reconciled)
        except duckdb.OutOfMemoryException:
            return Repair(by_hand=["Its differing rows are too large for a script. Load it again."])
        except Exception as error:  # It reads the databases again, and the run's findings stand without it.
            cause = cause_of(error, self.table.config.source, self.table.config.target)
            return Repair(by_hand=[f"Its repair could not be written: {cause}. Validate again."])

    def _repair(self, causes: Sequence[Cause], reconciled: bool) -> Repair:
        found, snapshot, structure = Repair(), self.table.snapshot, self._structure
        if "target" in snapshot.structure_errors:
            needs_repair = snapshot.missing_data or (reconciled and self.table.counts)
            unknown = f"Its triggers and keys could not be read, so it is not repaired: {snapshot.structure_errors['target']}."
            return Repair(by_hand=[unknown] if needs_repair else [])
        if reconciled and self.table.counts:
            found.structure += widenings(self.table, structure, causes, self.dialect)
            obstacle = self._obstacle()
            if obstacle:
                found.by_hand.append(obstacle)
            else:
                edits = find_edits(self.table)
                spellings = Spellings.read(self.table, edits.keys) if self.dialect.stores_spellings else Spellings()
                RowStatements(structure, self.dialect, Cells(self.table, self.dialect, spellings), found).add(edits)
        if snapshot.missing_data:
            add = add_columns if snapshot.target else add_table
            add(self.table, snapshot.missing_data, structure, self.dialect, found)
        _drop_statements_with_nul(found)
        if found.deletes or found.writes:
            found.table = structure.name
            found.foreign_keys = [*structure.foreign_keys, *self._references()]
            self.dialect.suspend_triggers(found, structure.triggers)
        found.sequences += advances(self.table, self.dialect, has_writes=bool(found.writes))
        return found

    @cached_property
    def _structure(self) -> TableStructure:
        snapshot = self.table.snapshot
        if snapshot.target:
            name = TableName(snapshot.target.schema, snapshot.target.name)
        else:
            name = TableName(snapshot.target_schema, self.table.table.name)
        return snapshot.structures.get("target") or TableStructure(name=name, columns=())

    def _references(self) -> tuple[ForeignKey, ...]:
        target, endpoint = self.table.snapshot.target, self.table.config.target
        if not target:
            return ()
        with connector_for(endpoint.type).opened(endpoint, "target") as connector:
            inspector = inspector_for(connector)
            return inspector.references_to(target) if inspector else ()

    def _obstacle(self) -> str | None:
        """Why no statement may touch its rows."""
        pairing = self.table.pairing
        if sum(count for count, _ in self.table.counts.values()) > MAX_REPAIRED:
            return f"It has over {MAX_REPAIRED:,} differences. Load it again."
        if any(isinstance(pair.target, Derived) for pair in pairing.pairs):
            return "Its rows need the split that the config declares. Load them again."
        if self._structure.is_view:
            return "It is a view. Repair the tables that it reads."
        if self._structure.is_inherited:
            return (
                "Other tables inherit from it, and a statement on it could put their rows in the wrong table. "
                "Those in the config are repaired by themselves. Correct by hand what still differs then."
            )
        if not self._structure.is_transactional:
            return "Its storage engine cannot roll back. Load it again, or convert it to InnoDB and validate again."
        cells = Cells(self.table, self.dialect, Spellings())
        for pair in pairing.pairs:
            if not self._has_literals(pair):
                return f"The target does not store {pair.name} as it is compared, so no statement can name its values."
            if not pairing.key and not cells.can_identify(pair):
                return f"It has no key, and {pair.name} cannot be matched exactly. Give it a `pk`, or load it again."
        return None

    def _has_literals(self, pair: Pair) -> bool:
        """Whether the compared values can be written back as the target stores them."""
        if not pair.is_comparable or pair.form == "tagged":
            return False
        if self.dialect.stores_spellings and is_spelled(pair):
            return True
        as_other_text = pair.target.kind in TEXTS and pair.form not in ("text", "trimmed")
        return not (as_other_text and (pair.form == "binary" or pair in self.table.pairing.identity))


def _drop_statements_with_nul(repair: Repair) -> None:
    """A client drops the rest of a line after a NUL, closing quote included, and would run later values as SQL."""
    for statements in (repair.structure, repair.deletes, repair.writes):
        with_nul = sum("\0" in each for each in statements)
        if with_nul:
            statements[:] = [each for each in statements if "\0" not in each]
            repair.by_hand.append(
                f"Left out: {counted(with_nul, 'statement')} with a NUL character, which the target cannot store. "
                "Take it out of the source."
            )
