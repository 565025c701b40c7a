"""What Debezium writes in place of a large value that an update did not change."""

import base64
import hashlib
import json
import uuid
from typing import Any

DEFAULT_PLACEHOLDER = "__debezium_unavailable_value"


class Placeholder:
    """The connector writes one setting in whichever form the column's type can hold."""

    def __init__(self, setting: str) -> None:
        content = bytes.fromhex(setting[4:]) if setting.startswith("hex:") else setting.encode()
        text = content.decode(errors="replace")
        self._hstore = {text: text}
        self._texts = {
            text,
            base64.b64encode(content).decode(),
            base64.urlsafe_b64encode(content).decode(),
            content.hex(),
            json.dumps(self._hstore, separators=(",", ":")),
            str(uuid.UUID(bytes=hashlib.md5(content, usedforsecurity=False).digest(), version=3)),
        }
        numbers = memoryview(content).cast("b").tolist()
        self._arrays: list[Any] = [numbers, *([each] for each in self._texts)]

    def matches(self, value: Any) -> bool:
        if isinstance(value, str):
            return value in self._texts
        if isinstance(value, list):
            return value in self._arrays
        return bool(value == self._hstore)
