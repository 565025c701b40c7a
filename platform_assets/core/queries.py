"""Loads the files of `sql/`, and quotes identifiers, literals and paths for DuckDB."""

import glob
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path


@cache
def query(name: str) -> str:
    """The text of `sql/<name>.sql`."""
    return (files("platform_assets.sql") / f"{name}.sql").read_text(encoding="utf-8").strip().removesuffix(";")


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def read_parquet(paths: Iterable[Path], options: str = "hive_partitioning = false") -> str:
    """A table expression over exactly these files. DuckDB would take `[` in a folder's name as a pattern."""
    return f"read_parquet([{', '.join(literal(glob.escape(str(path))) for path in paths)}], {options})"


def row_digest(names: Iterable[str]) -> str:
    """DuckDB's SQL for a 128-bit digest of a row. Its own `hash` is too weak to tell all texts apart."""
    texts = [f"cast({identifier(name)} as varchar)" for name in names]
    parts = ", ".join(f"strlen({text}), ':', {text}" for text in texts)
    return f"md5_number(concat({parts}))"
