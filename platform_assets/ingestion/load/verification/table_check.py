"""Recomputes a table from bronze, and compares every cell."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from platform_assets.core.wording import counted, listed
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes import mode_for, row_rules_of
from platform_assets.ingestion.load.modes.changes import held_back_message
from platform_assets.ingestion.load.replay.footers import footer_of
from platform_assets.ingestion.load.replay.planner import TableReplay, is_all_in_bronze
from platform_assets.ingestion.load.replay.row_rules import RowRules, schema_of
from platform_assets.ingestion.load.table.location import schema_conflict
from platform_assets.ingestion.load.verification.bronze_check import Discrepancy, archived_file
from platform_assets.ingestion.sources.hidden_columns import HIDDEN, LINE, LINEAGE_NAMES
from platform_assets.ingestion.sources.source import Source
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.warehouse.schema import Table
from platform_assets.warehouse.session import Session


def of_table(
    session: Session, lake: LakeFiles, source: Source, log: Sequence[Load], scratch: Path
) -> Iterator[Discrepancy]:
    active = [load for load in log if load.status == "loaded"]
    if not active:
        return
    name = source.table_name
    declared = row_rules_of(source)
    conflict = schema_conflict(source.schema_name, active[-1])
    if conflict:
        yield Discrepancy("warning", conflict)
    columns = session.columns(name, schema_of(active[-1]))
    rules = declared.of_table(columns, active[-1])
    repair = _repair_advice(rules, active)
    if not columns:
        yield Discrepancy("fault", f"The table {name} is gone. Restore the warehouse, or {repair}.")
        return
    loads = [load for load in active if rules.has_grain_of(load)]
    in_table = {each.lower() for each in rules.names}
    in_loads = [_fields_in(lake.root / str(load.bronze_path), rules) for load in loads]
    in_model = {each.lower() for each in declared.names}
    lost = sorted((in_loads[-1] & in_model) - in_table)
    if lost:
        yield Discrepancy(
            "fault", f"The table {name} has lost the column {listed(lost)}. Restore the warehouse, or {repair}."
        )
        return
    # Once a column has left the table, one that a load lacks may be its new name.
    dropped = set.union(*in_loads) - in_table
    incomparable = sorted(in_table - set.intersection(*in_loads))
    if dropped and incomparable:
        rules = replace(rules, columns=tuple(each for each in rules.columns if each.name.lower() not in incomparable))
        yield Discrepancy(
            "warning",
            f"The model has changed, so {listed(incomparable)} cannot be compared with bronze. The other columns were.",
        )
    compared = [*rules.names, *(LINEAGE_NAMES if rules.lineage else ())]
    table = Table(
        name, tuple(column for column in columns if column.name in compared), rules.grain, schema=rules.schema
    )
    mode = mode_for(rules)
    with closing(TableReplay(mode.select, rules, name, session, lake, scratch)) as replay:
        rows = replay.write(replay.current(loads))
        held_back = mode.held_back(replay.bronze(loads))
        incomplete = replay.count(held_back) if held_back else 0
        if incomplete:
            yield Discrepancy("warning", held_back_message(incomplete))
    with session.stage(table, [rows]) as stage:
        missing, changed, extra = _differences(session, replace(table, columns=rules.columns), stage)
        values_match = not (missing or changed or extra)
        stale = max(_differences(session, table, stage)) if rules.lineage and values_match else 0
        if stale:
            yield Discrepancy(
                "warning",
                f"The lineage columns of {counted(stale, 'row')} are not what the load log gives. They were edited, or "
                "the rows were edited and loaded again. Every other cell ties.",
            )
    if extra and not is_all_in_bronze(rules, log):
        yield Discrepancy(
            "warning", f"No load accounts for {counted(extra, 'row')}. The table had rows before its first load."
        )
        extra = 0
    if missing or changed or extra:
        scope = "" if mode.refills_table else " for missing and changed rows,"
        yield Discrepancy(
            "fault",
            f"The table {name} is not what its files gave: {missing:,} missing, {changed:,} changed, {extra:,} extra. "
            f"Unless someone meant to edit it, restore the warehouse. Or,{scope} {repair}.",
        )


def _fields_in(bronze: Path, rules: RowRules) -> set[str]:
    """Returns a bronze file's fields by their current names, in lower case."""
    stored = {column.name.lower() for column in footer_of(bronze).columns} - {LINE, *HIDDEN}
    renamed = rules.renamed(stored)
    return (stored - set(renamed.values())) | {name.lower() for name in renamed}


def _differences(session: Session, table: Table, stage: str) -> tuple[int, int, int]:
    """Counts the rows missing, changed and extra. With no key, a changed row is one missing and one extra."""
    if not table.key:
        missing, extra = session.compare_whole_rows(table, stage)
        return missing, 0, extra
    missing, changed = session.compare(table, stage)
    return missing, changed, session.count(session.name_of(table)) - session.count(stage) + missing


def _repair_advice(rules: RowRules, active: Sequence[Load]) -> str:
    if mode_for(rules).refills_table:
        return "with the table dropped, have the source's next load rebuild it from bronze"
    # Not the whole archive, which also keeps the files of loads that were undone.
    more = " (`loads list --format csv` has each kept_path)" if len(active) > 10 else ""
    return f"give `ingest --force` these one at a time: {listed(list(map(archived_file, active)), 10)}{more}"
