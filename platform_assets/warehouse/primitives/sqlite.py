"""SQLite's literals, type names and connection."""

import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from platform_assets.warehouse.primitives import LOCK_SECONDS
from platform_assets.warehouse.primitives.syntax import Syntax


class SQLiteSyntax(Syntax):
    types: ClassVar[Mapping[str, str]] = {
        "text": "text",
        "integer": "integer",
        "float": "real",
        "boolean": "boolean",
        "date": "date",
        "time": "time",
        "timestamp": "datetime",
        "json": "json",
        "uuid": "uuid",
        "binary": "blob",
    }

    def _escaped_text(self, text: str) -> str:
        return f"cast({self.binary_literal(text.encode().hex())} as text)"


SYNTAX = SQLiteSyntax()


def connect_read_only(path: Path) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?mode=ro"
    return sqlite3.connect(uri, uri=True, timeout=LOCK_SECONDS, isolation_level=None, check_same_thread=False)
