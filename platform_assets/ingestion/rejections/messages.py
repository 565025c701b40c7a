"""The wording of whole-file rejections, and of the advice on how to resolve one.

These are the rejections that staging and loading decide. A reader's own refusals, such as a missing column or a wrong
encoding, are raised as a `FileError` beside that reader, in `readers`, `cdc`, `parsing` or `validation`.
"""

import json
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from platform_assets.core.wording import counted, listed, quoted
from platform_assets.ingestion.rejections.evidence import FileEvidence

MAX_LINES_LISTED = 10


def too_many_bad_rows(file: str, rows_invalid: int, rows_read: int, allowed: Fraction) -> str:
    return (
        f"{file} has {counted(rows_invalid, 'bad row')} in {rows_read:,}, and "
        f"validation_error_threshold allows {float(allowed * 100):g}%. Correct the file and send it again, "
        "or raise that to load its good rows now."
    )


def repeated_grain(file: str, grain: Sequence[str], total: int, examples: Sequence[Sequence[Any]], unit: str) -> str:
    """Each example has the values of the grain, followed by the first lines that repeat them, and how many do."""
    described = []
    for *key, lines, count in examples:
        values = ", ".join(f"{name} {quoted(str(part))}" for name, part in zip(grain, key, strict=True))
        places = listed([str(line) for line in lines])
        if count > len(lines):
            places += f" and {count - len(lines):,} more"
        described.append(f"{values} is on {unit}s {places}")
    return (
        f"{file} repeats {counted(total, 'value')} of its grain: {'; '.join(described)}. "
        "Keep one row for each, or add the column that tells them apart to the source's grain."
    )


def with_feed_advice(rejection: str, feed: str) -> str:
    return (
        f"{rejection} This was read as the GMV feed {feed}. Its options, such as format and columns, "
        f"go in platform.yaml, under gmv.feeds.{feed}."
    )


def failed_audit(file: str, failures: Sequence[tuple[str, object]]) -> str:
    results = [f"{name} gave {'NULL' if value is None else value}" for name, value in failures]
    return f"{file} failed its audit: {listed(results)}, where 1 passes. Correct the file and send it again."


def value_breaks_audit(file: str, cause: str) -> str:
    return f"{file} has a value that its audit cannot take: {cause}. Correct the file, or the audit_query."


def too_many_deletes(file: str, deleted: int, rows_before: int, max_share: float) -> str:
    return (
        f"{file} would delete {deleted:,} of the table's {counted(rows_before, 'row')}, and "
        f"max_delete_share allows {max_share:.0%}. Send the whole file, or raise that if these rows are gone."
    )


def unfit_values(file: str, reasons: Sequence[tuple[int, str]]) -> str:
    """For values that the warehouse cannot store. Each reason comes with the first line that it applies to."""
    sentences = [f"{file}, row {line}: {reason}." for line, reason in reasons]
    return f"{' '.join(sentences)} Correct the file and send it again."


def same_name_other_content(file: str, earlier_load_id: int) -> str:
    return (
        f"{file} has the name of load {earlier_load_id} and other content, so it could be a correction "
        'or new rows. Set same_name="replace" or same_name="append" on the source. For this file alone, rename it if '
        f"its rows are new, or run `loads undo {earlier_load_id}` and send it again if it is a correction."
    )


def unknown_dlq_ids(file: str, rows: int) -> str:
    return (
        f"{file} has {counted(rows, 'row')} whose _dlq_id is missing, repeated or not that of a bad "
        "row in a loaded file. Appended rows have no key, so these could load twice. Run `dlq export` again, "
        "and keep that column as it is."
    )


def numbers_ordered_as_text(file: str, field: str, shortest: str, longest: str) -> str:
    return (
        f"{file} cannot be put in order: {field} is text, and has numbers of different lengths, such as "
        f"{quoted(shortest)} and {quoted(longest)}. Declare the field as an int or a Decimal."
    )


def how_to_resolve(load_id: int, name_repeats: bool) -> str:
    if name_repeats:
        return (
            "Other deliveries come under that name, so the name alone does not mark a correction. "
            f"Send it again, corrected, and if load {load_id} still stands then, dismiss it with `loads undo {load_id}`."
        )
    return f"Send it again, corrected, under that name, or dismiss it with `loads undo {load_id}`."


def still_rejected(load_id: int, missing_keys: Sequence[str]) -> str:
    """For a file that loaded under the name of a rejected one, and does not correct it."""
    reason = "nothing shows that this file corrects it"
    if missing_keys:
        reason = f"this file has no row for {_format_keys(missing_keys)}"
    return (
        f"Load {load_id}, of the same name, still stands rejected: {reason}. "
        f"Once its rows have loaded, or if they are not wanted, dismiss it with `loads undo {load_id}`."
    )


def rejected_under_other_name(load_id: int, file: str) -> str:
    return (
        f"This file has rows of {file} (load {load_id}), which still stands rejected, as its name differs. "
        f"If this file takes its place, dismiss that one in the console or with `loads undo {load_id}`."
    )


def keyless_rows_stay_open(rows: int, files: Sequence[str]) -> str:
    return (
        f"Still open in the DLQ: {counted(rows, 'bad row')} of {listed(files, 3)}, with no readable key to match "
        "to a row of this file. If this file has the correction, discard the bad row in the console, "
        "and do not correct it there too."
    )


def replaces_rejected(load_id: int, rows_read: int, caveats: Sequence[str]) -> str:
    replaced = f"It takes the place of load {load_id}, which was rejected with {counted(rows_read, 'row')}."
    return " ".join([replaced, *caveats])


def correction_caveats(known: FileEvidence, missing_keys: Sequence[str]) -> list[str]:
    """Lists the ways in which a correction may not cover the rejected file that `known` describes."""
    caveats = []
    if missing_keys:
        caveats.append(f"This file has no row for {_format_keys(missing_keys)}, which that one had.")
    if not known.keys:
        caveats.append("The rows of the two files were not compared.")
    elif known.has_more_keys:
        caveats.append(f"Only {len(known.keys):,} of that file's keys were compared.")
    if known.keys and known.rows_without_key:
        caveats.append(f"{counted(known.rows_without_key, 'row')} of that file had no readable key to compare.")
    return caveats


def _format_keys(keys: Sequence[str]) -> str:
    return listed([" ".join(f"{name}={value}" for name, value in json.loads(key).items()) for key in keys], 3)


PULL_AGAIN = "A pull has no file to send: correct the database or the source, then run `pull`."
NO_ROWS = "The file has no rows."


def empty_file(file: str) -> str:
    return f"{file} has no rows, and its source sets allow_empty=False. Export it again, with its rows."


def possible_rename(file: str, load_id: int, gone: Sequence[str], new: Sequence[str]) -> str:
    lost, gained = (listed([quoted(name, 60) for name in names], 20) for names in (gone, new))
    return (
        f"{file} lacks {lost}, which load {load_id} had, and has the unknown {gained}. If a column was renamed, "
        "its values would be lost. Restore its name, or give the field both names: "
        f"Field(None, validation_alias=AliasChoices({quoted(gone[0], 200)}, {quoted(new[0], 200)})). "
        "If the columns are unrelated, load the file once with `ingest --force`."
    )


def unknown_columns(file: str, names: Sequence[str], extra: str) -> str:
    reason = "forbids other columns" if extra == "forbid" else "would keep other columns, but its table cannot"
    return (
        f"{file} has columns that the model does not: {listed([quoted(name, 60) for name in names], 20)}. "
        f'With extra="{extra}", the model {reason}. Remove them, add a field for each, or set extra="ignore".'
    )
