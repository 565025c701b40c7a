"""Registers gold and its history in the AWS Glue catalog, so that Athena reads them where they lie."""

from contextlib import suppress
from typing import Any

from platform_assets.gmv.serving import TABLES

_TYPES = {"date": "date", "text": "string", "decimal": "decimal(18,2)", "integer": "bigint", "timestamp": "timestamp"}
_FOLDERS = {"daily_gmv": "gold", "gold_history": "gold_history"}
_PARQUET = "org.apache.hadoop.hive.ql.io.parquet"


def register(client: Any, database: str, lake_url: str) -> None:
    """With no partitions to keep up: Athena reads the subfolders of a table's location, and each file has its date."""
    # A role with no right to create databases is refused even if this one is there.
    with suppress(client.exceptions.AlreadyExistsException, client.exceptions.AccessDeniedException):
        client.create_database(DatabaseInput={"Name": database})
    for table in TABLES:
        described = {
            "Name": table.name,
            "TableType": "EXTERNAL_TABLE",
            "Parameters": {"EXTERNAL": "TRUE", "classification": "parquet"},
            "StorageDescriptor": {
                "Columns": [{"Name": column.name, "Type": _TYPES[column.kind]} for column in table.columns],
                "Location": f"{lake_url}/{_FOLDERS[table.name]}/",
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
