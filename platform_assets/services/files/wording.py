"""Rewords messages for those who read them in the console or in mail, and have no terminal."""

import re

_REWORDINGS = (
    (r"(days?), 0:00:00", r"\1"),
    (r"Still open in the DLQ", "Still open"),
    (r"earlier DLQ row", "earlier bad row"),
    (r"went to the DLQ(; see `dlq list`)?", "did not load"),
    (r"dismiss it with `loads undo \d+`", "dismiss it"),
    (r" in the console or with `loads undo \d+`", ""),
    (r"run `loads undo (\d+)`", r"undo load \1"),
    (r"Run `dlq export` again", "Download the bad rows again"),
    (r"after `loads undo (\d+)`", r"after undoing load \1"),
    (r"See `metric review \w+`", "Open the review again"),
    (r" To load it again, use `ingest --force`\.", ""),
    (r"load the file once with `ingest --force`", "ask whoever runs this console to force the file in"),
    (r"or declare a source for it in sources/", "or ask whoever runs this console to add a source for it"),
)


def for_console(message: str | None) -> str:
    text = message or ""
    for pattern, replacement in _REWORDINGS:
        text = re.sub(pattern, replacement, text)
    return text
