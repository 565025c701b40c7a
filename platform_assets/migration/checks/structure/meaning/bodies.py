"""Compares the bodies of views, routines and triggers between two databases of one engine."""

import re
from collections.abc import Collection

from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.connectors.metadata import folded

_TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|('(?:[^']|'')*'|\w+|[^\s"`\[\]])""", re.S)


def tokens(body: str, schemas: Collection[str | None] | None) -> list[str]:
    """Without comments, quoting, letter case and these qualifiers, or without any qualifier for None."""
    dropped = {folded(each) for each in schemas or () if each}
    found: list[str] = []
    for token in filter(None, _TOKEN.findall(body)):
        if token == "." and found and not found[-1].isdigit() and (schemas is None or found[-1] in dropped):
            found.pop()
        else:
            found.append(token if token.startswith("'") or token == "." else folded(token))
    return found


def same_body(old: str | None, new: str | None, schemas: Collection[str | None], config: Config) -> bool | None:
    """None if that cannot be told."""
    if old is None or new is None:
        return None
    if tokens(old, schemas) == tokens(new, schemas):
        return True
    # Releases of one engine differ in which columns they qualify, and a renamed table or column changes a body rightly.
    renamed = {name for each in config.tables for name in (*each.column_map, *each.source_pk)}
    renamed |= {each.source_table for each in config.tables if each.source_table}
    renamed |= {name for each in config.column_transformations for name in each.source_columns}
    renamed |= {name for each in config.table_transformations for name in each.source_tables}
    if tokens(old, None) == tokens(new, None) or set(map(folded, renamed)) & set(tokens(old, ())):
        return None
    return False
