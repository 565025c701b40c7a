"""Reads a custom metric's silver: the figures that it gives, and their tie."""

from collections.abc import Collection
from datetime import date
from pathlib import Path

from platform_assets.core.queries import identifier, read_parquet
from platform_assets.metrics.checks import Check, CheckResult, run_check
from platform_assets.metrics.custom import checks
from platform_assets.metrics.custom.build import Builder
from platform_assets.metrics.custom.manifest import SilverManifest
from platform_assets.metrics.custom.rules import DAY
from platform_assets.metrics.figures import Figures, by_day
from platform_assets.metrics.history.lines import COUNTED, Line
from platform_assets.metrics.loads import LoadLog

_UNCHANGED = Check("unchanged", True, "Silver's file is the one that was checked.", "Build silver again.")


class EntrySilver:
    def __init__(self, builder: Builder, manifest: SilverManifest, log: LoadLog) -> None:
        self._builder, self._manifest, self._log = builder, manifest, log
        self._lake, self._rules = builder.lake, builder.rules
        self._has_totals = False
        self._lake.view("entries", f"from {read_parquet([manifest.path(self._lake)])}")

    def check(self, blocking_only: bool) -> list[CheckResult]:
        """The results of the build hold for as long as the file has its hash."""
        if not self._manifest.is_unchanged(self._lake):
            return [CheckResult(_UNCHANGED, 1, ({"file": self._manifest.file},))]
        return [each for each in self._manifest.checks if each.check.blocking or not blocking_only]

    def figures(self) -> tuple[dict[date, Figures], dict[date, int]]:
        sql, layout = self._lake.sql, self._rules.layout
        sql.execute(f"create or replace table figures as {self._rules.sums('entries')}")
        # What is left out here holds gold, through a check.
        storable = f"from figures where date is not null and {checks.fits(self._rules)}"
        entries = sql.execute(f"select date, sum(_entries) {storable} group by date").fetchall()
        return by_day(layout, sql.sql(storable).to_arrow_table()), dict(entries)

    def tie(self, days: Collection[date], gold: str) -> CheckResult:
        """Compares each figure with `figures`, and each day's totals with a sum taken straight from the entries."""
        lake, rules = self._lake, self._rules
        lake.sql.execute("create or replace table tied_days as select unnest(?::date[]) as date", [list(days)])
        names = ", ".join(map(identifier, rules.layout.names))
        sums = ", ".join(f"sum({name}) as {name}" for name in map(identifier, rules.measures))
        if not self._has_totals:
            lake.sql.execute(
                f"create or replace table totals as select {DAY} as date, {sums} from entries group by all"
            )
            self._has_totals = True
        lake.sql.execute(f"create or replace table tied_gold as select {names} from {gold}")
        pairs = [
            ("from tied_gold", f"select {names} from figures where date in (from tied_days)"),
            (f"select date, {sums} from tied_gold group by all", "from totals where date in (from tied_days)"),
        ]
        gaps = [
            f"select '{side}' as _only_in, * from ({one} except all {other})"
            for in_gold, in_silver in pairs
            for side, one, other in (("gold", in_gold, in_silver), ("silver", in_silver, in_gold))
        ]
        return run_check(lake.rows, checks.TIES_TO_SILVER, " union all by name ".join(gaps))

    def largest(self, days: Collection[date], limit: int) -> dict[date, list[Line]]:
        """By the first measure. Silver does not know their files, which `explain` finds."""
        rules = self._rules
        entry = [f"{identifier(name)}::varchar" for name in rules.entry_columns]
        dimensions = [rules.dimension(name) for name in rules.dimensions]
        shown = ", ".join([*entry, *dimensions, *map(identifier, rules.measures)])
        size = identifier(rules.measures[0])
        # Finding each day's least size first is far quicker than carrying whole rows through the search.
        found = self._lake.sql.execute(
            f"""with least as (
                select {DAY} as _least_day, max({size}, {limit})[-1] as _least
                from entries where {DAY} in (select unnest(?::date[])) group by all
            )
            select {DAY}, max_by(row({shown}), {size}, {limit})
            from entries join least on {DAY} = _least_day and {size} >= _least group by all""",
            [list(days)],
        )

        def line(row: tuple[object, ...]) -> Line:
            values = iter(row)
            parts = (rules.entry_columns, rules.dimensions, rules.measures)
            return Line(COUNTED, *({name: next(values) for name in names} for names in parts))  # type: ignore[arg-type]

        return {day: list(map(line, top)) for day, top in found.fetchall()}

    def equals_bronze(self, scratch: Path) -> bool:
        # Floats and lists may come out differently each time, and no figure rests on them unless they are named.
        names = {DAY, *self._rules.key, *self._rules.dimensions, *self._rules.measures}
        hashed = f"select count(*), sum(hash(row({', '.join(map(identifier, sorted(names)))})::varchar)) from"
        stored = self._lake.sql.execute(f"{hashed} entries").fetchall()
        with self._builder.entries(self._log, scratch, on_engine=False) as (session, entries, _):
            return stored == session.execute(f"{hashed} ({entries})").fetchall()
