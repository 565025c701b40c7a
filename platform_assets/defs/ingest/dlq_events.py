"""What a source's DLQ asset and its check show."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from platform_assets.core.console_links import ConsoleLinks
from platform_assets.core.wording import quoted
from platform_assets.defs.ingest import specs
from platform_assets.defs.steps import cut_table, table
from platform_assets.ingestion.dlq import dead_letters
from platform_assets.ingestion.dlq.dead_letters import DeadLetter
from platform_assets.ingestion.load.load_log import Load
from platform_assets.warehouse.session import Session

SHOWN_CAUSES = 10
NEWEST_ROWS, NEWEST_LOADS = 20, 10


def dlq_events(
    session: Session, source: str, loads: Sequence[Load], console: ConsoleLinks
) -> Iterator[dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation]:
    key, waiting = specs.dlq_key(source), dead_letters.summary(session, source)
    shown = _evidence(session, source, loads, waiting, console.bad_rows(source))
    metadata = {"dagster/row_count": waiting.open_rows, **shown}
    if any(load.status in ("loaded", "undone") or (load.status == "rejected" and load.rows_invalid) for load in loads):
        yield dg.AssetMaterialization(key, metadata=metadata)
    else:
        yield dg.AssetObservation(key, metadata=metadata)
    yield dg.AssetCheckEvaluation(
        asset_key=key,
        check_name=specs.EMPTY,
        passed=not waiting.open_rows,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"open_rows": dg.MetadataValue.int(waiting.open_rows), **(shown if waiting.open_rows else {})},
    )


def _evidence(
    session: Session, source: str, loads: Sequence[Load], waiting: dead_letters.Summary, link: str
) -> dict[str, Any]:
    """Even an empty DLQ gives each table, or the asset's overview would go on showing an earlier one."""
    causes = [{"rows": rows, "column": column, "cause": cause} for column, cause, rows in waiting.causes]
    # A bare address cannot wrap, and pushes the causes off the overview.
    metadata: dict[str, Any] = {"console": dg.MetadataValue.md(f"[Correct these rows in the console]({link})")}
    metadata |= cut_table("most_common_causes", causes, link, SHOWN_CAUSES)
    if waiting.counted < waiting.open_rows:
        metadata["causes_counted_in"] = f"the oldest {waiting.counted:,} rows"
    newest = _newest_rows(session, source, loads) if waiting.open_rows else []
    oldest = [row for row in waiting.sample if row not in newest]
    metadata["newest_rows"] = _rows_table(newest)
    metadata["oldest_rows"] = _rows_table(oldest)
    more = waiting.open_rows - len(newest) - len(oldest)
    metadata["rows_not_shown"] = f"{more:,} more, in the console" if more > 0 else "none"
    return metadata


def _newest_rows(session: Session, source: str, loads: Sequence[Load]) -> list[DeadLetter]:
    """Some rows of each file that this run found bad rows in, or else of the last file that has any open."""
    query = f"select distinct load_id from {dead_letters.OPEN.name} where source = ?"
    with_rows = sorted((load_id for (load_id,) in session.execute(query, [source])), reverse=True)
    own = {load.load_id for load in loads}
    chosen = [load_id for load_id in with_rows if load_id in own][:NEWEST_LOADS] or with_rows[:1]
    return [
        row
        for load_id in chosen
        for row in dead_letters.open_rows(session, source, NEWEST_ROWS // len(chosen), load_id)
    ]


def _rows_table(rows: Sequence[DeadLetter]) -> dg.MetadataValue:
    """In two columns: with more, the UI leaves the cause no room."""
    return table([{"row": f"{row.source_filename}, line {row.file_row_number}", "cause": _cause(row)} for row in rows])


def _cause(row: DeadLetter) -> str:
    causes = []
    for error in row.validation_errors:
        if error["column_name"]:
            causes.append(f"{error['column_name']} {quoted(error['column_value'] or '')}: {error['error_msg']}")
        else:
            causes.append(f"{error['error_msg']}: {row.bad_values}")
    return "; ".join(causes)
