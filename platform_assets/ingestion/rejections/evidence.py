"""What the load log stores about a file, so that later files can be compared with it."""

import json
from dataclasses import dataclass, field


@dataclass(frozen=True)
class FileEvidence:
    # If a name comes again with new rows, this lists the rejected loads that the file was shown to correct.
    # It is None if the file corrects every rejected file of its name.
    corrects: list[int] | None = None
    keys: list[str] = field(default_factory=list)  # The keys of a rejected file's rows, as the DLQ writes them.
    has_more_keys: bool = False  # Whether the file had more keys than the log has room for.
    rows_without_key: int = 0
    is_snapshot: bool = False  # As in `Staged`.
    origins: list[list[str]] = field(default_factory=list)  # The `Origin`s of the file's Debezium events.

    def to_json(self) -> str | None:
        defaults = vars(FileEvidence())
        stored = {name: value for name, value in vars(self).items() if value != defaults[name]}
        return json.dumps(stored) if stored else None

    @classmethod
    def from_json(cls, text: str | None) -> "FileEvidence":
        return cls(**json.loads(text)) if text else cls()

    def corrects_namesake(self, rejected_load_id: int) -> bool:
        return self.corrects is None or rejected_load_id in self.corrects
