"""BigQuery's quoting, type names and client. Values are always sent as parameters, so it needs no literals."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from platform_assets.core import identity
from platform_assets.warehouse.primitives.syntax import Syntax

if TYPE_CHECKING:
    from google.cloud.bigquery import Client


class BigQuerySyntax(Syntax):
    types: ClassVar[Mapping[str, str]] = {
        "text": "STRING",
        "json": "STRING",  # The JSON type cannot be compared, and rounds long numbers.
        "integer": "INT64",
        "float": "FLOAT64",
        "boolean": "BOOL",
        "date": "DATE",
        "time": "TIME",
        "timestamp": "DATETIME",
        "instant": "TIMESTAMP",
    }

    def quote(self, name: str) -> str:
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


SYNTAX = BigQuerySyntax()


def connect(project: str, key_file: str | None) -> "Client":
    from google.cloud.bigquery import Client

    return Client(project, identity.for_google(key_file))
