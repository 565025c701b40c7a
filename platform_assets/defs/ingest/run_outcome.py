"""Says on the run itself what it loaded, since a run that loads nothing is green too."""

from collections.abc import Sequence

import dagster as dg

from platform_assets.core.console_links import ConsoleLinks
from platform_assets.defs.ingest.events import describe, tally
from platform_assets.defs.steps import cut_messages
from platform_assets.ingestion.load.load_log import Load

# Every run sets it, or a re-execution would keep the value that it inherits.
TAG = "platform_assets/outcome"


def report_outcome(
    context: dg.AssetExecutionContext | dg.OpExecutionContext,
    console: ConsoleLinks,
    loads: Sequence[Load],
    if_none: str = "",
    advice: str = "",
) -> None:
    """`if_none` says in a few words why there are no loads, and `advice` says more in the log."""
    outcome = tally(loads) or if_none
    details = cut_messages([describe(load) for load in loads], console.loads())
    if any(load.status in ("loaded", "undone") for load in loads):
        context.log.info("\n".join([f"{outcome}.", *details]))
    else:
        context.log.warning("\n".join([f"Nothing was loaded: {outcome}. {advice}".strip(), *details]))
        outcome = f"nothing loaded: {outcome}"
    context.instance.add_run_tags(context.run.run_id, {TAG: outcome})
