"""Turns what a check yields into its result."""

from platform_assets.migration.checks.rule import CheckOutput
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.findings import Finding, NotCompared, Result


def result_of(config: Config, family: str, rule: str, table: str, output: CheckOutput) -> Result:
    produced = list(output)
    return Result(
        family=family,
        rule=rule,
        table=table,
        findings=[
            each.model_copy(update={"table": table, "rule": rule}) for each in produced if isinstance(each, Finding)
        ],
        notes=[each for each in produced if isinstance(each, str) and not isinstance(each, NotCompared)],
        not_compared=[str(each) for each in produced if isinstance(each, NotCompared)],
    )
