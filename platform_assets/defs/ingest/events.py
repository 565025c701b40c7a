"""A source's materializations and check results after some loads."""

from collections.abc import Iterator, Sequence

import dagster as dg

from platform_assets.defs.ingest import specs
from platform_assets.defs.steps import table
from platform_assets.ingestion.dlq import dead_letters
from platform_assets.ingestion.inbox import freshness
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_of
from platform_assets.ingestion.load.table import location
from platform_assets.ingestion.rejections import unresolved
from platform_assets.ingestion.sources.source import Source
from platform_assets.warehouse.session import Session

SHOWN_LOADS = 50


def events_of(
    session: Session, source: Source, loads: Sequence[Load]
) -> Iterator[dg.AssetMaterialization | dg.AssetCheckEvaluation]:
    name, is_feed = source.table_name, not mode_of(source).has_table
    changed = [load for load in loads if load.status in ("loaded", "undone")]
    if changed:
        loaded = [load for load in changed if load.status == "loaded"]
        rows = sum(load.rows_read - load.rows_invalid for load in loaded)
        yield dg.AssetMaterialization(specs.bronze_key(name), metadata={"rows_loaded": rows, "loads": _listed(loads)})
        if not is_feed:
            counts = {what: sum(getattr(load, what) for load in loaded) for what in ("inserted", "updated", "deleted")}
            counts["dagster/row_count"] = location.row_count(session, source)
            yield dg.AssetMaterialization(specs.table_key(name), metadata=counts)

    # A feed's rejected file holds gold until it is answered, so its check stays red that long.
    rejected = unresolved.rejections_of(session, name) if is_feed else unresolved.unresolved_rejections(loads)
    yield dg.AssetCheckEvaluation(
        asset_key=specs.bronze_key(name),
        check_name=specs.ACCEPTED,
        passed=not rejected,
        metadata={"rejected": _listed(rejected)} if rejected else {},
    )

    if freshness.is_expected(source):
        yield on_time(session, source)

    waiting = dead_letters.summary(session, name)
    shown = {
        "most_common_causes": table(
            [{"rows": n, "column": column, "cause": cause} for column, cause, n in waiting.causes]
        ),
        "oldest_rows": table(
            [
                {
                    "file": row.source_filename,
                    "line": row.file_row_number,
                    "cause": row.causes,
                    "values": row.bad_values,
                }
                for row in waiting.sample
            ]
        ),
    }
    if waiting.counted < waiting.open_rows:
        shown["causes_counted_in"] = dg.MetadataValue.text(f"the oldest {waiting.counted:,} rows")
    yield dg.AssetMaterialization(specs.dlq_key(name), metadata={"dagster/row_count": waiting.open_rows, **shown})
    yield dg.AssetCheckEvaluation(
        asset_key=specs.dlq_key(name),
        check_name=specs.EMPTY,
        passed=not waiting.open_rows,
        severity=dg.AssetCheckSeverity.WARN,
        metadata={"open_rows": dg.MetadataValue.int(waiting.open_rows), **(shown if waiting.open_rows else {})},
    )


def on_time(session: Session, source: Source) -> dg.AssetCheckEvaluation:
    missing = freshness.overdue(source, load_log.since_last_delivery(session, source.table_name), load_log.now())
    return dg.AssetCheckEvaluation(
        asset_key=specs.bronze_key(source.table_name),
        check_name=specs.ON_TIME,
        passed=not missing,
        description="An expected file is missing." if missing else "No file is overdue.",
        metadata={"missing": missing} if missing else {},
    )


def _listed(loads: Sequence[Load]) -> dg.MetadataValue:
    return table(
        [
            {
                "load": load.load_id,
                "file": load.source_filename,
                "status": load.status,
                "rows": load.rows_read,
                "bad": load.rows_invalid,
                "message": load.message,
            }
            for load in loads[-SHOWN_LOADS:]
        ]
    )
