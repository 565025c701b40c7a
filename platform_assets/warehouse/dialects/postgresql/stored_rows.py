"""Finds the rows that a table already holds, by comparing hashes of each row's text.

The table is read at that moment, so edits by hand are seen. Rows have the same text only if they have the same values.
The reverse need not hold: a row that is not recognized is sent, and the server compares it.

The hashing is done here, since the server takes three times as long to hash a row's text as to send it.
"""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from platform_assets.warehouse.schema import Column, Table
from platform_assets.warehouse.session import Session

Hashes = NDArray[np.uint64]  # Two hashes with random seeds give each line 128 bits.

_END_OF_CELL = 0x1F
_SEARCHED_AT_ONCE = 100_000
_PAGES_AT_ONCE = 256  # Even at the best compression, their text is under the 1 GB that one value may have.
_FIRST_VERSION = 140000  # An earlier server scans the whole table for each range of pages.


def find(session: Session, table: Table, batches: Iterable[pl.DataFrame]) -> pl.Series | None:
    """Implements `Session.already_stored`."""
    stored = {column.name: column for column in session.columns(table.name, table.schema)}
    columns = [*table.keys.columns, *table.compared]
    # The server rewrites JSON, so its text would seldom match.
    if any(each.kind == "json" or each.name not in stored or stored[each.name].kind != each.kind for each in columns):
        return None
    ((version, pages, toast_pages),) = session.execute(
        "select current_setting('server_version_num')::int, pg_relation_size(oid) / page, "
        "coalesce(pg_relation_size(reltoastrelid), 0) / page "
        "from pg_class, cast(current_setting('block_size') as int) page where oid = ?::regclass",
        [session.name_of(table)],
    )
    # Long values are stored apart from their rows, so a range of pages could have text of any size.
    if version < _FIRST_VERSION or toast_pages > _PAGES_AT_ONCE:
        return None
    columns = [replace(column, nullable=stored[column.name].nullable) for column in columns]
    line = pl.concat_str([*map(_cell_expression, columns), pl.lit("")], separator=chr(_END_OF_CELL))
    seeds = secrets.randbits(64), secrets.randbits(64)
    with ThreadPoolExecutor(1) as thread:
        wanted = thread.submit(_hashes, (rows.select(line).to_series() for rows in batches), seeds)
        held = _hashes(_stored_lines(session, table, columns, pages), seeds)
        return _is_in(wanted.result(), held)


def _stored_lines(session: Session, table: Table, columns: Sequence[Column], pages: int) -> Iterator[pl.Series]:
    """Each range of pages comes as one value, which is several times quicker to receive than its rows."""
    session.execute("set local extra_float_digits = 1")  # A lower setting rounds floats.
    cells = ", ".join(_cell_sql(session.quote(column.name), column) for column in columns)
    lines = f"string_agg(concat_ws(chr({_END_OF_CELL}), {cells}), chr({_END_OF_CELL}))"
    for first in range(0, pages, _PAGES_AT_ONCE):
        ((count, text),) = session.execute(
            f"select count(*), {lines} from {session.name_of(table)} "
            f"where ctid >= '({first},0)' and ctid < '({first + _PAGES_AT_ONCE},0)'"
        )
        if not count:
            continue
        data = np.frombuffer(text.encode() + bytes([_END_OF_CELL]), np.uint8)
        starts = np.append(0, np.flatnonzero(data == _END_OF_CELL) + 1)
        # A value that holds the separator could make its row pass for another, so its range is left out.
        if len(starts) == count * len(columns) + 1:
            buffers = [None, pa.py_buffer(starts[:: len(columns)].astype(np.int64)), pa.py_buffer(data)]
            yield pl.Series(pa.Array.from_buffers(pa.large_string(), count, buffers))


def _cell_sql(name: str, column: Column) -> str:
    return f"coalesce('=' || {name}::text, '')" if column.nullable else f"{name}::text"


def _cell_expression(column: Column) -> pl.Expr:
    """Gives the text of `_cell_sql`."""
    value = pl.col(column.name)
    if column.kind in ("time", "timestamp", "instant"):
        pattern = "%H:%M:%S%.6f" if column.kind == "time" else "%Y-%m-%d %H:%M:%S%.6f"
        text = value.dt.to_string(pattern).str.strip_chars_end("0").str.strip_suffix(".")
        if column.kind == "instant":
            text += value.dt.to_string("%:::z")
    elif column.kind == "float":
        text = value.cast(pl.String).str.strip_suffix(".0")
    else:
        text = value.cast(pl.String)
    return ("=" + text).fill_null("") if column.nullable else text


def _hashes(batches: Iterable[pl.Series], seeds: Sequence[int]) -> Hashes:
    each = [np.stack([lines.hash(seed).to_numpy() for seed in seeds]) for lines in batches]
    return np.hstack([np.empty((len(seeds), 0), np.uint64), *each])


def _is_in(wanted: Hashes, stored: Hashes) -> pl.Series:
    found = np.zeros(wanted.shape[1], bool)
    if stored.size:
        stored = stored.take(stored[0].argsort(), axis=1)
        order = wanted[0].argsort()  # A search in order stays within the processor's cache.
        for start in range(0, len(order), _SEARCHED_AT_ONCE):
            rows = order[start : start + _SEARCHED_AT_ONCE]
            some = wanted.take(rows, axis=1)
            found[rows] = (stored.take(stored[0].searchsorted(some[0]), axis=1, mode="clip") == some).all(axis=0)
    return pl.Series(found)
