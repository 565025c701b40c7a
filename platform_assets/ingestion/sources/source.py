"""The source classes that users declare."""

import codecs
import re
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

from cronsim import CronSim, CronSimError
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from platform_assets.core.config.deployment import ADDRESS
from platform_assets.ingestion.cdc.debezium import Debezium
from platform_assets.ingestion.parsing.calendar_names import month_number
from platform_assets.ingestion.parsing.date_format import pattern_of
from platform_assets.ingestion.sources.changes import Deleted
from platform_assets.ingestion.sources.fields import ModelField, fields_of
from platform_assets.ingestion.sources.write_options import WriteOptions

SERIAL_FORMATS = ("excel", "excel1904", "epoch", "epoch_ms", "epoch_us", "epoch_ns")


class Source(WriteOptions):
    model_config = ConfigDict(extra="forbid", frozen=True)

    file_pattern: str = Field(min_length=1)
    source_model: type[BaseModel]
    table_name: str
    schema_name: str | None = None  # Where the table goes. None means the connection's default schema.
    validation_error_threshold: float = Field(default=0, ge=0, le=1)
    audit_query: str | None = None
    notification_emails: list[Annotated[str, Field(pattern=f"^{ADDRESS}$")]] | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    null_values: tuple[str, ...] = ()  # Cells that mean NULL, as an empty one does.
    currency: str | None = Field(default=None, min_length=1)  # The sign that may stand beside a number.
    percent: Literal["fraction", "number"] | None = None  # Whether 12% is 0.12 or 12.
    language: str | None = None  # Of the names of months.
    latest_year: int | None = Field(default=None, ge=100, le=9999)  # The latest that a year of two digits can mean.
    truncate_nanoseconds: bool = False  # Whether digits of a second after the sixth are dropped.
    allow_empty: bool = True  # Whether a file with no rows loads.
    expected_by: str | None = None
    expected_within: timedelta | None = Field(default=None, gt=timedelta(0))

    format: ClassVar[str]  # The module in `readers` that reads it.
    suffixes: ClassVar[tuple[str, ...]] = ()  # `source infer` recognizes the format by these.

    @field_validator("expected_by")
    @classmethod
    def _is_cron(cls, schedule: str | None) -> str | None:
        try:
            if schedule is not None:
                next(CronSim(schedule, datetime(2026, 1, 1)))
        except (CronSimError, StopIteration):
            raise ValueError('give a cron schedule in UTC, such as "0 9 * * 1-5" for 09:00 on weekdays') from None
        return schedule

    @field_validator("file_pattern")
    @classmethod
    def _names_a_file(cls, pattern: str) -> str:
        if "/" in pattern and {"", ".", ".."} & set(pattern.split("/")):
            raise ValueError('give a file\'s name or its path under the inbox, such as "shop/orders/**/*.csv"')
        return pattern

    @field_validator("table_name")
    @classmethod
    def _is_portable(cls, name: str) -> str:
        # The name is also a folder, a Dagster asset key and a table in any warehouse.
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,62}", name):
            raise ValueError("use up to 63 letters, digits and underscores, starting with a letter")
        if name.lower().startswith("file_load_"):
            raise ValueError("names that start with file_load_ are the loader's own; choose another")
        return name

    @field_validator("schema_name")
    @classmethod
    def _is_a_portable_schema(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,62}", name):
            raise ValueError("use up to 63 letters, digits and underscores, starting with a letter or an underscore")
        return name

    @field_validator("date_format")
    @classmethod
    def _has_a_whole_date(cls, date_format: str | None) -> str | None:
        if date_format is None or date_format in SERIAL_FORMATS:
            return date_format
        if not _round_trips(date_format):
            raise ValueError(
                'give a strptime format with a day, a month and a year, each once, such as "%d/%m/%Y", '
                f"or one of {', '.join(SERIAL_FORMATS)}"
            )
        return date_format

    @field_validator("language")
    @classmethod
    def _is_a_language(cls, language: str | None) -> str | None:
        try:
            month_number("", language)
        except ValueError:
            raise ValueError('give the code of a language, such as "pt", "de" or "fr_CA"') from None
        return language

    @field_validator("currency")
    @classmethod
    def _is_no_part_of_a_number(cls, currency: str | None) -> str | None:
        if currency is not None and (re.search(r"[-+()\d]", currency) or not currency.strip("., eE")):
            raise ValueError('give the sign alone, such as "$", "R$" or "EUR"')
        return currency

    @model_validator(mode="after")
    def _options_suit_the_model(self) -> Self:
        self._check_against(self._fields)
        self._check_computed_fields()
        if isinstance(self.changes, Debezium):
            if self.format != "json":
                raise ValueError("changes: Debezium() reads JSON envelopes, so use a JSONSource, or else Changes(...)")
            self.changes.declared_types(self._fields)
        return self

    def _check_computed_fields(self) -> None:
        computed = [field.name for field in self._fields if field.is_computed]
        if computed and isinstance(self.changes, Debezium):
            raise ValueError(
                f"source_model: {computed[0]} cannot be computed from Debezium's events, which may leave values out. "
                "Compute it in a view"
            )
        needed = [*self.grain, *self.replace_by]
        if self.changes:
            marker = self.changes.delete_marker()
            needed += [*self.changes.order_columns(self._fields), *([marker.column] if marker else [])]
        for name in computed:
            if name in needed:
                raise ValueError(
                    f"{name} is a computed field, which a bad row lacks. Use the fields that it comes from"
                )

    @cached_property
    def _fields(self) -> tuple[ModelField, ...]:
        return fields_of(self.source_model, [*self.grain, *self.replace_by])


