"""Builds the DuckDB SQL, over the lake, for the rows that a source's table holds after any set of its loads."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_for, row_rules_of
from platform_assets.ingestion.load.replay.bronze import Bronze
from platform_assets.ingestion.load.replay.planner import table_rows
from platform_assets.ingestion.load.replay.row_rules import RowRules
from platform_assets.ingestion.sources.source import Source
from platform_assets.warehouse.session import Session


def row_rules(source: Source) -> dict[str, Any]:
    """Returns everything that decides which bronze rows are current, and their columns. It can be stored as JSON."""
    return row_rules_of(source).to_dict()


def current_rows(rules: Mapping[str, Any], loads: Sequence[Load], root: Path, session: Session) -> str:
    """Returns a SELECT of the model's columns, the lineage columns if any, then `_load_id` and `_line`.

    `loads` are taken as the active ones, oldest first, and their bronze files must be under `root`. The SQL reads
    nothing else. `session` gives the keys that a full replacement spared. A feed gives all of its events, and has
    `_deleted` after the model's columns if it declares deletes.

    Paths are escaped as globs, and DuckDB checks `allowed_directories` against both their forms.
    """
    bronze = _bronze(rules, loads, root, session)
    mode = mode_for(bronze.rules)
    return table_rows(bronze, mode.select(bronze), extra=() if mode.has_table else bronze.rules.hidden)


def no_rows(rules: Mapping[str, Any]) -> str:
    """Returns a SELECT with the columns of `current_rows`, which needs neither the lake nor the warehouse."""
    return current_rows(rules, (), Path(), cast(Session, None))  # With no load, the session is not used.


def held_back_rows(rules: Mapping[str, Any], loads: Sequence[Load], root: Path, session: Session) -> str | None:
    """Returns a SELECT of the rows that `current_rows` omits for lack of an unchanged value, if there can be any."""
    bronze = _bronze(rules, loads, root, session)
    rows = mode_for(bronze.rules).held_back(bronze)
    return table_rows(bronze, rows) if rows else None


def _bronze(stored: Mapping[str, Any], loads: Sequence[Load], root: Path, session: Session) -> Bronze:
    rules = RowRules.from_dict(stored)
    for load in loads:
        earlier = rules.as_of(load)
        if not rules.can_read(load):
            change = f"written as {earlier.describe()}, and the source is now {rules.describe()}"
        elif not rules.has_grain_of(load):
            change = f"merged by {load.grain}, and the grain is now {', '.join(rules.grain)}"
        else:
            continue
        raise ConfigError(
            f"Load {load.load_id} of {load.source} was {change}. "
            "Revert that change, or give the source a new table_name and load its files again."
        )
    return Bronze(rules, loads, root, session)
