"""The `discard_bad_rows` job."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg
from pydantic import Field

from platform_assets.defs import resources
from platform_assets.defs.ingest import specs
from platform_assets.defs.ingest.assets import source_events
from platform_assets.defs.steps import open_step
from platform_assets.ingestion.dlq.selection import Selection
from platform_assets.ingestion.sources.source import Source
from platform_assets.services.dlq.discard import discard_rows, parse_ids

JOB, STEP = "discard_bad_rows", "discard_rows"


class DiscardConfig(dg.Config):
    source: str
    by: str = Field(description="Your name, which is kept with the rows.")
    reason: str = Field(description="Why, which is kept with the rows.")
    ids: list[str] = Field(default=[], description="Only these rows, such as L3-R14 for line 14 of load 3.")
    load_id: int | None = Field(default=None, description="Only this load's rows.")
    column: str | None = Field(default=None, description="Only rows with an error in this column.")
    value: str | None = Field(default=None, description="Only rows with this bad value in that column.")
    cause: str | None = Field(default=None, description="Only rows with this cause.")
    expect: int | None = Field(default=None, description="Discard nothing unless this many rows are selected.")


def discard_job(sources: Sequence[Source]) -> dg.JobDefinition:
    @dg.op(name=STEP, out={}, required_resource_keys=resources.KEYS)
    def discard(context: dg.OpExecutionContext, config: DiscardConfig) -> Iterator[Any]:
        with open_step(context) as step:
            ids = parse_ids(config.ids)
            chosen = Selection(config.source, config.load_id, config.column, config.value, config.cause, ids)
            done = discard_rows(step.project, sources, chosen, config.by, config.reason, config.expect)
            step.report(done)
            events = source_events(step.project, [each for each in sources if each.table_name == config.source], [])
        about: dict[str, Any] = {"rows_discarded": done.rows, "discarded_by": config.by, "reason": config.reason}
        for event in events:
            # With no load the DLQ is only observed, but a discard has changed it.
            if isinstance(event, dg.AssetObservation) and event.asset_key == specs.dlq_key(config.source):
                yield dg.AssetMaterialization(event.asset_key, metadata={**event.metadata, **about})
            else:
                yield event

    @dg.job(name=JOB, description="Closes bad rows that nobody will correct, and keeps them with the reason.")
    def discard_bad_rows() -> None:
        discard()

    return discard_bad_rows
