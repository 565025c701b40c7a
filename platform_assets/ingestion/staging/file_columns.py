"""The columns that a file has, which the load log stores so that the next file can be compared with them."""

import json
import re
from dataclasses import dataclass, field

from platform_assets.ingestion.readers.batch import Batch

_UNNAMED = re.compile(r"\(column \d+\)")
_NAME_LENGTH = 200  # Enough to tell names apart, and keeps the log small.


@dataclass
class FileColumns:
    fields: list[str] = field(default_factory=list)  # The source's fields that the file has a column for.
    unknown: list[str] = field(default_factory=list)  # Its other columns, by the file's names for them.

    def add(self, batch: Batch) -> None:
        if batch.lines.is_empty():
            return
        self.fields = [name for name in batch.cells.columns if name not in batch.unseen]
        names = _surplus_of_header(batch) if batch.surplus is None else batch.surplus
        self.unknown = list(dict.fromkeys([*self.unknown, *(name[:_NAME_LENGTH] for name in names)]))

    def to_json(self) -> str:
        return json.dumps(vars(self), separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "FileColumns":
        stored = json.loads(text)
        return cls(stored["fields"], stored["unknown"])


def _surplus_of_header(batch: Batch) -> list[str]:
    """A separator at the end of each line makes an empty column with no name, which does not count."""
    known = {*batch.headers.values(), "(surplus)"}
    return [
        name
        for name, cell in batch.record(0).items()
        if name not in known and not name.startswith("_dlq_") and (cell or not _UNNAMED.fullmatch(name))
    ]
