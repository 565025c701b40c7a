"""Builds a custom metric's silver: runs its query over the lake, checks the entries, and stores them in one file."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from platform_assets.core.errors import ConfigError
from platform_assets.core.queries import identifier, literal, read_parquet
from platform_assets.metrics.caches import sha256_of
from platform_assets.metrics.checks import SAMPLE_ROWS, CheckResult
from platform_assets.metrics.custom import checks, inputs, manifest
from platform_assets.metrics.custom.inputs import PURCHASES, SourceTables
from platform_assets.metrics.custom.manifest import SilverManifest
from platform_assets.metrics.custom.rules import EntryRules
from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog, refuse_losses, stored_bronze
from platform_assets.metrics.metric import Metric, MetricSpec, SilverBuild
from platform_assets.metrics.spark import open_spark
from platform_assets.storage.parquet import FORMAT_KEY

# Ids and amounts hardly repeat, and trying a dictionary on them is a third of the time of a write.
_PARQUET = "format parquet, dictionary_size_limit 400, write_bloom_filter false"


class QueryFailed(ConfigError):
    """The query is sound, and failed on a value that it met."""


@contextmanager
def query_errors(describe: Callable[[str], Exception]) -> Iterator[None]:
    """Separates the errors of a user's query from those of the lake."""
    try:
        yield
    except (duckdb.DataError, duckdb.InvalidInputException) as error:
        cause = str(error).partition("\n\nLINE ")[0]
        if ".parquet" in cause:
            raise
        raise QueryFailed(str(describe(f"the query failed on the data. {cause}"))) from None


@dataclass(frozen=True)
class Builder:
    spec: MetricSpec
    rules: EntryRules
    lake: Lake
    tables: SourceTables
    gmv: Metric | None  # If the query reads its silver.
    describe_error: Callable[[str], Exception]

    def build(self, full_refresh: bool) -> SilverBuild:
        lake, spec = self.lake, self.spec
        with lake.lock() as scratch:
            stored = stored_bronze(lake, spec.sources)  # Before the log, so that it knows a load that commits between.
            log, current = self.tables.log(spec.sources), manifest.read_manifest(lake)
            is_due = full_refresh or manifest.why_behind(lake, spec, current, log) or not current.is_unchanged(lake)
            # A restored bronze file, or a repaired input, changes nothing that the manifest lists.
            is_due = is_due or any(each.check in checks.OF_INPUTS and not each.passed for each in current.checks)
            if is_due:
                refuse_losses(lake, stored, log)
                current = self._rebuild(current, log, scratch)
            for name in lake.files.names(lake.name("silver")):
                if name.rpartition("/")[2] not in (current.file, "manifest.json"):
                    lake.files.remove(name)
            return SilverBuild(current.version, current.entries, current.entries if is_due else 0, current.checks)

    def _rebuild(self, old: SilverManifest, log: LoadLog, scratch: Path) -> SilverManifest:
        lake, temp_file = self.lake, scratch / "entries.parquet"
        with self.entries(log, scratch) as (session, entries, incomplete), query_errors(self.describe_error):
            metadata = f"kv_metadata {{'{FORMAT_KEY}': '{manifest.FORMAT}'}}"
            ((count,),) = session.execute(
                f"copy ({entries}) to {literal(temp_file)} ({_PARQUET}, {metadata})"
            ).fetchall()
        lake.view("entries", f"from {read_parquet([temp_file])}")
        with query_errors(self.describe_error):
            lake.sql.execute(f"create or replace table figures as {self.rules.sums('entries')}")
        # The feeds behind `purchase_clean` are covered by GMV's own checks.
        read = [load for load in log.active if load.source in self.rules.inputs]
        of_bronze, bronze_hashes = checks.of_bronze(lake, read, old.bronze_hashes)
        results = [
            *checks.of_entries(lake, self.rules, self.spec.calendar.start_date),
            of_bronze,
            CheckResult(checks.COMPLETE_INPUTS, len(incomplete), tuple(incomplete[:SAMPLE_ROWS])),
        ]
        new = SilverManifest(
            version=old.version + 1,
            rules=manifest.rules_of(self.spec),
            bronze=manifest.bronze_of(log),
            bronze_hashes=bronze_hashes,
            file=f"entries.v{old.version + 1}.parquet",
            size=temp_file.stat().st_size,
            sha256=sha256_of(temp_file),
            entries=count,
            checks=sorted(results, key=lambda each: self.spec.silver_checks.index(each.check)),
        )
        lake.files.put(temp_file, lake.name(f"silver/{new.file}"))
        new.write(lake)
        return new

    @contextmanager
    def entries(
        self, log: LoadLog, scratch: Path, on_engine: bool = True
    ) -> Iterator[tuple[duckdb.DuckDBPyConnection, str, list[dict[str, object]]]]:
        """A session, a query for silver's rows in it, and what is wrong with the inputs."""
        loads = {load.load_id for load in log.active}
        incomplete: list[dict[str, object]] = []
        with ExitStack() as stack:
            session = stack.enter_context(inputs.query_session(self.lake))
            for name, stored in self.rules.inputs.items():
                rows = None
                if name == PURCHASES and on_engine:
                    rows = self._stored_purchases(stack, log, incomplete)
                held_back = None if name == PURCHASES else self.tables.incomplete_rows(name, stored, loads)
                if held_back:
                    found = session.execute(f"select _load_id, _line from ({held_back}) order by all").fetchall()
                    incomplete += [{"input": name, "problem": _lacks_a_value(log, *row)} for row in found]
                rows = rows or inputs.rows_of(self.lake, self.tables, self.rules, name, log, loads)
                session.execute(inputs.as_view(name, rows))
            if on_engine and self.spec.settings.engine == "spark":
                session.execute(f"create temp view _query as from {self._on_spark(session, scratch)}")
            else:
                session.execute(f"create temp view _query as {self.rules.query}")
            yield session, self.rules.entries("_query"), incomplete

    def _stored_purchases(self, stack: ExitStack, log: LoadLog, incomplete: list[dict[str, object]]) -> str | None:
        """GMV's silver, locked until `stack` closes. None if a load has come between its log and ours."""
        assert self.gmv
        failed = [each for each in self.gmv.build_silver().checks if each.check.blocking and not each.passed]
        incomplete += [{"input": PURCHASES, "problem": str(each)} for each in failed]
        stack.enter_context(self.gmv.lake.lock())
        of_feeds = LoadLog(tuple(load for load in log.active if load.source in FEEDS))
        return None if self.gmv.why_silver_is_behind(of_feeds) else self.gmv.silver_rows()

    def _on_spark(self, session: duckdb.DuckDBPyConnection, scratch: Path) -> str:
        """Runs the query there. DuckDB gives it each input's current rows, so a write mode has one meaning."""
        with open_spark(self.lake, self.spec.settings.spark) as spark:
            for name in self.rules.inputs:
                session.execute(f"copy {identifier(name)} to {literal(scratch / 'input.parquet')} ({_PARQUET})")
                self.lake.files.put(scratch / "input.parquet", f"{spark.temp_folder}/{name}.parquet")
                stored = spark.session.read.parquet(spark.pattern(f"{spark.temp_folder}/{name}.parquet"))
                stored.createOrReplaceTempView(name)
            folder = spark.write(spark.frame(self.rules.query).toDF(*self.rules.columns), scratch)
        return read_parquet(sorted(folder.glob("*.parquet")))


def _lacks_a_value(log: LoadLog, load_id: int, line: int) -> str:
    return f"the event in {log.by_id[load_id].file}, line {line}, leaves a value unchanged that no earlier event gave"
