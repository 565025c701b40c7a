"""The known causes of differences: what each did to the values, and what to do about it."""

from pydantic import BaseModel

from platform_assets.core.wording import quoted

MIN_RANGE_LENGTH = 3  # Fewer missing neighbours than this are no range of keys.

# By kind: what happened, and what to do. `{}` is its detail.
_DESCRIPTIONS = {
    "defaulted": ("NULL was turned into {}", "Remove the default, or the coalesce in the load, and copy again."),
    "nulled": (
        "Values were turned into NULL",
        "Look for values that the load failed to convert, or a column that it left out.",
    ),
    "trimmed": ("A {} space was trimmed", "Turn trimming off in the load, or trim the source too."),
    "padded": ("Spaces were added", "Look for a char(n) column on the way."),
    "recased": ("Letter case was changed", "Look for upper() or lower() in the load."),
    "re-encoded": ("Text was re-encoded: {}", "Make the load's connections and the target's columns all UTF-8."),
    "truncated": ("Text was truncated at {} characters", "Widen the column, and copy again."),
    "shifted": ("Times were shifted by {} hours", "Set both of the load's sessions to UTC, and copy again."),
    "time cut": (
        "Times were cut to {}",
        "Check the column's precision and the load's format for times, and copy again.",
    ),
    "rounded": (
        "Numbers were rounded to {} decimal places",
        "Check the column's scale and any rounding in the load, and copy again.",
    ),
    "floated": ("Numbers lost digits, as in a float", "Carry them as decimals or as text, and copy again."),
    "scaled": ("Numbers were multiplied by {}", "Correct the unit, or declare it as a unit_conversion."),
    "key range": ("Every key from {} is missing", "A batch of the load failed or never ran. Copy that range again."),
    "missing": (
        "Rows are missing, in no range of keys",
        "Look for a filter in the load, or rows that the target refused.",
    ),
    "extra": ("Rows are in the target alone", "Look for deletes that were not carried over, or writes to the target."),
    "duplicate": ("Rows were written more than once", "Make the load safe to repeat, with a unique key."),
    "unexplained": ("Values differ in no known way", "Read those cells with `differences`."),
}
# Their details are values from rows.
_QUOTING_ROWS = ("defaulted", "key range")


class Cause(BaseModel):
    kind: str
    detail: str = ""
    column: str | None = None
    count: int

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self.kind][0].format(quoted(self.detail) if self.kind == "defaulted" else self.detail)

    @property
    def without_values(self) -> str:
        return self.kind if self.kind in _QUOTING_ROWS else self.description

    @property
    def rule(self) -> str:
        """The rule whose finding it explains."""
        return "cell_values" if self.column else f"{self.kind.replace('key range', 'missing')}_rows"

    @property
    def advice(self) -> str:
        return _DESCRIPTIONS[self.kind][1]
