"""Everything that decides which of a source's bronze rows are current, as a value that can be stored."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from platform_assets.core.errors import NewerFormat
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.sources.hidden_columns import (
    DELETED,
    LINEAGE_NAMES,
    ORIGIN_LINE,
    ORIGIN_LOAD,
    POSITION,
    UNCHANGED,
)
from platform_assets.warehouse.schema import Column

FORMAT = 1
# These names are stored. A full replacement is a merge whose loads are marked `replaced`.
MERGE, APPEND, REPLACE_BY, CHANGES, FEED = "merge", "append", "replace_by", "changes", "feed"


def schema_of(load: Load) -> str | None:
    """Returns the schema of the table that this load was written to. All of a source's active loads have the same."""
    return json.loads(load.write_mode).get("schema") if load.write_mode else None


@dataclass(frozen=True)
class RowRules:
    mode: str
    columns: tuple[Column, ...]  # The model's columns.
    grain: tuple[str, ...] = ()
    order_by: tuple[str, ...] = ()
    replace_by: tuple[str, ...] = ()
    deletes: bool = False  # Whether bronze marks deletes.
    lineage: bool = False
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)  # The names that each field may have had.
    schema: str | None = None  # The table's schema. It is stored with each load, and has no bearing on the rows.

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def hidden(self) -> list[str]:
        """The columns of a bronze file that follow `_line`."""
        if self.mode in (APPEND, REPLACE_BY):
            return [ORIGIN_LOAD, ORIGIN_LINE]
        if POSITION in self.order_by:
            return [DELETED, POSITION, UNCHANGED]
        return [DELETED] if self.deletes else []

    def renamed(self, stored: Collection[str]) -> dict[str, str]:
        """Maps each renamed field to its former name among a bronze file's `stored` columns, in lower case."""
        found = {}
        for name in self.names:
            former = {alias.lower() for alias in self.aliases.get(name, ())}.intersection(stored)
            if name.lower() not in stored and len(former) == 1:
                found[name] = former.pop()
        return found

    def describe(self) -> str:
        fields = self.order_by or self.replace_by
        return f"{self.mode} ({', '.join(fields)})" if fields else self.mode

    def _write_mode(self) -> dict[str, Any]:
        options = {"order_by": list(self.order_by), "replace_by": list(self.replace_by)}
        flags = {"deletes": self.deletes, "lineage": self.lineage}
        return {"mode": self.mode, **{name: value for name, value in (options | flags).items() if value}}

    def write_mode(self) -> str | None:
        """Returns what the load log stores of these rules, beside the grain."""
        stored = self._write_mode()
        if self.schema:
            stored["schema"] = self.schema
        return None if stored in ({"mode": MERGE}, {"mode": FEED}) else json.dumps(stored)

    def as_of(self, load: Load) -> "RowRules":
        """Returns the rules that this load was written under, over these columns."""
        default_mode = FEED if self.mode == FEED else MERGE
        stored = json.loads(load.write_mode) if load.write_mode else {"mode": default_mode}
        return self._from_write_mode(stored, self.columns, load.grain.split(", ") if load.grain else [])

    def of_table(self, columns: Sequence[Column], latest: Load) -> "RowRules":
        """Returns the rules of a table that has these columns, and this latest load."""
        own = tuple(column for column in columns if column.name not in LINEAGE_NAMES)
        lineage = len(columns) - len(own) == len(LINEAGE_NAMES)
        return replace(self.as_of(latest), columns=own, lineage=lineage, aliases=self.aliases)

    def to_dict(self) -> dict[str, Any]:
        columns = [
            [c.name, c.kind, c.precision, c.scale] if c.kind == "decimal" else [c.name, c.kind] for c in self.columns
        ]
        stored = {"format": FORMAT, **self._write_mode(), "grain": list(self.grain), "columns": columns}
        if self.aliases:
            stored["aliases"] = {name: list(aliases) for name, aliases in self.aliases.items()}
        return stored

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "RowRules":
        if stored["format"] > FORMAT:
            raise NewerFormat("A source's stored rules", stored["format"], FORMAT)
        columns = tuple(Column(name, kind, True, None, *digits) for name, kind, *digits in stored["columns"])
        return replace(cls._from_write_mode(stored, columns, stored["grain"]), aliases=stored.get("aliases", {}))

    @classmethod
    def _from_write_mode(cls, stored: Mapping[str, Any], columns: tuple[Column, ...], grain: list[str]) -> "RowRules":
        order_by, replace_by = (tuple(stored.get(name, ())) for name in ("order_by", "replace_by"))
        deletes, lineage = (stored.get(name, False) for name in ("deletes", "lineage"))
        return cls(
            stored["mode"], columns, tuple(grain), order_by, replace_by, deletes, lineage, schema=stored.get("schema")
        )

    def has_grain_of(self, load: Load) -> bool:
        return set(self.as_of(load).grain) == set(self.grain)

    def can_read(self, load: Load) -> bool:
        """Whether this load's rows mean under these rules what they meant when it was written, whatever the grain."""
        earlier = self.as_of(load)
        if (earlier.mode, self.mode) == (MERGE, CHANGES):  # Its rows are events, none of them a delete.
            return True
        same_fields = earlier.order_by == self.order_by and set(earlier.replace_by) == set(self.replace_by)
        return earlier.mode == self.mode and same_fields
