"""The change data capture tools that write flat files, and the columns by which each is known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_WRAPPERS = ("_airbyte_data.", "payload.", "record.")


@dataclass(frozen=True)
class Tool:
    """Columns are named in lower case, and without their wrapper."""

    name: str
    own_columns: str  # A pattern for those that the tool adds.
    markers: tuple[str, ...]  # The best first.
    orders: tuple[tuple[str, ...], ...]  # The best first.
    to_get_an_order: str
    op: str | None = None  # The column that distinguishes inserts from updates.
    remark: str | None = None


DMS = Tool(
    "DMS",
    r"op|ar_h_.*|transact_(id|seq)",
    ("op",),
    (("ar_h_change_seq",), ("transact_seq",)),
    "Set TimestampColumnName on the S3 endpoint, or add a column with AR_H_CHANGE_SEQ to the task.",
    op="op",
)
TOOLS = (
    Tool(
        "Airbyte",
        r"_ab_cdc_.*|_airbyte_.*",
        ("_ab_cdc_deleted_at",),
        (
            ("_ab_cdc_cursor",),
            ("_ab_cdc_lsn",),
            ("_ab_cdc_log_file", "_ab_cdc_log_pos"),
            ("_ab_cdc_updated_at",),
            ("_airbyte_extracted_at",),
            ("_airbyte_emitted_at",),
        ),
        "Keep _ab_cdc_lsn, _ab_cdc_cursor or _ab_cdc_updated_at in the file.",
    ),
    Tool(
        "Fivetran",
        r"_fivetran_(synced|deleted)",
        ("_fivetran_deleted",),
        (("_fivetran_synced",),),
        "Keep _fivetran_synced in the file.",
    ),
    Tool(
        "Singer",
        r"_sdc_(deleted_at|lsn|sequence|extracted_at|received_at|batched_at|table_version|sync_started_at)",
        ("_sdc_deleted_at",),
        (("_sdc_lsn",), ("_sdc_sequence",), ("_sdc_extracted_at",), ("_sdc_received_at",), ("_sdc_batched_at",)),
        "Set add_record_metadata on the target.",
    ),
    Tool(
        "Debezium",
        r"__(deleted|op|(source_)?(lsn|file|pos|row|ts_[mun]s|table|schema|db|txid|snapshot|sequence))",
        ("__deleted", "__op"),
        (
            ("__lsn",),
            ("__source_lsn",),
            ("__file", "__pos", "__row"),
            ("__source_file", "__source_pos", "__source_row"),
            ("__file", "__pos"),
            ("__source_file", "__source_pos"),
            *((f"__{clock}",) for clock in ("source_ts_ns", "source_ts_us", "source_ts_ms", "ts_ns", "ts_us", "ts_ms")),
        ),
        "Set add.fields on the transformation to lsn for PostgreSQL, or to file,pos,row for MySQL.",
        op="__op",
        remark="Flattened events are not decoded. Have the connector write decimals and times as text, with "
        "decimal.handling.mode=string and time.precision.mode=isostring.",
    ),
    DMS,
)


def wrapper_of(headers: Sequence[str]) -> str:
    """The object that holds a tool's row, as a prefix of its columns' names. Empty if the row is at the top."""
    for wrapper in _WRAPPERS:
        inside = [header.removeprefix(wrapper) for header in headers if header.startswith(wrapper)]
        if inside and (wrapper == "_airbyte_data." or tool_of(inside) not in (None, DMS)):
            return wrapper
    return ""


def tool_of(columns: Sequence[str]) -> Tool | None:
    """The tool whose delete marker is there, or else one whose other columns are."""
    names = [column.lower() for column in columns]
    with_marker = (tool for tool in TOOLS if set(tool.markers) & set(names))
    with_others = (tool for tool in TOOLS if tool is not DMS and any(re.fullmatch(tool.own_columns, n) for n in names))
    return next(with_marker, None) or next(with_others, None)
