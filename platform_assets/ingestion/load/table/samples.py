"""A few of the rows that a staged plan would add, change and delete, for a preview."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from platform_assets.ingestion.load.table.plan import Counts, StagedPlan
from platform_assets.warehouse.schema import Column

SAMPLE_ROWS = 10
CELL_CHARACTERS = 500

Cells = list[str | None]


@dataclass(frozen=True)
class ChangedRow:
    old: Cells
    new: Cells
    changed: list[str]  # The columns that differ, as the warehouse compares them.


@dataclass
class Samples:
    columns: list[str] = field(default_factory=list)
    added: list[Cells] = field(default_factory=list)
    changed: list[ChangedRow] = field(default_factory=list)
    deleted: list[Cells] = field(default_factory=list)

    def take(self, staged: StagedPlan, counts: Counts, is_empty: bool) -> None:
        session, table = staged.session, staged.table
        columns = [column for column in session.fitted(table).columns if column.name not in table.uncompared]
        self.columns = [column.name for column in columns]
        existing = {column.name.lower() for column in session.columns(table.name, table.schema)}

        def stored(prefix: str) -> list[str]:
            """The table may have yet to gain a column."""
            return [prefix + session.quote(name) if name.lower() in existing else "null" for name in self.columns]

        new = [f"s.{session.quote(name)}" for name in self.columns]
        same_key = session.same_key(table, "t", "s")
        # With no key, a row that is only written again cannot be told from a new one.
        if counts.inserted and not staged.rewritten:
            rows = f"{staged.stage} s"
            if table.key and not is_empty:
                rows += f" where not exists (select 1 from {session.name_of(table)} t where {same_key})"
            self.added = [cells_of(row) for row in _first(staged, columns, new, rows, "s.")]
        if counts.deleted and not staged.rewritten:
            self.deleted = [cells_of(row) for row in _first(staged, columns, stored(""), str(staged.deleted_rows), "")]
        if counts.updated:
            tests = {
                column.name: session.differs(was, now, column)
                for column, was, now in zip(columns, stored("t."), new, strict=True)
                if column.name not in table.key
            }
            flags = [f"case when {test} then 1 else 0 end" for test in tests.values()]
            rows = f"{staged.stage} s join {session.name_of(table)} t on {same_key} where {' or '.join(tests.values())}"
            width = len(columns)
            for row in _first(staged, columns, [*stored("t."), *new, *flags], rows, "s."):
                changed = [name for name, flag in zip(tests, row[2 * width :], strict=True) if flag]
                self.changed.append(ChangedRow(cells_of(row[:width]), cells_of(row[width : 2 * width]), changed))


def _first(
    staged: StagedPlan, columns: Sequence[Column], selected: Sequence[str], rows: str, prefix: str
) -> Sequence[Sequence[object]]:
    session = staged.session
    order = staged.table.key or [column.name for column in columns if column.kind != "json"][:1]
    named = ", ".join(f"{expression} as _c{at}" for at, expression in enumerate(selected))
    ordered = session.names(order, prefix) or "1"
    return session.execute(f"select {named} from {rows} order by {ordered} {session.limit(SAMPLE_ROWS)}")


def cells_of(values: Sequence[object]) -> Cells:
    return [cell_of(value) for value in values]


def cell_of(value: object) -> str | None:
    if value is None:
        return None
    text = f"{value:f}" if isinstance(value, Decimal) else str(value)
    more = len(text) - CELL_CHARACTERS
    return f"{text[:CELL_CHARACTERS]}… and {more:,} more characters" if more > 0 else text
