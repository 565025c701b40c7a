"""Which cells of a batch need no valid value, since their row is an event that does not carry them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from platform_assets.ingestion.rejections.errors import RowError


@dataclass(frozen=True)
class Exemptions:
    cells: Mapping[str, pl.Series] = field(default_factory=dict)  # By field. An invalid cell there becomes NULL.
    deletes: pl.Series | None = None
    errors: Mapping[int, RowError] = field(default_factory=dict)  # Rows that are bad whatever their fields hold.

    def fields_at(self, at: int) -> set[str]:
        return {name for name, exempt in self.cells.items() if exempt[at]}

    def is_delete(self, at: int) -> bool:
        return self.deletes is not None and bool(self.deletes[at])


NO_EXEMPTIONS = Exemptions()
