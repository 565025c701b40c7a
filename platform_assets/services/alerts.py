"""Notifies a file's owners of its errors by email, and the data team of each run and each incident."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from platform_assets.core.config.deployment import Verbosity, read_variables
from platform_assets.core.errors import CouldNotRun
from platform_assets.core.project import Project
from platform_assets.core.state import StateStore, open_state
from platform_assets.core.wording import counted, printable
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.outcome import Outcome
from platform_assets.ingestion.sources.source import Source
from platform_assets.notifications import outbox
from platform_assets.notifications.notification import Notification
from platform_assets.services.load_mail import mail_about, needs_attention
from platform_assets.storage.locks import distributed_lock
from platform_assets.warehouse.connect import open_warehouse

log = logging.getLogger(__name__)

# Or mail that was switched off for a year would come all at once.
OLDEST_NEWS = timedelta(days=7)

_INCIDENTS = "incidents"
_NOTIFIED, _OWN_RUNS = "loads told", "runs that may owe mail"


def expect_mail(project: Project, state: StateStore, run_id: str) -> None:
    """Called before loads. Mail is then computed from the load log, so a crash after a commit cannot lose it."""
    if not project.variables.is_set("SMTP_HOST"):
        return
    # The log may be shared with other projects, which send their own mail.
    state.write(_OWN_RUNS, run_id, {"time": load_log.now().isoformat()})
    if not state.read(_NOTIFIED):
        # A time, since load ids start again in another warehouse.
        state.write(_NOTIFIED, "through", {"time": load_log.now().isoformat()})


def _queue_mail(project: Project, state: StateStore, sources: Sequence[Source]) -> None:
    with_owners = {source.table_name: source for source in sources if source.notification_emails}
    with distributed_lock(project, outbox.LOCK):
        notified = state.read(_NOTIFIED).get("through")
        if not notified or not project.variables.is_set("SMTP_HOST"):
            return
        since = max(datetime.fromisoformat(notified["time"]), load_log.now() - OLDEST_NEWS)
        with open_warehouse(project, wait_seconds=5) as warehouse, warehouse.reading() as session:
            new, own = load_log.loads_since(session, since), state.read(_OWN_RUNS)
            for load in new:
                if load.run_id in own and load.source in with_owners and needs_attention(load):
                    mail = mail_about(session, with_owners[load.source], load, project.console)
                    outbox.put(state, f"load {load.finished_at} {load.load_id}", mail)
        for run_id, run in own.items():
            if datetime.fromisoformat(run["time"]) < load_log.now() - OLDEST_NEWS:
                state.write(_OWN_RUNS, run_id, None)
        if new:
            state.write(_NOTIFIED, "through", {"time": max(str(load.finished_at) for load in new)})


def summary(project: Project, outcome: Outcome, unmatched: Sequence[Load]) -> tuple[str, str] | None:
    """Returns the subject and text of the run's post to the webhook, if it gets one."""
    posts_loads = read_variables(Verbosity, project.variables.plain).webhook_events == "all"
    if not outcome.errors and not (outcome.loads and posts_loads):
        return None
    statuses = [f"{number:,} {status}" for status, number in Counter(load.status for load in outcome.loads).items()]
    if outcome.errors:
        statuses.append(f"{counted(len(outcome.errors), 'source')} could not load")
    subject = "Ingest: " + ", ".join(statuses)
    # Counts only. Row values go to the file's owners, and not to a channel.
    files = [
        f"{load.source_filename}: {load.status}, {counted(load.rows_read, 'row')}, {load.rows_invalid:,} bad. "
        f"{project.console.load(load.load_id)}"
        for load in outcome.loads
    ]
    unmatched_names = [
        f"{load.source_filename}: {'matches no source' if load.status == 'unmatched' else 'cannot be unpacked'}"
        for load in unmatched
    ]
    return subject, "\n".join(map(printable, [*outcome.errors, *files, *unmatched_names]))


def _with_run(text: str, run_id: str) -> str:
    return f"{text}\nRun {run_id}" if run_id else text


def notify_incidents(project: Project, title: str, states: Mapping[str, str | None], run_id: str = "") -> None:
    """`states` has what is wrong under each name, or None. An incident is reported once, when it begins."""
    state, is_set = open_state(project), project.variables.is_set
    with distributed_lock(project, outbox.LOCK):
        ongoing = state.read(_INCIDENTS)
        for name, wrong in states.items():
            if wrong and name not in ongoing:
                subject, text = f"{title} alert: {name}", _with_run(wrong, run_id)
                if is_set("WEBHOOK_URL"):
                    outbox.put(state, f"incident {name} webhook", Notification("webhook", subject, text))
                if is_set("SMTP_HOST") and is_set("DATA_TEAM_EMAIL"):
                    outbox.put(state, f"incident {name} email", Notification("email", subject, text))
                state.write(_INCIDENTS, name, {"since": load_log.now().isoformat()})
            elif not wrong and name in ongoing:
                state.write(_INCIDENTS, name, None)
    notify(project, [])


def notify_error(project: Project, subject: str, cause: object, run_id: str = "") -> None:
    notify(project, [], run_id, (subject, str(cause)))


def notify(
    project: Project, sources: Sequence[Source], run_id: str = "", post: tuple[str, str] | None = None
) -> list[str]:
    """Queues what is new and sends what is due. Whatever goes wrong here, the loads stay committed."""
    if not any(map(project.variables.is_set, ("SMTP_HOST", "WEBHOOK_URL"))):
        return []
    import sqlalchemy as sa  # Slow to import, and a load into DuckDB has no other use for it.

    try:
        state = open_state(project)
        if post and project.variables.is_set("WEBHOOK_URL"):
            outbox.put(
                state,
                f"run {run_id} {post[0]}",
                Notification("webhook", post[0], _with_run(post[1], run_id)),
            )
        try:
            if sources:
                _queue_mail(project, state, sources)
        except CouldNotRun as error:  # The webhook must still be able to say that the warehouse is down.
            log.warning("Mail waits until the load log can be read. %s", error)
        return outbox.flush(state, project)
    except (CouldNotRun, OSError, sa.exc.SQLAlchemyError) as error:
        log.warning("Notifications could not be sent: %s", error)
        return [str(error)]
