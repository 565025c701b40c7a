"""Splits the batches of one file into valid rows and bad rows."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial

import polars as pl

from platform_assets.ingestion.parsing.convention import Unsettled
from platform_assets.ingestion.parsing.parser import Speller
from platform_assets.ingestion.readers.batch import Batch, Reader
from platform_assets.ingestion.rejections.errors import REPEATED_HEADER, TOTALS, RowError
from platform_assets.ingestion.sources.fields import ModelField
from platform_assets.ingestion.sources.hidden_columns import LINE
from platform_assets.ingestion.sources.source import Source, model_fields
from platform_assets.ingestion.sources.source_columns import row_identity
from platform_assets.ingestion.validation.bad_rows import BadRow, salvage
from platform_assets.ingestion.validation.columns import ColumnValidator
from platform_assets.ingestion.validation.exemptions import NO_EXEMPTIONS, Exemptions
from platform_assets.ingestion.validation.pydantic_path import REFUSED, Judge
from platform_assets.ingestion.validation.storable import dtype_of


def schema_of(source: Source) -> pl.Schema:
    return pl.Schema({**{field.name: dtype_of(field.column) for field in model_fields(source)}, LINE: pl.Int64()})


class RowValidator:
    def __init__(self, source: Source, reader: Reader, by_column: bool = True, corrected: bool = False) -> None:
        self._corrected = corrected
        self._source, self._reader, self._fields = source, reader, model_fields(source)
        self._identity = row_identity(source).key
        self._schema = schema_of(source)
        self._judge = Judge(source.source_model, self._fields)
        self._in_columns = by_column and self._judge.schema.fields_stand_alone
        self._columns = {field.name: ColumnValidator(self._judge, field) for field in self._fields}
        self._typed = {field.name: Speller(field.column, typed=True) for field in self._fields}
        self._spellers: dict[str, Speller] = {}

    def split(self, batch: Batch, exemptions: Exemptions = NO_EXEMPTIONS) -> tuple[pl.DataFrame, list[BadRow]]:
        self._spellers = self._spellers or {field.name: self._speller(field) for field in self._fields}
        # Spaces alone are text, but no number, date or truth.
        cells = batch.cells.with_columns(
            pl.when(pl.col(field.name).str.strip_chars() != "").then(pl.col(field.name))
            for field in self._fields
            if field.column.kind != "text" and field.name in batch.cells.columns
        )
        try:
            sure, valid = self._by_column(batch, cells, exemptions)
            judged, bad = self._by_row(batch, cells, (~valid).arg_true(), exemptions)
        except Unsettled as fault:
            self._locate(fault, batch, cells)
            raise
        return pl.concat([sure, judged]).sort(LINE) if len(judged) else sure, bad

    def _by_column(self, batch: Batch, cells: pl.DataFrame, exemptions: Exemptions) -> tuple[pl.DataFrame, pl.Series]:
        whole = pl.repeat(self._in_columns, len(batch.lines), eager=True)
        if not self._in_columns:
            return self._schema.to_frame(), whole
        valid = whole = whole.scatter(list(batch.damage), False) if batch.damage else whole
        if exemptions.refused:
            valid = valid.clone().scatter(sorted(exemptions.refused), False)
        columns = []
        for field in self._fields:
            values, accepted = self._column(field, batch, cells, whole)
            columns.append(values.alias(field.name))
            if field.name in exemptions.cells:
                accepted = accepted | exemptions.cells[field.name]
            valid = valid & accepted
        return pl.DataFrame([*columns, batch.lines.alias(LINE)]).filter(valid), valid

    def _column(
        self, field: ModelField, batch: Batch, cells: pl.DataFrame, whole: pl.Series
    ) -> tuple[pl.Series, pl.Series]:
        name = field.name
        if name not in cells.columns:
            default = self._judge.cell(field, None, self._spellers[name], in_file=False)
            values = pl.Series([None if default is REFUSED else default], dtype=self._schema[name])
            return values.new_from_index(0, len(whole)), whole & (default is not REFUSED)
        # A damaged row's cells may have shifted, so they say nothing about how the column is spelled.
        text = cells[name].set(~whole, None) if batch.damage else cells[name]
        typed = None if batch.typed is None or field.column.kind == "text" else batch.typed[name]
        if typed is None or not typed.any():
            return self._columns[name].values(text, self._spellers[name])
        exact = self._columns[name].values(text.set(~typed, None), self._typed[name])
        spelled = self._columns[name].values(text.set(typed, None), self._spellers[name])
        return exact[0].zip_with(typed, spelled[0]), exact[1].zip_with(typed, spelled[1])

    def _by_row(
        self, batch: Batch, cells: pl.DataFrame, positions: pl.Series, exemptions: Exemptions
    ) -> tuple[pl.DataFrame, list[BadRow]]:
        good, bad = [], []
        rows = cells[positions].iter_rows(named=True)
        for at, line, row in zip(positions, batch.lines.gather(positions), rows, strict=True):
            spellers = self._spellers_at(batch, at)
            verdict = self._verdict(batch, at, row, exemptions)
            if isinstance(verdict, tuple):
                good.append((*verdict, line))
                continue
            if at in batch.damage:  # Its cells may have shifted, so only those with a type of their own are respelled.
                spellers = {name: each for name, each in spellers.items() if each is self._typed[name]}
            key, resend = salvage(self._source, self._identity, self._judge, row, spellers)
            key = None if verdict[0].error_type in (TOTALS, REPEATED_HEADER) else key
            bad.append(BadRow(line, batch.record(at), verdict, key, resend, at in batch.damage))
        columns = zip(*good, strict=True) if good else [()] * len(self._schema)
        series = [
            pl.Series(name, values, dtype) for (name, dtype), values in zip(self._schema.items(), columns, strict=True)
        ]
        return pl.DataFrame(series), bad

    def _verdict(
        self, batch: Batch, at: int, row: Mapping[str, str | None], exemptions: Exemptions
    ) -> tuple[object, ...] | list[RowError]:
        if problem := batch.damage.get(at) or exemptions.refused.get(at):
            return [problem]
        spellers = self._spellers_at(batch, at)
        cells = {field.name: row[field.name] for field in self._fields if field.name in row}
        verdict = self._judge.row(cells, spellers, batch.headers)
        exempt = exemptions.fields_at(at)
        if isinstance(verdict, tuple) or not exempt:
            return verdict
        ignored: set[str | None] = {batch.headers.get(name, name) for name in exempt}
        if exemptions.is_delete(at):
            ignored.add(None)  # A rule about the row as a whole.
        if problems := [problem for problem in verdict if problem.column_name not in ignored]:
            return problems
        values = {f.name: self._judge.cell(f, row.get(f.name), spellers[f.name], f.name in row) for f in self._fields}
        if any(value is REFUSED for name, value in values.items() if name not in exempt):
            return verdict
        return tuple(None if value is REFUSED else value for value in values.values())

    def _spellers_at(self, batch: Batch, at: int) -> dict[str, Speller]:
        if batch.typed is None:
            return self._spellers
        typed = batch.typed.row(at, named=True)
        return {name: self._typed[name] if typed.get(name) else speller for name, speller in self._spellers.items()}

    def _speller(self, field: ModelField) -> Speller:
        values, mark = partial(self._survey, field.name), self._source.decimal
        if mark == "," and self._columns[field.name].prepared(pl.Series(["1,5"]))[0] == "1.5":
            mark = "."  # The field's own validator has swapped the mark already.
        return Speller(
            field.column, mark, self._source.date_format, values, self._reader.likely_point, corrected=self._corrected
        )

    def _survey(self, name: str) -> Iterator[str]:
        with closing(self._reader.batches()) as batches:
            for batch in batches:
                if name in batch.cells.columns:
                    text = batch.cells[name].clone().scatter(list(batch.damage), None)
                    spelled = text if batch.typed is None else text.filter(~batch.typed[name])
                    yield from self._columns[name].prepared(spelled.unique(maintain_order=True)).drop_nulls()

    def _locate(self, fault: Unsettled, batch: Batch, cells: pl.DataFrame) -> None:
        """Finds the first cell in doubt, which a whole column's validation does not tell."""
        for at, row in enumerate(cells.iter_rows(named=True)):
            spellers = self._spellers_at(batch, at)
            for field in self._fields:
                try:
                    if at not in batch.damage and field.column.kind != "text":
                        self._judge.cell(field, row.get(field.name), spellers[field.name])
                except Unsettled as first:
                    fault.cause, fault.line, fault.column = first.cause, batch.lines[at], batch.headers[field.name]
                    return