def _round_trips(date_format: str) -> bool:
    """Whether a date that is written in this format parses back to the same date."""
    sample = datetime(2026, 3, 4)
    try:
        pattern_of(date_format)
        text = sample.strftime(date_format.replace("%z", "+0000"))
        return datetime.strptime(text, date_format).date() == sample.date()
    except (ValueError, re.error):
        return False


class SheetSource(Source):
    """The formats that people lay out by hand."""

    header: bool = True  # Without one, the columns are in the model's order.
    header_rows: int = Field(default=1, ge=1, le=5)
    skip_rows: int = Field(default=0, ge=0)
    skip_footer: int = Field(default=0, ge=0, le=100)
    totals_row: str | None = Field(default=None, min_length=1)
    encoding: str = "utf-8"

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError('no such encoding; try "utf-8", "cp1252" or "utf-16"') from None
        return codecs.lookup(encoding).name


class CSVSource(SheetSource):
    format = "csv"
    suffixes = (".csv", ".tsv", ".tab", ".txt", ".psv", ".dat")

    delimiter: str | None = Field(default=None, pattern=r'^[^"\r\n]$')
    quoting: bool = True  # Without it, a quote mark is text like any other.
    escape: Literal["\\"] | None = None


class ExcelSource(SheetSource):
    format = "excel"
    suffixes = (".xlsx", ".xlsm", ".xltx", ".xltm", ".xlsb", ".xls", ".xlt", ".ods", ".xml", ".html", ".htm", ".mht")

    sheet_name: str | None = None


class JSONSource(Source):
    format = "json"
    suffixes = (".json", ".jsonl", ".ndjson")

    array_path: str = "item"

    @field_validator("array_path")
    @classmethod
    def _ends_in_item(cls, path: str) -> str:
        return path if path.rpartition(".")[2] == "item" else f"{path}.item".lstrip(".")


class ParquetSource(Source):
    format = "parquet"
    suffixes = (".parquet", ".pq")


class Feed(Source):
    """GMV's events. They go to bronze and no table, and may repeat: `grain` only resolves DLQ rows."""

    deleted: Deleted | None = None
    # This maps each of the feed's columns to its name in the file.
    columns: dict[str, Annotated[str, Field(min_length=1)]] = Field(default_factory=dict)
    sequence_field: str | None = None  # A delete may leave it empty, but not hold a bad value in it.

    @cached_property
    def _fields(self) -> tuple[ModelField, ...]:
        declared = fields_of(self.source_model, self.grain)
        names = [field.name for field in declared]
        unknown = [name for name in self.columns if name not in names]
        if unknown:
            raise ValueError(f"columns: the feed has no column {unknown[0]}; its columns are {', '.join(names)}")
        if len(set(self.columns.values())) < len(self.columns):
            raise ValueError("columns: give each of the file's columns once")
        return tuple(
            replace(field, headers=(self.columns[field.name], field.name)) if field.name in self.columns else field
            for field in declared
        )


def model_fields(source: Source) -> tuple[ModelField, ...]:
    return source._fields
