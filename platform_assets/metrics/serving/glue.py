"""Registers gold and its history in the AWS Glue catalog, so that Athena reads them where they lie."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from platform_assets.warehouse.schema import Column, Table

_TYPES = {"date": "date", "text": "string", "integer": "bigint", "timestamp": "timestamp"}
_PARQUET = "org.apache.hadoop.hive.ql.io.parquet"


def _type_of(column: Column) -> str:
    return f"decimal({column.precision},{column.scale})" if column.kind == "decimal" else _TYPES[column.kind]


def register(client: Any, database: str, locations: Mapping[Table, str]) -> None:
    """With no partitions to keep up: Athena reads the subfolders of a table's location, and each file has its date."""
    # A role with no right to create databases is refused even if this one is there.
    with suppress(client.exceptions.AlreadyExistsException, client.exceptions.AccessDeniedException):
        client.create_database(DatabaseInput={"Name": database})
    for table, location in locations.items():
        described = {
            "Name": table.name,
            "TableType": "EXTERNAL_TABLE",
            "Parameters": {"EXTERNAL": "TRUE", "classification": "parquet"},
            "StorageDescriptor": {
                "Columns": [{"Name": column.name, "Type": _type_of(column)} for column in table.columns],
                "Location": location,
                "InputFormat": f"{_PARQUET}.MapredParquetInputFormat",
                "OutputFormat": f"{_PARQUET}.MapredParquetOutputFormat",
                "SerdeInfo": {"SerializationLibrary": f"{_PARQUET}.serde.ParquetHiveSerDe"},
            },
        }
        try:
            client.create_table(DatabaseName=database, TableInput=described)
        except client.exceptions.AlreadyExistsException:
            # Without SkipArchive, each update would add a table version, of which an account has a quota.
            client.update_table(DatabaseName=database, TableInput=described, SkipArchive=True)
