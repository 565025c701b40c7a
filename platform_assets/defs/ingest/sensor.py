"""Turns files that arrive into ingest runs."""

import hashlib
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import dagster as dg

from platform_assets.core.errors import CouldNotRun, Unavailable
from platform_assets.core.project import Project
from platform_assets.core.wording import counted
from platform_assets.defs import resources
from platform_assets.defs.dead_runs import end_dead_runs
from platform_assets.defs.idle import Pace, activity
from platform_assets.defs.ingest import specs
from platform_assets.defs.ingest.assets import JOB, STEP, IngestConfig
from platform_assets.defs.ingest.unmatched import unmatched_check, unreadable_check
from platform_assets.defs.runs import Attempts, is_running
from platform_assets.defs.steps import cut_messages
from platform_assets.ingestion.inbox.late_writes import unique_name
from platform_assets.ingestion.inbox.quiet_period import Watch
from platform_assets.ingestion.load.outcome import source_lock
from platform_assets.ingestion.sources.source import Source
from platform_assets.services import alerts, ingest
from platform_assets.services.run_locks import is_loading_first
from platform_assets.storage.locks import is_locked

LISTING_SECONDS = 35


class _Cursor(Watch, Attempts):
    unreadable: bool = False
    inbox_check: str = ""  # A digest of the result that was last recorded.

    def if_changed(self, check: dg.AssetCheckEvaluation) -> list[dg.AssetCheckEvaluation]:
        before, self.inbox_check = self.inbox_check, hashlib.sha256(repr(check.metadata).encode()).hexdigest()
        return [] if before == self.inbox_check else [check]


def _find_files(project: Project, sources: Sequence[Source], is_idle: bool) -> ingest.Queue:
    """A store that stays silent would outlast the tick, and Dagster would then drop the cursor too."""
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(ingest.find_files, project, sources, is_idle=is_idle).result(LISTING_SECONDS)
    except TimeoutError:
        raise Unavailable(f"It gave no answer in {LISTING_SECONDS} s.") from None
    finally:
        thread.shutdown(wait=False)


def inbox_sensor(sources: Sequence[Source]) -> dg.SensorDefinition:
    pace = Pace()

    @dg.sensor(
        job_name=JOB,
        minimum_interval_seconds=5,
        default_status=dg.DefaultSensorStatus.RUNNING,
        required_resource_keys=resources.KEYS,
    )
    def files_in_inbox(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Starts one run for the files that have come to rest in the inbox, and tries again if they stay."""
        project = resources.open_project(context.resources)
        watch, now = _Cursor.model_validate_json(context.cursor or "{}"), time.time()
        end_dead_runs(project, context.instance)
        is_idle = not pace.is_due(activity(project, context.instance)) and not watch.seen and not watch.unreadable
        try:
            queue = _find_files(project, sources, is_idle)
        except (CouldNotRun, OSError) as error:
            events = []
            if not watch.unreadable:  # Once for each outage, since no run starts that could report it.
                events = watch.if_changed(unreadable_check(error))
                alerts.notify_error(project, "The inbox cannot be read", error)
            watch.unreadable = True
            return dg.SensorResult(
                skip_reason=f"The inbox cannot be read. {error}", asset_events=events, cursor=watch.model_dump_json()
            )
        watch.unreadable = False
        batches, unmatched = queue.files, queue.unmatched
        events = watch.if_changed(unmatched_check(unmatched, project.console))
        ready = watch.stable_files(batches, project.settings.ingest.quiet_seconds, now)
        ready = {name: files for name, files in ready.items() if not is_locked(project, source_lock(name))}
        versions = {unique_name(arrival): arrival.version for files in ready.values() for arrival in files}

        def skip(reason: str) -> dg.SensorResult:
            unmatched_names = cut_messages([str(file.message) for file in unmatched], project.console.files(), 5)
            return dg.SensorResult(
                skip_reason=" ".join([reason, *unmatched_names]), asset_events=events, cursor=watch.model_dump_json()
            )

        if not batches:
            return skip("No file is waiting.")
        if is_loading_first(project) or is_running(context.instance, JOB, assets=specs.keys_of(sources)):
            return skip("An ingest run is under way.")
        if not ready:
            return skip(f"{counted(len(watch.seen), 'file')} may still be being written, or loaded by another run.")
        key = watch.next_key(versions, now, context.instance)
        if not key:
            return skip(
                f"The last run left {counted(len(versions), 'file')}. Next try in {watch.retry_at - now:.0f} s."
            )
        chosen = [source for source in sources if source.table_name in ready]
        request = dg.RunRequest(
            run_key=key,
            asset_selection=specs.keys_of(chosen),
            asset_check_keys=specs.check_keys_of(chosen),
            run_config=dg.RunConfig(ops={STEP: IngestConfig(ready=versions)}),
        )
        return dg.SensorResult(run_requests=[request], asset_events=events, cursor=watch.model_dump_json())

    return files_in_inbox
