"""The errors that make one row bad, or that reject a whole file."""

from dataclasses import dataclass

from platform_assets.core.wording import quoted

# These error types mean that a row is not a record at all, and so has no grain.
TOTALS, REPEATED_HEADER, FOOTER = "totals_row", "repeated_header", "footer"


@dataclass(frozen=True)
class RowError:
    """One item of a DLQ row's `validation_errors`."""

    column_name: str | None
    column_value: str | None
    error_type: str
    error_msg: str

    def describe(self, file: str, place: str) -> str:
        column = f", column {quoted(self.column_name)}" if self.column_name else ""
        value = f", value {quoted(self.column_value)}" if self.column_value is not None else ""
        return f"{file}, {place}{column}{value}: {self.error_msg.rstrip('.')}."


class FileError(Exception):
    """Ends the reading of a file that cannot be trusted. The loader turns it into a rejected load."""

    def __init__(self, cause: str, line: int | None = None, column: str | None = None) -> None:
        super().__init__(cause)
        self.cause, self.line, self.column = cause, line, column

    def describe(self, file: str, unit: str) -> str:
        line = f", {unit} {self.line}" if self.line else ""
        column = f", column {quoted(self.column)}" if self.column else ""
        return f"{file}{line}{column}: {self.cause}"
