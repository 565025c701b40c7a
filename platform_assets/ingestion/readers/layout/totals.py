"""Totals and subtotals, which would double every sum if they loaded. A firm called Total is still a row."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from platform_assets.core.wording import counted, listed, quoted
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.layout.grid import filled_cells, leading_columns, with_damage, without_rows
from platform_assets.ingestion.readers.layout.likeness import is_typed
from platform_assets.ingestion.readers.layout.sums import Numbers, agreement, measures_of, numbers_of
from platform_assets.ingestion.rejections.errors import TOTALS, FileError, RowError
from platform_assets.ingestion.sources.source import SheetSource, model_fields

_STEMS = "(?i-u:tota|sum|som|gesamt)|計|计|тог|ТОГ"  # Quicker to search for than the whole words.
_WORD = r"(?:sub-?|sous-)?total[es]?|(?:sub)?totaal|(?:zwischen|gesamt)?summe|sum[am]?|soma|somme|gesamt|[合小][計计]|итого?"
_LABEL = re.compile(rf"\W*(?:grand |sub )?(?:{_WORD})(?: geral| general| général)?\W*", re.IGNORECASE)
_IN_LABEL = re.compile(rf"\b(?:{_WORD})\b", re.IGNORECASE)
_ALL = re.compile(r"all|overall", re.IGNORECASE)
_STATISTIC = re.compile(r"(average|avg|mean|median|count|min(imum)?|max(imum)?)\W*", re.IGNORECASE)
_LEVELS = 30  # How many subtotals a total of a higher level may span, besides one of the whole file.


@dataclass(frozen=True)
class _Position:
    """The count and the sums of the data rows up to some row."""

    rows: int
    sums: Numbers


@dataclass(frozen=True)
class _Labelled:
    line: int
    label: str
    numbers: Numbers
    end: _Position  # It counts this row too.


class Totals:
    """Takes a file's batches in order. A totals row is left out if `totals_row` names it, and is otherwise a bad row."""

    def __init__(self, source: SheetSource, first: Batch) -> None:
        self._declared = (source.totals_row or "").strip().lower()
        self._measures = measures_of(source, first)
        typed = {first.headers.get(field.name) for field in model_fields(source) if is_typed(field)}
        self._typed_columns = {str(at) for at, name in enumerate(first.record(0)) if name in typed}
        self._position = self._start = _Position(0, np.zeros((2, len(self._measures))))
        self._subtotals: deque[_Position] = deque(maxlen=_LEVELS)
        self._unproven: list[_Labelled] = []  # The first and the latest. A total may stand above its rows.
        self._left_out = 0
        self._lead_their_rows = False
        self._kept_lines: list[str] = []
        self.labels: dict[str, None] = {}  # Of the rows that were made bad.

    def notes(self) -> list[str]:
        notes = [f"Left out {counted(self._left_out, 'totals row')}."] if self._left_out else []
        if self._kept_lines:
            notes.append(
                f"Rows named like totals_row that sum no others were read as data: {listed(self._kept_lines)}."
            )
        return notes

    def checked(self, batch: Batch, last: int | None) -> Batch:
        """`last` is the position of the file's last row, if this batch has it."""
        candidates = self._candidates(batch, last)
        if last is not None and candidates == [last] and not self._unproven and self._is_plainly_data(batch, last):
            return batch  # Nothing is left to compare with the sums.
        numbers = numbers_of(batch, self._measures)
        damage: dict[int, RowError] = {}
        left_out, done = [], 0
        for at in candidates:
            self._advance(numbers[done:at])
            done = at
            cells = filled_cells(batch, at)
            label = next((cell for cell in cells if self._is_label(cell)), "")
            if not self._is_total(batch, at, label, numbers[at], at == last):
                continue
            done = at + 1
            damage |= _statistics_from(batch, done)
            self._subtotals.append(self._position)
            if self._declared and (self._declared in label.lower() or cells[0].lower() == self._declared):
                left_out.append(at)
            else:
                damage[at] = RowError(None, label or None, TOTALS, self._advice(label))
                self.labels[label if len(self.labels) < _LEVELS else ""] = None
        self._advance(numbers[done:])
        self._left_out += len(left_out)
        return without_rows(with_damage(batch, damage), left_out)

    def finish(self) -> None:
        for row in self._unproven:
            self._refuse_total_above(row)

    def _advance(self, numbers: Numbers) -> None:
        self._position = _Position(self._position.rows + len(numbers), self._position.sums + numbers.sum(axis=0))

    def _is_label(self, cell: str) -> bool:
        return cell.lower() == self._declared or (len(cell) < 100 and bool(_IN_LABEL.search(cell)))

    def _candidates(self, batch: Batch, last: int | None) -> list[int]:
        """A quick search of the first columns, for labels and for rows of nothing but numbers."""
        found = set() if last is None else {last}
        if not self._measures and not self._declared:
            return list(found)
        for cells in leading_columns(batch, 20 if self._declared else 4):
            # In a column of numbers or dates, a label that starts with a digit is a bad row already.
            if not self._declared and cells.name in self._typed_columns and not (cells >= "A").any():
                continue
            hits = cells.str.contains(_STEMS)
            if hits.any():
                hits &= cells.str.contains(f"(?i){_IN_LABEL.pattern}")
            if self._declared:
                hits |= cells.str.strip_chars().str.to_lowercase() == self._declared
            found.update(hits.arg_true())
        others = batch.cells.drop(self._measures)
        if self._measures and others.width and all(cells.has_nulls() for cells in others):
            found.update(others.select(pl.arg_where(pl.all_horizontal(pl.all().is_null()))).to_series())
        return sorted(found)

    def _is_plainly_data(self, batch: Batch, last: int) -> bool:
        """Whether the file's last row is no total, whatever the sums are."""
        cells = filled_cells(batch, last)
        if any(map(self._is_label, cells)) or any(map(_ALL.fullmatch, cells[:1])):
            return False
        return not self._has_only_numbers(batch, last) and self._has_own_key(batch, last)

    def _has_only_numbers(self, batch: Batch, at: int) -> bool:
        has_few_cells = len(filled_cells(batch, at)) <= len(self._measures) < batch.cells.width
        return has_few_cells and not any(batch.cells.drop(self._measures).row(at))

    def _is_total(self, batch: Batch, at: int, label: str, numbers: Numbers, is_last: bool) -> bool:
        if not label:
            is_bare = self._has_only_numbers(batch, at)
            # With no label, only a sum that is too exact to be chance is evidence.
            is_named = is_last and any(map(_ALL.fullmatch, filled_cells(batch, at)[:1]))
            may_be_total = is_last and not self._has_own_key(batch, at)
            return any(
                share == 1 and (((is_bare or is_named) and rows >= 2) or (may_be_total and rows >= 3 and digits >= 4))
                for rows, share, digits in self._agreements(numbers)
            )
        is_first_cell = filled_cells(batch, at)[0] == label
        is_declared = is_first_cell and label.lower() == self._declared
        has_empty_cell = not all(batch.record(at).values())
        if is_declared and not self._position.rows:
            self._lead_their_rows = True
        if is_declared and (is_last or has_empty_cell or self._lead_their_rows or not numbers.any()):
            return True
        is_plain = bool(_LABEL.fullmatch(label))
        if is_last and is_first_cell and is_plain and has_empty_cell:
            return True
        if is_last and is_first_cell and is_plain and self._is_nearly_the_sum(numbers):
            return True
        # Small numbers often add up by chance, as for "Dim Sum" or "Colgate Total" in a list of orders.
        is_exact = "total" in label.lower() and any(digits >= 4 for _, _, digits in self._agreements(numbers))
        if not is_plain and not is_first_cell and not is_exact and self._has_own_key(batch, at):
            return False
        if self._unproven:
            self._refuse_total_above(self._unproven[-1])
        # A group may have one row, but then the label must leave less doubt.
        is_sure = is_declared or self._subtotals or (is_plain and is_last) or re.search("(?i)sub|.total$", label)
        for rows, share, digits in self._agreements(numbers):
            if (rows >= 2 and _convinces(share, digits)) or (rows == 1 and share == 1 and is_sure):
                return True
        end = _Position(self._position.rows + 1, self._position.sums + numbers)
        self._unproven[1:] = [_Labelled(batch.lines[at], label, numbers.copy(), end)]
        if is_declared and len(self._kept_lines) < _LEVELS:
            self._kept_lines.append(str(batch.lines[at]))
        return False

    def _has_own_key(self, batch: Batch, at: int) -> bool:
        """Whether the row is as full as its neighbour, and starts with another id or date of the same form."""
        beside = at - 1 if at else 1
        if beside >= len(batch.lines):
            return False
        row, other = filled_cells(batch, at), filled_cells(batch, beside)
        starts_with_a_sum = any(batch.cells[name][at] in row[:1] for name in self._measures)
        if len(row) < max(3 if starts_with_a_sum else 2, len(other)) or not other or row[0] == other[0]:
            return False
        forms = {re.sub("[0-9]+", "0", cells[0]) for cells in (row, other)}
        return len(forms) == 1 and not re.fullmatch("9{3,}|0+", row[0])

    def _is_nearly_the_sum(self, numbers: Numbers) -> bool:
        """A report may round each row, as shares of 33.3 that total 100. A balanced journal totals 0."""
        sums = self._position.sums
        if not self._measures or self._position.rows < (3 if numbers.any() else 2):
            return False
        return bool((np.abs(numbers - sums) <= np.abs(sums) / 100 + 1e-6).all(axis=1).any())

    def _agreements(self, numbers: Numbers) -> Iterator[tuple[int, float, int]]:
        for start in (self._start, *self._subtotals):
            yield self._position.rows - start.rows, *agreement(numbers, self._position.sums - start.sums)

    def _refuse_total_above(self, row: _Labelled) -> None:
        below = self._position.sums - row.end.sums
        if self._position.rows - row.end.rows >= 2 and _convinces(*agreement(row.numbers, below)):
            advice = f"Remove it, or set totals_row={quoted(row.label)} on the source."
            raise FileError(f"this row holds the sums of the rows under it. {advice}", row.line)

    def _advice(self, label: str) -> str:
        if not label:
            return (
                "this row holds the sums of the rows above. Remove it, label it and set totals_row, or set skip_footer"
            )
        return f"this looks like a totals row. To leave it out, set totals_row={quoted(common_label([label]))} on the source"


def _statistics_from(batch: Batch, start: int) -> dict[int, RowError]:
    """The rows such as "Average" that follow a totals row."""
    advice = "this looks like a summary of the rows above. Remove it, or set skip_footer on the source"
    damage = {}
    for at in range(start, len(batch.lines)):
        if not any(map(_STATISTIC.fullmatch, filled_cells(batch, at)[:1])):
            break
        damage[at] = RowError(None, None, TOTALS, advice)
    return damage


def _convinces(share: float, digits: int) -> bool:
    """Not every column of a totals row is a sum: some are averages or counts."""
    return share >= 0.5 or digits >= 3


def common_label(labels: list[str]) -> str:
    """The `totals_row` that covers all these labels, where one word does."""
    if len(labels) == 1 and _LABEL.fullmatch(labels[0]):
        return labels[0]
    words = [word for label in labels for word in _IN_LABEL.findall(label)]
    return min(words or labels, key=len)
