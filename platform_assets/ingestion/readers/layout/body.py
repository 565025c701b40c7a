"""Tells the rows under a header that are data from those that are not: totals, footers and other tables."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain

from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.layout.footer import footer_start, without_footer
from platform_assets.ingestion.readers.layout.grid import EXPORT_ID, filled_cells, with_damage
from platform_assets.ingestion.readers.layout.likeness import is_typed, is_value
from platform_assets.ingestion.readers.layout.other_tables import OtherTables
from platform_assets.ingestion.readers.layout.totals import Totals, common_label
from platform_assets.ingestion.rejections.errors import FOOTER, TOTALS, RowError
from platform_assets.ingestion.sources.source import SheetSource
from platform_assets.ingestion.sources.source_columns import fields


class Body:
    """`notes` and `options` are complete after the last batch."""

    def __init__(self, source: SheetSource) -> None:
        self._source = source
        self.notes: list[str] = []
        self.options: dict[str, object] = {}  # What would leave out the rows that were made bad.
        self.hints: list[str] = []  # Options that may be needed, if rows turn out to be bad.

    def rows(self, batches: Generator[Batch]) -> Generator[Batch]:
        """What the source declares is left out, and anything else that is no data is damaged. Raises FileError."""
        with closing(batches):
            filled: Iterator[Batch] = (batch for batch in batches if len(batch.lines))
            first = next(filled, None)
            if first is None:
                return
            is_export = EXPORT_ID in first.record(0)
            filled = chain([first], filled)
            if is_export:
                yield from filled
                return
            totals = tables = None
            for batch, is_last in _with_last(self._without_footer(filled)):
                if totals is None or tables is None:
                    totals, tables = Totals(self._source, batch), OtherTables(self._source, batch)
                    self._hint_at_header(batch)
                tables.check(batch)
                end = footer_start(batch) if is_last else len(batch.lines)
                batch = self._with_bad_footer(batch, end) if is_last else batch
                yield totals.checked(batch, end - 1 if is_last and end else None)
        if totals:
            totals.finish()
            self.notes += totals.notes()
            labels = [label for label in totals.labels if label]
            if labels:
                self.options[TOTALS] = common_label(labels)

    def _without_footer(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        if not self._source.skip_footer:
            return batches
        return (batch for batch in without_footer(batches, self._source, self.notes) if len(batch.lines))

    def _with_bad_footer(self, batch: Batch, start: int) -> Batch:
        footer = range(start, len(batch.lines))
        if not footer:
            if len(filled_cells(batch, start - 1)) <= len(batch.record(0)) / 2:
                self.hints.append("If the file ends in lines that are no data, set skip_footer to their number.")
            return batch
        self.options["skip_footer"] = count = len(footer) + self._source.skip_footer
        advice = f"this looks like a footer. To leave it out, set skip_footer={count} on the source"
        return with_damage(batch, dict.fromkeys(footer, RowError(None, None, FOOTER, advice)))

    def _hint_at_header(self, batch: Batch) -> None:
        row = batch.cells.row(0, named=True)
        has_words = any(row.get(field.name) for field in fields(self._source) if is_typed(field))
        if has_words and not any(map(is_value, filled_cells(batch, 0))):
            option = f"header_rows={self._source.header_rows + 1}" if self._source.header else "skip_rows=1"
            self.hints.append(f"If the first row is a header's, set {option} on the source.")


def _with_last(batches: Iterable[Batch]) -> Iterator[tuple[Batch, bool]]:
    held = None
    for batch in batches:
        if held is not None:
            yield held, False
        held = batch
    if held is not None:
        yield held, True
