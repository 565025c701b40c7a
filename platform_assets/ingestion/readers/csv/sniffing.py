"""Proposes the columns and options of a file that has no source yet, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from platform_assets.ingestion.readers.batch import FileLayout
from platform_assets.ingestion.readers.csv.dialect import Dialect
from platform_assets.ingestion.readers.layout.header import likely_header
from platform_assets.ingestion.readers.layout.proposal import likely_layout


def sniffed(head: Sequence[str], dialects: Sequence[Dialect]) -> FileLayout:
    def fit(dialect: Dialect) -> tuple[int, int]:
        """How many rows have the header's width, and that width."""
        rows = list(dialect.rows(head))
        width = len(likely_header(rows))
        if width < 2:
            width, count = Counter(len(row) for row in rows if row).most_common(1)[0]
            # With no header, "1,5" on each line is more likely a number than two columns.
            return (count, width) if width > 1 and count == sum(map(bool, rows)) else (0, 1)
        return sum(len(row) == width or row[width:] == [""] for row in rows), width

    # A comma also stands in numbers and text, so another separator that fits as many rows is the likelier.
    dialect = max(dialects, key=lambda each: (fit(each)[0], each.delimiter != "," and fit(each)[0] > 0, fit(each)[1]))
    plain = max((replace(each, quoting=False) for each in dialects), key=fit)
    options: dict[str, object] = {}
    separator, text = re.escape(dialect.delimiter), "".join(head)
    has_null = re.search(rf"(?m)(^|{separator})\\N({separator}|\r?$)", text)
    escaped = replace(dialect, escaped=True)
    # A value of several lines also gives more rows without quoting, so that alone is no evidence.
    has_ditto = any('"' in row for row in plain.rows(head))
    gains_rows = fit(plain)[0] > fit(dialect)[0] and (has_ditto or text.count('"') % 2 == 1)
    quotes_misfit = gains_rows or _is_malformed(head, dialect)
    if has_null or (_is_malformed(head, dialect) and not _is_malformed(head, escaped)) or fit(escaped) > fit(dialect):
        dialect, options["escape"] = escaped, "\\"
    elif quotes_misfit and '"' in text and _has_only_lone_quotes(head, plain):
        dialect, options["quoting"] = plain, False
    layout = likely_layout(list(dialect.rows(head)))
    return replace(layout, options=layout.options | options)


def _is_malformed(head: Sequence[str], dialect: Dialect) -> bool:
    try:
        list(dialect.rows(head, strict=True))
    except csv.Error as error:
        return "expected after" in str(error)  # The head may well end inside a value.
    return False


def _has_only_lone_quotes(head: Sequence[str], plain: Dialect) -> bool:
    """Whether each line with a quote mark is a whole row, and no cell is in quotes."""
    rows = list(plain.rows(head))
    width = Counter(map(len, rows)).most_common(1)[0][0]
    marked = [row for row in rows if any('"' in cell for cell in row)]
    return all(len(row) == width and not any(re.fullmatch('".*"', cell) for cell in row) for row in marked)
