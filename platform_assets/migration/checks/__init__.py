"""The checks of a migration. Each is a function under `@rule(family)` that takes a `Comparison` and yields findings.

A new check goes in the module for what it looks at:

- `table_structure`: the table itself, its row count and its keys.
- `table_values`: the table's NULL rates, and its size against earlier runs.
- `column_structure`: which columns there are, and their types.
- `column_values`: each column's NULLs, distinct values and distribution.
- `structure/`: what the databases declare, from sequences and constraints to views and routines.
- `patterns`: formats, near duplicates and small edits in text.
- `reconciliation`: every row and every cell.
- `semantic` and `freshness`: the business rules and the SLA that a config declares.

A check that needs the rows in equal buckets too says so in `bounds`.

Nothing needs registering, since every module here is searched. A check's family decides its stage (see
`config/families.py`). One that needs no rows, as a check of structure, says so with `needs="columns"`.
"""

from collections import Counter
from collections.abc import Collection
from importlib import import_module
from pkgutil import walk_packages

from platform_assets.core.errors import ConfigError
from platform_assets.migration import entry_points
from platform_assets.migration.checks import column_structure, freshness, semantic, table_structure
from platform_assets.migration.checks.rule import DatabaseRule, Rule
from platform_assets.migration.config.families import FAMILIES
from platform_assets.migration.config.tables import TableConfig

_MODULES = [import_module(each.name) for each in walk_packages(__path__, f"{__name__}.")]
_FOR_EVERY_TABLE = [
    each
    for module in _MODULES
    for each in vars(module).values()
    if isinstance(each, Rule)
    and each.check.__module__ == module.__name__  # Not one that it imports.
    and each not in (table_structure.has_a_source, freshness.fresh)
]


def database_rules(families: Collection[str]) -> list[DatabaseRule]:
    return [
        each
        for module in _MODULES
        for each in vars(module).values()
        if isinstance(each, DatabaseRule)
        and each.check.__module__ == module.__name__
        and (each.always or each.family in families)
    ]


def rules_for(table: TableConfig, families: Collection[str]) -> list[Rule]:
    if table.target_only:
        return [table_structure.has_a_source]
    added = [entry_points.load("checks", name) for name in sorted(entry_points.installed("checks").names)]
    if not all(isinstance(each, Rule) and each.family in FAMILIES for each in added):
        raise ConfigError(
            f"Each plugin in platform_assets.checks must be under @rule, with one of {', '.join(FAMILIES)}."
        )
    rules = [*_FOR_EVERY_TABLE, *added, *semantic.rules_for(table)]
    if table.sla_freshness_hours is not None:
        rules.append(freshness.fresh)
    # Results and Dagster's checks go by name, so one rule would hide the other.
    twice = [name for name, times in Counter(each.name for each in rules).items() if times > 1]
    if twice:
        raise ConfigError(f"Two checks are named {twice[0]}. Rename the one that was added.")
    # Whatever else is left out, a table or a column that is not there must not pass for one with no differences.
    always = [table_structure.table_present]
    if "reconciliation" in families:
        always.append(column_structure.columns_present)
    wanted = [each for each in rules if each.family in families or each in always]
    return sorted(wanted, key=lambda each: FAMILIES.index(each.family))
