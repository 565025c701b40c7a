"""PostgreSQL's literals, type names and connection."""

from collections.abc import Mapping
from typing import Any, ClassVar

from platform_assets.warehouse.primitives.syntax import Syntax


class PostgreSQLSyntax(Syntax):
    types: ClassVar[Mapping[str, str]] = {
        "text": "text",
        "integer": "bigint",
        "float": "double precision",
        "boolean": "boolean",
        "date": "date",
        "time": "time without time zone",
        "timestamp": "timestamp without time zone",
        "instant": "timestamp with time zone",
        "json": "jsonb",
        "uuid": "uuid",
        "binary": "bytea",
    }

    def decimal_type(self, precision: int, scale: int) -> str:
        return f"numeric({precision},{scale})"

    def binary_literal(self, hex_digits: str) -> str:
        return f"decode('{hex_digits}', 'hex')"

    def array_literal(self, json_array: str, array_type: str) -> str:
        record = self.text_literal(f'{{"v":{json_array}}}')
        return f"(select v from jsonb_to_record({record}) as given (v {array_type}))"


SYNTAX = PostgreSQLSyntax()


def connect(server: str, url: str = "", **options: Any) -> Any:
    """Takes psycopg's options. `server` names it in the log, and must hold no secret."""
    from platform_assets.core.connections import postgresql

    return postgresql.connect(server, url, **options)
