"""The facts that a check has about one table: its snapshot, as SQL views, and what has been computed from it.

Views: `source` and `target`, with a column for each pair's `slot`; `source_suspects` and `target_suspects`, the rows
that may differ, once `buckets` is read; and `differences`, once `counts` is. Under `live_sync`, those that lag explains
are in `in_flight` instead.

If the servers hashed their rows, `source` and `target` have only some buckets. A check that needs every row of a column
reads `whole`, and `checks/bounds.py` must ask for that column. With a plugin, every row is copied.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.queries import read_parquet
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.config.tables import TableConfig
from platform_assets.migration.config.thresholds import Thresholds
from platform_assets.migration.connectors.metadata import closest
from platform_assets.migration.diff import differences, lag
from platform_assets.migration.diff.wide_rows import WIDE_BYTES
from platform_assets.migration.findings import SAMPLES, Sample, Severity
from platform_assets.migration.snapshot.canonical import ColumnReading
from platform_assets.migration.snapshot.local_copy import write_copy
from platform_assets.migration.snapshot.pairing import Pair, Pairing
from platform_assets.migration.snapshot.reading.lookup import rows_with_keys
from platform_assets.migration.snapshot.reading.opening import reopen
from platform_assets.migration.snapshot.table_snapshot import SIDES, Snapshot

SHOWN_CHARACTERS = 200


@dataclass
class Comparison:
    config: Config
    table: TableConfig
    snapshot: Snapshot
    memory_mb: int
    earlier_rows: Sequence[int] = ()  # The table's size in earlier runs in which both sides agreed on it.
    tolerated: dict[str, int] = field(default_factory=dict)  # By column, once `counts` is read.
    _database: duckdb.DuckDBPyConnection | None = field(default=None, repr=False)
    _connect: Callable[[], duckdb.DuckDBPyConnection] | None = field(default=None, repr=False)
    _distinct: dict[str, tuple[int, int]] = field(default_factory=dict)

    @property
    def limits(self) -> Thresholds:
        return self.config.limits

    @property
    def difference_severity(self) -> Severity:
        """For a difference that lag may explain, such as one between two counts."""
        return "MEDIUM" if self.is_live else "HIGH"

    @property
    def is_live(self) -> bool:
        return self.config.validation_mode == "live_sync"

    @property
    def rows_tolerated(self) -> Decimal:
        merge = self.config.merge_into(self.table)
        return merge.tolerance_pct if merge else Decimal(0)

    def is_within(self, percent: Decimal, *kinds: str, column: str | None = None) -> bool:
        """Whether these differences together are no more than that share of the source's rows."""
        found = sum(self.counts.get((kind, column), (0,))[0] for kind in kinds)
        return found * 100 <= percent * self.snapshot.rows["source"]

    def column(self, name: str) -> str:
        """How the views name one of the target's columns."""
        found = closest(name, [pair.name for pair in self.pairing.pairs])
        if not found:
            raise CouldNotRun(f"{name} is not a compared column")
        return next(pair.slot for pair in self.pairing.pairs if pair.name == found)

    @property
    def pairing(self) -> Pairing:
        assert self.snapshot.pairing
        return self.snapshot.pairing

    @property
    def database(self) -> duckdb.DuckDBPyConnection:
        """It is set up at the first query. A table whose hashes agree often needs none."""
        if not self._database:
            assert self._connect
            self._database = self._connect()
            for side in SIDES if self.snapshot.rows else ():
                self._database.execute(f"create view {side} as from {read_parquet([self.snapshot.file(side)])}")
            if self.snapshot.hashes_agree:
                differences.create_empty_views(self._database)
        return self._database

    @contextmanager
    def opened(self, connect: Callable[[], AbstractContextManager[duckdb.DuckDBPyConnection]]) -> Iterator[None]:
        """`connect` gives an empty DuckDB, which is this table's until the block ends."""
        with ExitStack() as stack:
            self._connect = lambda: stack.enter_context(connect())
            yield

    def has_whole(self, *pairs: Pair) -> bool:
        """Whether these columns were copied from every row."""
        return self.snapshot.equal_buckets is None or all(pair in self.snapshot.columns.whole for pair in pairs)

    def whole(self, side: str, *pairs: Pair) -> str:
        """A relation with these columns of one side: every row if `has_whole`, and otherwise those that were copied."""
        if self.snapshot.equal_buckets is None or not self.has_whole(*pairs):
            return side
        slots = ", ".join(pair.slot for pair in pairs)
        return f"(select {slots} from {side} union all select {slots} from {self.scan(self.snapshot.shared_file)})"

    def query(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        return self.database.execute(sql, parameters).fetchall()

    ask = query  # The name that plugins were first given.

    def value(self, sql: str, *parameters: object) -> Any:
        return self.query(sql, *parameters)[0][0]

    def samples(self, sql: str, *parameters: object) -> list[Sample]:
        rows = self.database.execute(f"{sql} limit {SAMPLES}", parameters)
        names = [column[0] for column in rows.description]
        return [dict(zip(names, map(shortened, row), strict=True)) for row in rows.fetchall()]

    def key_of(self, prefix: str = "") -> str:
        """A row's key as it is printed."""
        return differences.printed(differences.as_list(self.pairing.identity, prefix))

    def parts_of(self) -> str:
        """A row's key as `key_parts` holds it."""
        return f"to_json({differences.as_list(self.pairing.identity)})::varchar"

    def scan(self, path: Path) -> str:
        return read_parquet([path])

    def sample(self, **values: str | None) -> Sample:
        return {name: shortened(value) for name, value in values.items()}

    def rows_now(self, side: str, readings: Sequence[ColumnReading], wanted: str) -> str:
        """Reads one side again, for the `key_parts` in the table `wanted`. Returns a subquery, as `rows_with_keys` does."""
        key, scratch = self.pairing.readings(side, self.pairing.identity), self.snapshot.folder / f"{side}-now.parquet"
        with reopen(self.config, self.table, self.snapshot, side, self.memory_mb) as reader:
            return rows_with_keys(self.database, wanted, reader, key, readings, scratch)

    def read_again(self, side: str, readings: Sequence[ColumnReading], keys: Iterable[str]) -> pl.DataFrame:
        """Like `rows_now`, for a few keys."""
        self.query("create or replace table wanted_keys as select unnest(?::varchar[]) as key_parts", list(keys))
        return pl.DataFrame(self.database.sql(f"from {self.rows_now(side, readings, 'wanted_keys')}").pl())

    def target_keys(self) -> str:
        """A relation with every key of the target, also those that a filter, a recheck or equal hashes left uncopied."""
        snapshot = self.snapshot
        if not snapshot.filters and not snapshot.limits.keys and self.has_whole(*self.pairing.key):
            return self.whole("target", *self.pairing.key)
        readings, path = self.pairing.readings("target", self.pairing.key), snapshot.folder / "target-keys.parquet"
        with reopen(self.config, self.table, snapshot, "target", self.memory_mb) as reader:
            batches = replace(reader, row_filter=None).batches(readings)
            write_copy(path, [pair.slot for pair in self.pairing.key], readings, batches)
        return read_parquet([path])

    def distinct(self, pair: Pair) -> tuple[int, int]:
        if pair.slot not in self._distinct:
            # A wide value is counted by its digest, so that it need not be held.
            value = f"if(strlen({pair.slot}) > {WIDE_BYTES}, sha256({pair.slot}), {pair.slot})"
            was, now = (self.value(f"select count(distinct {value}) from {self.whole(side, pair)}") for side in SIDES)
            self._distinct[pair.slot] = was, now
        return self._distinct[pair.slot]

    @cached_property
    def buckets(self) -> tuple[int, int]:
        """Of the hash buckets of the rows that need comparing, how many differ, and how many there are."""
        if self.snapshot.hashes_agree:
            return 0, 0
        return differences.narrow_down(self.database, self.pairing, self.limits.hash_algorithm, self.snapshot)

    @cached_property
    def unequal(self) -> list[Pair]:
        """The columns that do not hold the same values on both sides, in any order. No statistic of the others can differ.

        Those are left out too whose differences are proved to be too few for any finding of a profile.
        """
        if not self.buckets[0]:
            return []
        sums = ", ".join(f"sum(hash({pair.slot}))" for pair in self.pairing.pairs)
        source, target = (self.query(f"select {sums} from {side}_suspects")[0] for side in SIDES)
        return [
            pair
            for pair, was, now in zip(self.pairing.pairs, source, target, strict=True)
            if was != now and not pair.tolerance_pct and pair not in self.snapshot.columns.settled
        ]

    @cached_property
    def nulls(self) -> list[tuple[Pair, int, int]]:
        """Each unequal column, with its NULLs in the source and in the target."""
        counts = ", ".join(f"count(*) - count({pair.slot})" for pair in self.unequal)
        found = [self.query(f"select {counts} from {self.whole(side, *self.unequal)}")[0] for side in SIDES if counts]
        return list(zip(self.unequal, *found, strict=True)) if counts else []

    @cached_property
    def counts(self) -> dict[tuple[str, str | None], tuple[int, str]]:
        """By kind and column: how many differences there are, and a digest of them all."""
        if self.snapshot.hashes_agree:
            return {}
        if not self.buckets[0]:  # Reading it creates the views of the suspect rows.
            differences.create_empty_views(self.database)
            return {}
        path = self.snapshot.folder / "found.parquet"
        differences.find(self.database, self.pairing, self.limits.chunk_size, path)
        self.query(f"create or replace view found as from {read_parquet([path])} where kind <> 'tolerated'")
        if self.is_live:
            lag.explain(self)
            explained = "found left join lagging_keys using (key_parts) where (lag is not null and kind <> 'duplicate')"
            self.query(f"create view differences as select * exclude lag from {explained} is false")
            self.query(f"create view in_flight as from {explained}")
        else:
            self.query("create view differences as from found")
            self.query("create view in_flight as select *, '' as lag from found where false")
        self.tolerated = dict(
            self.query(f"""select "column", count(*) from {read_parquet([path])} where kind = 'tolerated' group by 1""")
        )
        return self._tally("differences")

    @cached_property
    def lagging(self) -> dict[tuple[str, str | None], tuple[int, str]]:
        """Like `counts`, for the differences that are in flight."""
        _ = self.counts
        return self._tally("in_flight") if self.is_live and self.buckets[0] else {}

    def _tally(self, view: str) -> dict[tuple[str, str | None], tuple[int, str]]:
        digest = 'sum(md5_number_lower(to_json([key_parts, source_value, target_value, "row"])::varchar))::varchar'
        found = self.query(f'select kind, "column", count(*), {digest} from {view} group by all order by all')
        return {(kind, column): (count, digest) for kind, column, count, digest in found}


def shortened(value: Any) -> Any:
    is_long = isinstance(value, str) and len(value) > SHOWN_CHARACTERS
    return f"{value[:SHOWN_CHARACTERS]}... ({len(value):,} characters)" if is_long else value
