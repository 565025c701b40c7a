"""A repair for each table, and the one script that they make."""

import json

from pydantic import BaseModel

from platform_assets.migration.repair.dialects import Dialect


class Repair(BaseModel):
    structure: list[str] = []
    deletes: list[str] = []
    writes: list[str] = []
    removals: list[
        str
    ] = []  # Of whole keys. They come last, so that no cascade takes a row that is about to be put right.
    by_hand: list[str] = []  # What no statement here puts right.


def script(run_id: str, dialect: Dialect, repairs: dict[str, Repair]) -> str:
    """Rows are deleted from the last table to the first, and written from the first to the last."""
    notes = [f"-- {json.dumps(name)}: {json.dumps(note)}" for name, each in repairs.items() for note in each.by_hand]
    heading = [
        f"-- Would make the target equal to the source as run {run_id} saw it. Read it, and back up, before you run it.",
        "-- For foreign keys, the config must list each table after those that it refers to.",
    ]
    structure = [statement for each in repairs.values() for statement in each.structure]
    rows = [s for each in reversed(repairs.values()) for s in each.deletes] + [
        s for each in repairs.values() for s in each.writes
    ]
    rows += [statement for each in reversed(repairs.values()) for statement in each.removals]
    batch_end = ["go"] * bool(structure and dialect.text_prefix)  # SQL Server compiles a batch before it adds a column.
    transaction = ["begin transaction" if dialect.text_prefix else "begin", *rows, "commit"] if rows else []
    parts = [
        *heading,
        *notes,
        dialect.opening,
        *(f"{s};" for s in structure),
        *batch_end,
        *(f"{s};" for s in transaction),
    ]
    return "\n".join(filter(None, parts)) + "\n"
