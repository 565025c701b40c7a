"""The two scripts of a run: the one that repairs rows and sequences, and the one that offers the missing DDL."""

import json
from collections.abc import Mapping, Sequence

from platform_assets.migration.findings import DATABASE, Finding
from platform_assets.migration.repair.dialects import Dialect
from platform_assets.migration.repair.transaction import Repair, combine

__all__ = ["Repair", "advances_sequence", "ddl_script", "script"]


def script(
    run_id: str,
    dialect: Dialect,
    repairs: Mapping[str, Repair],
    sequences: Sequence[Finding] = (),
    by_hand: Sequence[str] = (),
) -> str:
    """`sequences` and `by_hand` are about the run as a whole."""
    notes = [f"{name}: {note}" for name, each in repairs.items() for note in each.by_hand] + list(by_hand)
    heading = [
        f"Would make the target equal to the source as run {run_id} saw it. Read it, and back up, before you run it.",
        "Apart from what is listed here, it applies whole or not at all. A second time does no harm. Validate again afterwards.",
        "Left to do by hand:" if notes else "Nothing that the run found in the rows is left to do by hand.",
        *(f"- {note}" for note in notes),
    ]
    transaction = combine(list(repairs.values()), [_statement(each) for each in sequences])
    has_work = transaction.structure or transaction.rows or transaction.sequences
    return "\n".join([*map(_comment, heading), *(dialect.lines(transaction) if has_work else [])]) + "\n"


def advances_sequence(finding: Finding) -> bool:
    """Whether its DDL only moves a sequence that belongs to no table. That is part of the repair."""
    is_about_sequence = (finding.table, finding.rule) == (DATABASE, "sequences")
    return is_about_sequence and not _statement(finding).lower().startswith("create")


def ddl_script(run_id: str, findings: Sequence[Finding]) -> str:
    lines = [
        _comment(f"Would add the structure that run {run_id} found missing in the target. Read it before you run it."),
        _comment("Run the repair script first, if there is one: it corrects rows, and advances sequences."),
    ]
    # A foreign key needs its parent's unique constraint, and a default or a view may need a sequence or a routine.
    places = {"sequences": -2, "routines": -1, "foreign_keys": 1}
    in_order = sorted(findings, key=lambda each: places.get(each.rule, 0))
    for finding in in_order:
        lines += ["", _comment(str(finding)), f"{_statement(finding)};"]
    return "\n".join(lines) + "\n"


def _statement(finding: Finding) -> str:
    return (finding.ddl or "").strip().removesuffix(";")


def _comment(text: str) -> str:
    """A line break in a name would end the comment, and sqlcmd expands a $(variable) even here."""
    return "-- " + json.dumps(text)[1:-1].replace('\\"', '"').replace("$(", "$ (")
