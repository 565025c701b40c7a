"""Splits the batches of one file into valid rows and bad rows."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial

import polars as pl

from platform_assets.ingestion.parsing.convention import AmbiguousFormat
from platform_assets.ingestion.parsing.notation import Notation
from platform_assets.ingestion.parsing.parser import CellParser
from platform_assets.ingestion.readers.batch import Batch, Reader
from platform_assets.ingestion.readers.cells import may_have_blanks
from platform_assets.ingestion.rejections.errors import FOOTER, REPEATED_HEADER, TOTALS, RowError
from platform_assets.ingestion.sources.fields import ModelField
from platform_assets.ingestion.sources.hidden_columns import LINE
from platform_assets.ingestion.sources.source import Source, model_fields
from platform_assets.ingestion.sources.source_columns import row_identity
from platform_assets.ingestion.validation.bad_rows import BadRow, salvage
from platform_assets.ingestion.validation.columns import ColumnValidator
from platform_assets.ingestion.validation.exemptions import NO_EXEMPTIONS, Exemptions
from platform_assets.ingestion.validation.pydantic_path import INVALID, PydanticValidator
from platform_assets.ingestion.validation.storable import dtype_of


def schema_of(source: Source) -> pl.Schema:
    return pl.Schema({**{field.name: dtype_of(field.column) for field in model_fields(source)}, LINE: pl.Int64()})


class RowValidator:
    def __init__(self, source: Source, reader: Reader, by_column: bool = True, corrected: bool = False) -> None:
        self._corrected = corrected
        self._source, self._reader, self._fields = source, reader, model_fields(source)
        self._identity = row_identity(source).key
        self._schema = schema_of(source)
        self._pydantic = PydanticValidator(source.source_model, self._fields)
        self._in_columns = by_column and self._pydantic.schema.fields_stand_alone
        self._columns = {field.name: ColumnValidator(self._pydantic, field) for field in self._fields}
        self._new_parser = partial(
            CellParser, date_format=source.date_format, notation=Notation.from_options(vars(source))
        )
        self._typed = {field.name: self._new_parser(field.column, typed=True) for field in self._fields}
        self._parsers: dict[str, CellParser] = {}

    def split(self, batch: Batch, exemptions: Exemptions = NO_EXEMPTIONS) -> tuple[pl.DataFrame, list[BadRow]]:
        self._parsers = self._parsers or {field.name: self._parser_for(field) for field in self._fields}
        cells = self._without_blanks(batch.cells)
        try:
            fast_rows, valid = self._by_column(batch, cells, exemptions)
            if valid.all():
                return fast_rows, []
            pydantic_rows, bad = self._by_row(batch, cells, (~valid).arg_true(), exemptions)
        except AmbiguousFormat as error:
            self._locate(error, batch, cells)
            raise
        if len(pydantic_rows):
            return pl.concat([fast_rows, pydantic_rows]).sort(LINE), bad
        return fast_rows, bad

    def _without_blanks(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Spaces alone are text, but not a number, a date or a boolean."""
        present = set(cells.columns)
        typed = (field.name for field in self._fields if field.column.kind != "text" and field.name in present)
        columns = [pl.col(name) for name in typed if may_have_blanks(cells[name])]
        if not columns:
            return cells
        return cells.with_columns(pl.when(column.str.strip_chars() != "").then(column) for column in columns)

    def _by_column(self, batch: Batch, cells: pl.DataFrame, exemptions: Exemptions) -> tuple[pl.DataFrame, pl.Series]:
        undamaged = pl.repeat(self._in_columns, len(batch.lines), eager=True)
        if not self._in_columns:
            return self._schema.to_frame(), undamaged
        if batch.damage:
            undamaged = undamaged.scatter(list(batch.damage), False)
        valid = undamaged
        if exemptions.errors:
            valid = valid.clone().scatter(sorted(exemptions.errors), False)
        columns = []
        for field in self._fields:
            values, accepted = self._column(field, batch, cells, undamaged)
            columns.append(values.alias(field.name))
            if field.name in exemptions.cells:
                accepted = accepted | exemptions.cells[field.name]
            valid = valid & accepted
        rows = pl.DataFrame([*columns, batch.lines.alias(LINE)])
        return rows if valid.all() else rows.filter(valid), valid

    def _column(
        self, field: ModelField, batch: Batch, cells: pl.DataFrame, undamaged: pl.Series
    ) -> tuple[pl.Series, pl.Series]:
        name = field.name
        if name not in cells.columns:
            default = self._pydantic.cell(field, None, self._parsers[name], in_file=False)
            values = pl.Series([None if default is INVALID else default], dtype=self._schema[name])
            return values.new_from_index(0, len(undamaged)), undamaged & (default is not INVALID)
        # A damaged row's cells may have shifted, so they say nothing about the column's format.
        text = cells[name].set(~undamaged, None) if batch.damage else cells[name]
        typed = None if batch.typed is None or field.column.kind == "text" else batch.typed[name]
        if typed is None or not typed.any():
            return self._columns[name].values(text, self._parsers[name])
        exact = self._columns[name].values(text.set(~typed, None), self._typed[name])
        untyped = self._columns[name].values(text.set(typed, None), self._parsers[name])
        return exact[0].zip_with(typed, untyped[0]), exact[1].zip_with(typed, untyped[1])

    def _by_row(
        self, batch: Batch, cells: pl.DataFrame, positions: pl.Series, exemptions: Exemptions
    ) -> tuple[pl.DataFrame, list[BadRow]]:
        good, bad = [], []
        rows = cells[positions].iter_rows(named=True)
        for at, line, row in zip(positions, batch.lines.gather(positions), rows, strict=True):
            parsers = self._parsers_at(batch, at)
            result = self._validate_row(batch, at, row, exemptions)
            if isinstance(result, tuple):
                good.append((*result, line))
                continue
            if at in batch.damage:  # Its cells may have shifted, so only the typed ones are normalized.
                parsers = {name: each for name, each in parsers.items() if each is self._typed[name]}
            key, resend = salvage(self._source, self._identity, self._pydantic, row, parsers)
            if result[0].error_type in (TOTALS, REPEATED_HEADER, FOOTER):
                key = None
            bad.append(BadRow(line, batch.record(at), result, key, resend, at in batch.damage))
        columns = zip(*good, strict=True) if good else [()] * len(self._schema)
        series = [
            pl.Series(name, values, dtype) for (name, dtype), values in zip(self._schema.items(), columns, strict=True)
        ]
        return pl.DataFrame(series), bad

    def _validate_row(
        self, batch: Batch, at: int, row: Mapping[str, str | None], exemptions: Exemptions
    ) -> tuple[object, ...] | list[RowError]:
        """Returns the row's values, or its errors. Errors in exempt cells do not count."""
        row_error = batch.damage.get(at) or exemptions.errors.get(at)
        if row_error:
            return [row_error]
        parsers = self._parsers_at(batch, at)
        cells = {field.name: row[field.name] for field in self._fields if field.name in row}
        result = self._pydantic.row(cells, parsers, batch.headers)
        exempt = exemptions.fields_at(at)
        if isinstance(result, tuple) or not exempt:
            return result
        ignored: set[str | None] = {batch.headers.get(name, name) for name in exempt}
        if exemptions.is_delete(at):
            ignored.add(None)  # A rule about the row as a whole.
        row_errors = [each for each in result if each.column_name not in ignored]
        if row_errors:
            return row_errors
        values = {f.name: self._pydantic.cell(f, row.get(f.name), parsers[f.name], f.name in row) for f in self._fields}
        if any(value is INVALID for name, value in values.items() if name not in exempt):
            return result
        return tuple(None if value is INVALID else value for value in values.values())

    def _parsers_at(self, batch: Batch, at: int) -> dict[str, CellParser]:
        if batch.typed is None:
            return self._parsers
        typed = batch.typed.row(at, named=True)
        return {name: self._typed[name] if typed.get(name) else parser for name, parser in self._parsers.items()}

    def _parser_for(self, field: ModelField) -> CellParser:
        values, mark = partial(self._column_values, field.name), self._source.decimal
        if mark == "," and self._columns[field.name].prepared(pl.Series(["1,5"]))[0] == "1.5":
            mark = "."  # The field's own validator has swapped the mark already.
        return self._new_parser(
            field.column, mark, values=values, likely_point=self._reader.likely_point, corrected=self._corrected
        )

    def _column_values(self, name: str) -> Iterator[str]:
        """Reads one column's text from the start of the file, to find a value that proves its format."""
        with closing(self._reader.batches()) as batches:
            for batch in batches:
                if name in batch.cells.columns:
                    text = batch.cells[name].clone().scatter(list(batch.damage), None)
                    untyped = text if batch.typed is None else text.filter(~batch.typed[name])
                    yield from self._columns[name].prepared(untyped.unique(maintain_order=True)).drop_nulls()

    def _locate(self, error: AmbiguousFormat, batch: Batch, cells: pl.DataFrame) -> None:
        """Adds the place of the first ambiguous cell to the error, since validating a whole column does not give it."""
        for at, row in enumerate(cells.iter_rows(named=True)):
            parsers = self._parsers_at(batch, at)
            for field in self._fields:
                try:
                    if at not in batch.damage and field.column.kind != "text":
                        self._pydantic.cell(field, row.get(field.name), parsers[field.name])
                except AmbiguousFormat as first:
                    error.cause, error.line, error.column = first.cause, batch.lines[at], batch.headers[field.name]
                    return
