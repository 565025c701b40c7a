"""A custom metric as it was: computed again from bronze, with the loads and the rules of that time."""

from collections.abc import Collection
from contextlib import AbstractContextManager, suppress
from datetime import date
from itertools import count
from typing import Any

import duckdb
import pyarrow as pa

from platform_assets.core.errors import ConfigError
from platform_assets.core.queries import identifier
from platform_assets.metrics.custom import attribution, checks, inputs, lineage, movements
from platform_assets.metrics.custom.build import query_errors
from platform_assets.metrics.custom.inputs import PURCHASES, SourceTables
from platform_assets.metrics.custom.lineage import ORIGINS
from platform_assets.metrics.custom.rules import DAY, EntryRules
from platform_assets.metrics.figures import Figures, Measure, by_day, widest
from platform_assets.metrics.gmv.feeds import ID_OF
from platform_assets.metrics.history.lines import AMOUNT, DIMENSION, ENTRY
from platform_assets.metrics.history.provenance import Version
from platform_assets.metrics.history.replay import NotReproduced, require_loads
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog

_STATES_CACHED = 3  # As many as one comparison needs.


class EntryReplay:
    """With `traced`, it rewrites each query to learn where the entries come from."""

    def __init__(self, lake: Lake, session: duckdb.DuckDBPyConnection, tables: SourceTables, traced: bool) -> None:
        self._lake, self._session, self._tables, self._traced = lake, session, tables, traced
        self._states: dict[tuple[object, ...], str] = {}
        self._logs: dict[frozenset[str], LoadLog] = {}
        self._numbers = count()

    def _log(self, *versions: Version) -> LoadLog:
        sources = frozenset(name for each in versions for name in inputs.sources_behind(_rules(each)))
        if sources not in self._logs:
            self._logs[sources] = self._tables.log(sources)
        log = self._logs[sources]
        for version in versions:
            require_loads(log, version)
        return log

    def _entries(self, rules: EntryRules, log: LoadLog, loads: Collection[int], traced: bool) -> str:
        query = lineage.with_origins(rules.query, rules.inputs) if traced else None
        for name in rules.inputs:
            rows = inputs.rows_of(self._lake, self._tables, rules, name, log, loads)
            self._session.execute(inputs.as_view(name, rows, with_origins=bool(query)))
        if query:
            try:
                self._session.execute(f"create or replace temp view _query as {query}")
                self._session.execute(f"describe {rules.entries('_query', ORIGINS)}")
            except duckdb.Error:
                return self._entries(rules, log, loads, traced=False)
            return rules.entries("_query", ORIGINS)
        self._session.execute(f"create or replace temp view _query as {rules.query}")
        return rules.entries("_query", f"[]::bigint[] as {ORIGINS}")

    def _errors(self) -> AbstractContextManager[None]:
        return query_errors(lambda message: ConfigError(f"In {self._lake.naming.title}, {message}"))

    def _use_days(self, days: Collection[date]) -> None:
        self._session.execute("create or replace temp table _days as select unnest(?::date[]) as date", [list(days)])

    def figures(self, version: Version, days: Collection[date]) -> dict[date, Figures]:
        rules = _rules(version)
        self._use_days(days)
        entries = self._entries(rules, self._log(version), version.load_ids, traced=False)
        sums = rules.sums(f"({entries}) where {DAY} in (from _days)")
        with self._errors():
            rows = self._session.sql(f"from ({sums}) where {checks.fits(rules)}").to_arrow_table()
        found = by_day(version.layout, rows)
        return {day: found.get(day, version.layout.empty) for day in days}

    def _state(self, rules: EntryRules, log: LoadLog, loads: Collection[int], days: Collection[date]) -> str:
        """A table of entries. With a key it has every day's, since an entry may have moved to any."""
        wanted = (rules.stored.summary, frozenset(loads), () if rules.key else frozenset(days))
        table = self._states.pop(wanted, None)
        if not table:
            if len(self._states) >= _STATES_CACHED:
                self._session.execute(f"drop table {self._states.pop(next(iter(self._states)))}")
            table, entries = f"_state_{next(self._numbers)}", self._entries(rules, log, loads, self._traced)
            where = "true" if rules.key else f"{DAY} in (from _days)"
            with self._errors():
                self._session.execute(f"create temp table {table} as from ({entries}) where {where}")
        self._states[wanted] = table
        return table

    def movements(self, was: Version | None, now: Version, days: Collection[date]) -> pa.Table:
        """Where both the loads and the rules differ, the loads move the figures first, under the old rules."""
        old_rules, new_rules, log = _rules(was or now), _rules(now), self._log(was or now, now)
        old_loads = was.load_ids if was else set()
        types = _amount_types(old_rules, new_rules)
        self._use_days(days)
        new = self._state(new_rules, log, now.load_ids, days)
        old = self._state(old_rules, log, old_loads, days) if was else f"(from {new} where false)"
        loads, middle = self._in_between(old_rules, new_rules, log, old_loads, now.load_ids, days) or (old_loads, old)
        attribution.register_loads(self._session, log, came=loads - old_loads, went=old_loads - loads)
        moved = movements.under_the_same_rules(old, middle, old_rules, types)
        identities = self._identities(old_rules)
        steps = [
            attribution.of_loads(
                self._lake, self._session, moved, log, loads ^ old_loads, identities, first_only=not was
            )
        ]
        if old_rules != new_rules:
            steps.append(attribution.of_rules(movements.under_other_rules(middle, new, old_rules, new_rules, types)))
        lines = self._session.sql(" union all by name ".join(f"from ({step})" for step in steps))
        named = [[name for name in lines.columns if name.startswith(prefix)] for prefix in (ENTRY, AMOUNT, DIMENSION)]
        order = map(identifier, [*named[0], "reason", *named[1], *named[2], "file", "line"])
        return lines.order(f"date, reason = 'rules changed', {', '.join(order)}").to_arrow_table()

    def _in_between(
        self,
        old_rules: EntryRules,
        new_rules: EntryRules,
        log: LoadLog,
        old_loads: set[int],
        new_loads: set[int],
        days: Collection[date],
    ) -> tuple[set[int], str] | None:
        """The new loads, and their entries under the old rules. None if those rules cannot read them."""
        old_sources, new_sources = inputs.sources_behind(old_rules), inputs.sources_behind(new_rules)
        loads = {load for load in new_loads if log.by_id[load].source in old_sources}
        loads |= {load for load in old_loads if log.by_id[load].source not in new_sources}
        # A load made after a column was widened can only be read with the source's new rules.
        widened = {name: new_rules.inputs.get(name, stored) for name, stored in old_rules.inputs.items()}
        for rules in (old_rules, old_rules.model_copy(update={"inputs": widened})):
            with suppress(ConfigError, duckdb.BinderException):
                return loads, self._state(rules, log, loads, days)
        return None

    def _identities(self, rules: EntryRules) -> dict[str, list[str]]:
        found = {name: self._tables.identity(stored) for name, stored in rules.inputs.items() if name != PURCHASES}
        return found | ({feed: [column] for feed, column in ID_OF.items()} if PURCHASES in rules.inputs else {})

    def overruled(self, version: Version, day: date) -> list[dict[str, Any]]:
        return []


def _rules(version: Version) -> EntryRules:
    if not version.definition:
        raise NotReproduced(f"version {version.version}", "it cannot be explained")
    return EntryRules.model_validate(version.definition)


def _amount_types(*rules: EntryRules) -> dict[str, Measure]:
    measures = [measure for each in rules for measure in each.layout.measures]
    return {each.name: widest(other for other in measures if other.name == each.name) for each in measures}
