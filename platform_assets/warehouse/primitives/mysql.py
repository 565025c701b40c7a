"""The quoting, literals, type names and connection of MySQL and MariaDB."""

from collections.abc import Mapping
from typing import Any, ClassVar

from platform_assets.warehouse.primitives.syntax import Syntax


class MySQLSyntax(Syntax):
    types: ClassVar[Mapping[str, str]] = {
        "text": "longtext",
        "integer": "bigint",
        "float": "double",
        "boolean": "tinyint",
        "date": "date",
        "time": "time(6)",
        "timestamp": "datetime(6)",
        "json": "json",
        "uuid": "char(36)",
        "binary": "longblob",
    }

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def _escaped_text(self, text: str) -> str:
        return f"_utf8mb4 {self.binary_literal(text.encode().hex())}"

    def real_literal(self, digits: str) -> str:
        return f"cast({digits} as float)"


SYNTAX = MySQLSyntax()


def connect(server: str, **options: Any) -> Any:
    """Takes PyMySQL's options. `server` names it in the log, and must hold no secret."""
    from platform_assets.core.connections import mysql

    return mysql.connect(server, **options)
