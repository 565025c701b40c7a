"""A repair for each table, and the one script that they make."""

import json

from pydantic import BaseModel

from platform_assets.migration.repair.dialects import Dialect


class Repair(BaseModel):
    structure: list[str] = []
    deletes: list[str] = []
    writes: list[str] = []
    # These delete whole keys. They come last, so that no cascade deletes a row that is about to be repaired.
    removals: list[str] = []
    by_hand: list[str] = []  # What no statement here repairs.


def script(run_id: str, dialect: Dialect, repairs: dict[str, Repair]) -> str:
    """Rows are deleted from the last table to the first, and written from the first to the last."""
    notes = [f"-- {json.dumps(name)}: {json.dumps(note)}" for name, each in repairs.items() for note in each.by_hand]
    heading = [
        f"-- Would make the target equal to the source as run {run_id} saw it. Read it, and back up, before you run it.",
        "-- For foreign keys, the config must list each table after those that it refers to.",
    ]
    structure = [statement for each in repairs.values() for statement in each.structure]
    in_order = list(repairs.values())
    rows = [statement for each in reversed(in_order) for statement in each.deletes]
    rows += [statement for each in in_order for statement in each.writes]
    rows += [statement for each in reversed(in_order) for statement in each.removals]

    lines = [*heading, *notes, dialect.preamble]
    lines += [f"{statement};" for statement in structure]
    if structure and dialect.batch_separator:
        lines.append(dialect.batch_separator)
    if rows:
        lines += [f"{statement};" for statement in (dialect.begin, *rows, "commit")]
    return "\n".join(filter(None, lines)) + "\n"
