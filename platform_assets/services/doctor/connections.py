"""Reaches each thing that the settings name. It sends no notification, and writes no file there."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from platform_assets.core.config.deployment import Webhook, read_variables
from platform_assets.core.errors import CouldNotRun, MissingExtra
from platform_assets.core.project import Project
from platform_assets.core.state import has_state, open_state, state_needs_setup
from platform_assets.core.wording import counted, listed
from platform_assets.ingestion.inbox import incoming, undeleted
from platform_assets.ingestion.inbox.names import base_name, printable_name
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.outcome import IN_FLIGHT
from platform_assets.ingestion.sources.source import Source
from platform_assets.migration.config import loading
from platform_assets.migration.snapshot.reading.access import check_access
from platform_assets.notifications import email, outbox
from platform_assets.notifications.notification import NotSent
from platform_assets.services import broker
from platform_assets.services.doctor.diagnosis import ProbeResult
from platform_assets.services.folders import folders_of, lake_files
from platform_assets.warehouse.connect import open_warehouse

STORES = ("warehouse", "state", "lake")
NOT_MOVED = "PostgreSQL answers. The next `ingest` puts the state there, and only then is stored data checked."


def probes(project: Project, sources: list[Source]) -> dict[str, Callable[[], Iterator[ProbeResult]]]:
    if_set = {"mail": ("SMTP_HOST", _mail), "webhook": ("WEBHOOK_URL", _webhook), "broker": (broker.VARIABLE, _broker)}
    return {
        **{name: partial(probe, project) for name, probe in zip(STORES, (_warehouse, _state, _lake), strict=True)},
        "inbox": partial(_inbox, project, sources),
        **{name: partial(probe, project) for name, (given, probe) in if_set.items() if project.variables.is_set(given)},
        **{f"migration {path.name}": partial(_migration, project, path) for path in project.migration_configs},
    }


def _warehouse(project: Project) -> Iterator[ProbeResult]:
    with open_warehouse(project) as warehouse, warehouse.reading() as session:
        yield "ok", f"It answers, and has logged {counted(len(load_log.loads(session)), 'file')}."


def _state(project: Project) -> Iterator[ProbeResult]:
    if state_needs_setup(project):
        yield "warning", NOT_MOVED
        return
    if not has_state(project):
        yield "ok", "There is none yet."
        return
    state = open_state(project)
    in_flight, unsent = state.read(IN_FLIGHT), outbox.waiting(state)
    yield "ok", "It can be read."
    if in_flight:
        advice = "The next `ingest` finishes it, or says what keeps its file from the archive."
        yield "warning", f"A load of {listed(list(in_flight))} is running, or was interrupted. {advice}"
    if unsent:
        yield "warning", f"The outbox holds {counted(len(unsent), 'notification')}. {unsent[0]}"


def _lake(project: Project) -> Iterator[ProbeResult]:
    files = lake_files(project)
    files.names("gold_history")
    yield "ok", f"{files.location} can be listed."


def _inbox(project: Project, sources: list[Source]) -> Iterator[ProbeResult]:
    folders = folders_of(project)
    waiting, unmatched = incoming.assign(folders.arrivals(), sources)
    for end in folders.destinations.values():
        folders.open(end).stat("any file")
        if "://" not in end:
            _require_writable(Path(end))
    yield "ok", f"{folders.inbox} has {counted(sum(map(len, waiting.values())), 'file')} to load."
    stuck = undeleted.recorded(project)
    if stuck:
        names = listed([printable_name(base_name(file.location)) for file in stuck])
        message = f"{counted(len(stuck), 'archived file')} could not be deleted from the inbox: {names}."
        outlook = "Each is passed over while it is unchanged, and a later load deletes it once that is allowed."
        yield "warning", f"{message} {outlook} {stuck[-1].reason}"
    yield from (("warning", str(load.message)) for load in unmatched if load.status == "rejected")
    names = listed([load.source_filename for load in unmatched if load.status == "unmatched"])
    if names:
        yield "warning", f"No source takes {names}. Rename each, or declare its source: see `source infer`."


def _require_writable(folder: Path) -> None:
    existing = next(each for each in (folder, *folder.parents) if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise CouldNotRun(
            f"No file can be moved to {folder}, so each source stops after one load. "
            f"Make {existing} a folder that this user may write to."
        )


def _mail(project: Project) -> Iterator[ProbeResult]:
    try:
        email.try_signing_in(email.settings_of(project))
    except NotSent as error:
        raise CouldNotRun(f"Mail cannot be sent: {error}. Check the SMTP_ variables.") from None
    yield "ok", "The server answers. No mail was sent."


def _webhook(project: Project) -> Iterator[ProbeResult]:
    url = read_variables(Webhook, project.variables).webhook_url
    if not url or not url.get_secret_value().lower().startswith(("https://", "http://")):
        raise CouldNotRun("WEBHOOK_URL is no URL. Give the whole one, from https:// on.")
    yield "ok", "It is set. It was not called, since that would post."


def _broker(project: Project) -> Iterator[ProbeResult]:
    try:
        import redis
    except ImportError:
        raise MissingExtra(broker.VARIABLE, "cluster") from None
    broker.require_all_shared(project)
    try:
        with redis.Redis.from_url(broker.celery_settings(project)["broker"], socket_timeout=15) as client:
            client.ping()
    except redis.RedisError as error:
        raise CouldNotRun(f"Redis does not answer ({type(error).__name__}). Check {broker.VARIABLE}.") from None
    yield "ok", "Redis answers."


def _migration(project: Project, path: Path) -> Iterator[ProbeResult]:
    read = loading.load(path, project.variables, project=project.root)
    yield from (("warning", each) for each in read.warnings)
    check_access(read, read.by_label.values())
    yield "ok", f"Both databases answer, and the source has its {counted(len(read.by_label), 'table')}."
