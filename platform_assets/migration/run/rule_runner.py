"""Runs one rule. Whatever it raises becomes its result's error, unless the process is being stopped."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import duckdb

from platform_assets.migration.checks.results import result_of
from platform_assets.migration.checks.rule import CheckOutput, DatabaseRule, Rule
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.connectors.connector import cause_of
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.findings import DATABASE, Result
from platform_assets.migration.run.attempts import AnyRule, not_run
from platform_assets.migration.snapshot.reading.databases import open_databases
from platform_assets.storage.full_disk import is_full


def raise_if_interrupt(error: Exception) -> None:
    """DuckDB turns a signal that arrives during a query into an ordinary error."""
    if isinstance(error, RuntimeError) and str(error) == "Query interrupted":
        raise error.__cause__ or KeyboardInterrupt from None


@dataclass(frozen=True)
class RuleRunner:
    config: Config
    memory_mb: int

    def on_table(self, rule: Rule, name: str, table: Comparison) -> Result:
        return self._result(rule, name, lambda: rule.check(table))

    def on_databases(self, rules: Sequence[DatabaseRule]) -> list[Result]:
        """They share their connections until one fails, which may have ended the transaction."""
        results: list[Result] = []
        while len(results) < len(rules):
            waiting = rules[len(results) :]
            with ExitStack() as stack:
                try:
                    databases = stack.enter_context(open_databases(self.config))
                except Exception as error:
                    message = f"the databases could not be read: {self.cause(error)}"
                    return results + not_run(DATABASE, list(waiting), message, "unreadable_table")
                for rule in waiting:
                    results.append(self._result(rule, DATABASE, partial(rule.check, databases)))
                    if results[-1].error:
                        break
        return results

    def _result(self, rule: AnyRule, name: str, check: Callable[[], CheckOutput]) -> Result:
        try:
            return result_of(self.config, rule.family, rule.name, name, check())
        except Exception as error:
            raise_if_interrupt(error)
            cause = self.cause(error)
            return not_run(name, [rule], cause, "disk_full" if is_full(cause) else None)[0]

    def cause(self, error: Exception) -> str:
        if isinstance(error, duckdb.OutOfMemoryException):
            return f"it needs more than {self.memory_mb} MB, or more disk. Raise migration.memory_mb in platform.yaml"
        return cause_of(error, self.config.source, self.config.target)
