"""The email about one file, for owners who have no terminal: what is wrong, its bad rows, and where to correct them."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from platform_assets.core import limits
from platform_assets.core.console_links import ConsoleLinks
from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import counted, printable, quoted
from platform_assets.ingestion.dlq import dead_letters
from platform_assets.ingestion.dlq.dead_letters import DeadLetter
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.rejections import messages
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import Source
from platform_assets.notifications.notification import Attachment, Notification
from platform_assets.services.files.wording import for_console
from platform_assets.warehouse.session import Session

SAMPLE_ROWS = 10
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def needs_attention(load: Load) -> bool:
    is_empty = load.status == "loaded" and not load.rows_read and messages.NO_ROWS in (load.message or "")
    return load.status in ("rejected", "duplicate") or bool(load.rows_invalid) or is_empty


def mail_about(session: Session, source: Source, load: Load, console: ConsoleLinks) -> Notification:
    what, advice = _outcome_and_advice(load)
    is_pull = isinstance(source, DatabaseSource)
    name = printable(load.source_filename)
    cause = for_console(str(load.message).replace(load.source_filename, name))
    parts = [f"{name} {what}.\n{console.load(load.load_id)}", f"What is wrong\n{cause}"]
    steps, attachment = [messages.PULL_AGAIN if is_pull else advice], None
    rows = dead_letters.open_rows(session, load.source, limits.ATTACHED_ROWS + 1, load.load_id)
    if rows:
        parts.append(_samples(session, load, rows))
        steps.append(f"Its bad rows are at {console.bad_rows(load.source, load.load_id)}")
    if rows and not is_pull:
        attachment, note = _workbook(source, load, rows)
        steps.append(note)
    if "`" in cause or is_pull:
        steps.append("If a step needs a command, ask the data team.")
    parts += ["\n".join(["What to do", *steps]), f"Source {load.source}, load {load.load_id}."]
    to = tuple(source.notification_emails or ())
    return Notification("email", f"{load.source_filename} {what}", "\n\n".join(parts), to, attachment)


def _outcome_and_advice(load: Load) -> tuple[str, str]:
    if load.status == "duplicate":
        return "was a duplicate", "If you meant to send new data, check that you picked the right file."
    if load.status == "rejected":
        return "was rejected", "None of it was loaded. Correct it, and send the whole file again under the same name."
    if not load.rows_read:
        return "has no rows", "If it should have had some, export it again and send it under the same name."
    advice = "Its other rows are loaded. Correct the bad ones in the console."
    return f"loaded without {counted(load.rows_invalid, 'bad row')}", advice


def _samples(session: Session, load: Load, rows: Sequence[DeadLetter]) -> str:
    lines = ["Sample rows"]
    for row in rows[:SAMPLE_ROWS]:
        cells = ", ".join(f"{name} {quoted(cell or '')}" for name, cell in row.file_record_data.items())
        lines.append(f"Row {row.file_row_number}: {printable(cells)}\n    {printable(row.causes)}")
    if len(rows) > SAMPLE_ROWS:
        total = session.count(f"{dead_letters.OPEN.name} where source = ? and load_id = ?", [load.source, load.load_id])
        lines.append(f"And {total - SAMPLE_ROWS:,} more.")
    return "\n".join(lines)


def _workbook(source: Source, load: Load, rows: Sequence[DeadLetter]) -> tuple[Attachment | None, str]:
    """Returns the load's DLQ export if an email can carry it, and what to tell the reader about it."""
    from platform_assets.ingestion.dlq.exports import write_export  # It needs polars, which is slow to import.

    instead = "Download them from that page."
    too_large = (
        f"They are not attached, as an email carries at most {limits.ATTACHED_ROWS:,} rows and "
        f"{limits.ATTACHMENT_SIZE // limits.MB} MB. {instead}"
    )
    if len(rows) > limits.ATTACHED_ROWS:
        return None, too_large
    try:
        with TemporaryDirectory() as folder:
            path = write_export(source, rows, Path(folder), "xlsx")
            content = path.read_bytes()
    except (ConfigError, OSError):
        return None, f"They are not attached, as they could not be written to a workbook. {instead}"
    if len(content) > limits.ATTACHMENT_SIZE:
        return None, too_large
    attachment = Attachment(f"{path.stem}-load-{load.load_id}.xlsx", _XLSX, content)
    if load.status == "rejected":
        return attachment, "The attached workbook lists them. It lacks the good rows, so correct the file itself."
    return (
        attachment,
        "Or correct the attached workbook, keep its name and its _dlq columns, and upload it there or put it in the inbox.",
    )
