"""Creates and fills a table, or some columns, that the target does not have."""

import json
from collections import Counter

from platform_assets.migration.catalog.structure import TableStructure
from platform_assets.migration.diff.comparison import Comparison
from platform_assets.migration.repair.dialects import Dialect
from platform_assets.migration.repair.rows.cells import Cells
from platform_assets.migration.repair.rows.rendering import assignments
from platform_assets.migration.repair.rows.spellings import Spellings
from platform_assets.migration.repair.transaction import Repair
from platform_assets.migration.repair.widening import decimal_places
from platform_assets.migration.snapshot.table_snapshot import MAX_REPAIRED, MissingData

_UNFILLED = "What is added to it here must then be filled: it has too many rows, or no key."


def add_table(
    table: Comparison, lacking: MissingData, structure: TableStructure, dialect: Dialect, repair: Repair
) -> None:
    names = [dialect.quote(column.name) for column in lacking.columns]
    definitions = [f"{name} {type_}" for name, type_ in zip(names, _types(table, lacking, dialect), strict=True)]
    if lacking.key:
        definitions.append(f"primary key ({', '.join(map(dialect.quote, lacking.key))})")
    repair.structure.append(dialect.create_table(structure.name, definitions))
    rows = table.query(f"from {table.scan(lacking.file)}")
    if len(rows) > MAX_REPAIRED:
        repair.by_hand.append(_UNFILLED)
        return
    # The rows are collected apart, and go in together only while the table is empty.
    name, columns = dialect.qualified(structure.name), ", ".join(names)
    temp = dialect.temp_table("new", structure.name)
    repair.before.append(dialect.create_temp(temp, columns, name))
    for row in rows:
        repair.writes.append(
            dialect.insert(temp, columns, ", ".join(map(dialect.literal, row, lacking.columns)), "1 = 1")
        )
    repair.writes.append(dialect.copy_rows(name, columns, temp, f"not exists (select 1 from {name})"))
    repair.after.append(dialect.drop_temp(temp))
    repair.has_inserts = True


def add_columns(
    table: Comparison, lacking: MissingData, structure: TableStructure, dialect: Dialect, repair: Repair
) -> None:
    width = len(lacking.key)
    added = lacking.columns[width:]
    for column, type_ in zip(added, _types(table, lacking, dialect)[width:], strict=True):
        repair.structure.append(dialect.add_column(structure.name, column.name, type_))
    rows = table.query(f"from {table.scan(lacking.file)}")
    if len(rows) > MAX_REPAIRED or not width or not structure.is_transactional:
        repair.by_hand.append(_UNFILLED)
        return
    keys = [json.dumps(row[:width], ensure_ascii=False, separators=(",", ":")) for row in rows]
    cells = Cells(table, dialect, Spellings.read(table, keys) if dialect.stores_spellings else Spellings())
    is_unfilled = " and ".join(f"{dialect.quote(column.name)} is null" for column in added)
    copies = Counter(keys)
    for key, row in zip(keys, rows, strict=True):
        if copies[key] == 1:
            values = {
                column.name: dialect.literal(text, column) for column, text in zip(added, row[width:], strict=True)
            }
            changes, where = assignments(dialect, structure, values), f"{cells.has_key(key)} and {is_unfilled}"
            repair.writes.append(dialect.update(dialect.qualified(structure.name), changes, where))
    if len(copies) < len(keys):
        repair.by_hand.append("What is added to it here stays NULL where the source has a key more than once.")
    repair.updated_columns += [column.name for column in added]


def _types(table: Comparison, lacking: MissingData, dialect: Dialect) -> list[str]:
    rows = table.scan(lacking.file)
    return [
        dialect.type_for(column.kind, decimal_places(table, f"c{at}", rows), in_key=column.name in lacking.key)
        for at, column in enumerate(lacking.columns)
    ]
