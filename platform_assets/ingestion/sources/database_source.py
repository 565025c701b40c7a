"""A source whose rows are pulled from a table or a query of another database, its origin."""

from datetime import timedelta
from typing import Self

from pydantic import Field, InstanceOf, field_validator, model_validator

from platform_assets.ingestion.sources.changes import ChangeFormat
from platform_assets.ingestion.sources.source import Source

_FOR_FILES = (
    *("file_pattern", "expected_by", "expected_within"),
    *("full_replacement", "append", "same_name", "replace_by", "changes"),
)


def pull_name(source: str) -> str:
    return f"pull of {source}"


class DatabaseSource(Source):
    format = "database"

    url: str = Field(min_length=1, repr=False)  # `${VAR}` expands at each pull.
    table: str | None = Field(default=None, min_length=1)
    query: str | None = Field(default=None, min_length=1)
    cursor: str | None = Field(default=None, min_length=1)  # A column of the origin that grows when a row changes.
    compare_every: timedelta = Field(default=timedelta(days=1), ge=timedelta(0))  # With a cursor.
    schedule: str | None = None

    file_pattern: str = ""
    # What a pull finds is stored as change events.
    changes: InstanceOf[ChangeFormat] | None = Field(default=ChangeFormat(), repr=False)

    @field_validator("schedule")
    @classmethod
    def _schedule_is_cron(cls, schedule: str | None) -> str | None:
        if schedule is not None and len(schedule.split()) != 5:
            raise ValueError('give a cron schedule of five fields in UTC, such as "*/15 * * * *"')
        return cls._is_cron(schedule)

    @model_validator(mode="before")
    @classmethod
    def _has_no_option_for_files(cls, given: object) -> object:
        for option in _FOR_FILES:
            if isinstance(given, dict) and option in given:
                raise ValueError(f"{option}: this is for files, and a pull copies its origin by `grain`; remove it")
        if isinstance(given, dict) and not given.get("grain"):
            raise ValueError("grain: give the fields that identify a row, such as the origin's primary key")
        return given

    @model_validator(mode="after")
    def _names_its_rows(self) -> Self:
        if (self.table is None) == (self.query is None):
            raise ValueError("give either table or query")
        if "compare_every" in self.model_fields_set and not self.cursor:
            raise ValueError("compare_every: without a cursor, every pull compares all rows; remove it")
        return self

    @property
    def load_name(self) -> str:
        """What the load log has in place of a file's name."""
        return pull_name(self.table_name)
