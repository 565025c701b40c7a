"""The work that is interrupted: how it starts, what its readers see, and what it leaves."""

import copy
import json
import re
import shutil
import sys
from contextlib import contextmanager
from datetime import date
from unittest.mock import patch

import pyarrow.parquet as pq
from pypdf import PdfReader

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.state import open_state
from platform_assets.ingestion.load import loader
from platform_assets.ingestion.load.outcome import IN_FLIGHT
from platform_assets.metrics.gmv import manifest
from platform_assets.migration.run.record import Request
from platform_assets.migration.run.validation import Validation, why_not_live
from platform_assets.services.metrics.serve import serve
from platform_assets.services.migration.validate import open_run_store
from platform_assets_tests.crash.watching import steady
from platform_assets_tests.home import HEADER, Home, extra, item, purchase
from platform_assets_tests.metrics.custom import shop
from platform_assets_tests.moves import Move

# Nothing in .work lasts but locks and caches, and a database takes its log in when it is next opened.
_PASSING = re.compile(r"data/\.work/|data/dagster/|.*(-wal|-shm|\.wal)$|.*__pycache__")


class Scenario:
    """`seen` has an entry for each thing that changes at once. `work` runs in another process."""

    exits = 0

    def __init__(self, home, running=None):
        self.home, self.running = home, running

    def reset(self):
        """Puts back what lies outside the project folder."""

    def narrowed(self, steps, calls):
        """Leaves out steps that another scenario hits."""
        return steps

    def rerun(self):
        assert self.work(self.home) == self.exits

    def left(self):
        names = (str(path.relative_to(self.home.root)) for path in self.home.data.rglob("*") if path.is_file())
        return {steady(name) for name in names if not _PASSING.match(name)}

    @contextmanager
    def copied(self):
        other = copy.copy(self)
        other.home = Home(shutil.copytree(self.home.root, self.home.root.with_name("copy"), symlinks=True))
        try:
            yield other
        finally:
            shutil.rmtree(other.home.root)


class FirstLoad(Scenario):
    """It creates the warehouse and the state store too."""

    rows = "1,Ana,1.00,2026-01-25\n2,Bia,x,2026-01-25\n"

    def prepare(self):
        self.home.source(options="validation_error_threshold=0.5")
        self.home.drop(HEADER + self.rows)

    @staticmethod
    def work(home):
        if faults := (outcome := home.ingest()).errors:
            raise CouldNotRun(faults[0])
        return int(any(load.status == "rejected" for load in outcome.loads))

    def rerun(self):
        self.work(self.home)

    def seen(self):
        with self.home.stores() as stores, stores.warehouse.reading() as session:
            tables = [
                session.columns(table) and session.execute(f"select {columns} from {table} order by 1, 2")
                for table, columns in (
                    ("t", "*"),
                    ("file_load_dlq", "load_id, file_row_number"),
                    ("file_load_dlq_resolved", "load_id, file_row_number, resolved_by"),
                    ("file_load_log", "load_id, status, inserted, updated, bronze_path, kept_path, message"),
                )
            ]
        folders = [self.home.data / name for name in ("inbox", "archive", "rejected", "duplicates")]
        files = {path.read_bytes() for folder in folders for path in folder.rglob("*.csv")}
        bronze = all((self.home.data / load[4]).exists() for load in tables[-1] if load[4])
        return {"the warehouse": tables, "the files that came": files, "bronze": bronze}

    def left(self):
        schemas = "table_schema not in ('pg_catalog', 'information_schema') and table_type <> 'LOCAL TEMPORARY'"
        tables = self.home.sql(f"select table_name from information_schema.tables where {schemas}")
        return {*super().left(), *tables, *open_state(self.home.project).read(IN_FLIGHT)}


class Merge(FirstLoad):
    """It changes a row, adds one, corrects one from the DLQ and has a bad one. Its name is taken in the archive."""

    later = "1,Ana,9.00,2026-01-25\n2,Bia,2.00,2026-01-25\n3,Cris,3.00,2026-01-25\n4,Davi,x,2026-01-25\n"

    def prepare(self):
        super().prepare()
        self.home.ingest()
        self.home.drop(HEADER + self.later)


class Rejection(Merge):
    later, exits = "5,Eva,x,2026-01-25\n", 1

    def narrowed(self, steps, calls):
        return [step for step in steps if step.kind == "rename" or step.number == 1]


class FeedGroup(FirstLoad):
    """Two files of a feed commit together."""

    def prepare(self):
        self.home.feed([purchase(1)])
        for number in (2, 3):
            self.home.drop_feeds([purchase(number)])

    def narrowed(self, steps, calls):
        return [step for step in steps if step.kind == "rename" or "wal" in step.place]


class MergeOnPostgreSQL(Merge):
    def prepare(self):
        self._url = self.running("postgresql").new_database()
        self.home.variables(DATABASE_URL=self._url)
        super().prepare()
        self._copies = 0

    @staticmethod
    def work(home):
        with patch.object(loader, "FIRST_BACKOFF_SECONDS", 0.01):
            return Merge.work(home)

    def reset(self):
        self._copies += 1
        name = self._url.rpartition("/")[2]
        self.running("postgresql").administer(f"create database {name}_{self._copies} template {name} owner loader")
        self.home.write(".env", f"DATABASE_URL={self._url}_{self._copies}\n")

    def narrowed(self, steps, calls):
        return [step for step in steps if step.kind == "rename" or (step.kind == "send" and step.place != "create")]


class Undo(Merge):
    def prepare(self):
        super().prepare()
        self.home.ingest()

    @staticmethod
    def work(home):
        home.undo(2)
        return 0

    def rerun(self):
        try:
            self.work(self.home)
        except ConfigError as error:
            if "undone already" not in str(error):
                raise


class Restatement(Scenario):
    """Silver, history, gold's day files and the served copy, as a sale moves to another day."""

    def prepare(self):
        self.home.settings("gmv: {start_date: 2026-01-10, serve: true}")
        self.home.feed([purchase(1), purchase(2, released=11)], [extra(1)], [item(1)])
        self.work(self.home)
        self.home.feed([purchase(1, released=11, arrived=12)])

    @staticmethod
    def work(home):
        assert home.build(first=date(2026, 1, 10), last=date(2026, 1, 11)).tie.passed
        with home.metric() as gmv:
            return serve(gmv).differences

    def narrowed(self, steps, calls):
        return [step for step in steps if step.place != "data/warehouse.duckdb"]

    def seen(self):
        with self.home.metric() as gmv:
            paths = manifest.manifest_of(gmv.lake).paths(manifest.folder(gmv.lake))
        rows = sorted((row["purchase_id"], row["release_date"]) for path in paths for row in _rows(path))
        with self.home.stores() as stores, stores.warehouse.reading() as session:
            served = [
                session.execute(f"select {columns} order by all")
                for columns in ("* from daily_gmv", "version, date, gmv from gold_history")
            ]
        days = {path.parent.name: _rows(path) for path in self.home.data.glob("gold/*/data.parquet")}
        return {"silver": rows, "gold": self.home.gmv(), "the served copy": served, **days}

    def left(self):
        return {*super().left(), (self.home.data / "gold" / ".history_version").read_text()}


class MetricRestatement(Scenario):
    """A custom metric's silver, history and day files, as an order moves to another day."""

    def prepare(self):
        shop.define(self.home)
        shop.send(self.home, "orders_1", shop.order("a"))
        self.work(self.home)
        shop.send(self.home, "orders_2", shop.order("a", day=11, seq=2))

    @staticmethod
    def work(home):
        return int(not home.build("revenue", first=shop.TENTH, last=shop.ELEVENTH).tie.passed)

    def narrowed(self, steps, calls):
        return [step for step in steps if "/silver" in step.place]  # The rest is GMV's code too.

    def seen(self):
        with self.home.metric("revenue") as metric:
            return {"silver": metric.lake.rows(metric.silver_rows()), "gold": self.home.gold("revenue")}


def _rows(path):
    with pq.ParquetFile(path) as file:
        return file.read().to_pylist()


class FirstValidation(Scenario):
    """It pauses at a gate, since a row is missing."""

    exits = 3

    def prepare(self):
        table = "create table t (id int primary key, v text); insert into t values (1, 'a'), (2, 'b')"
        Move(self.home, None, target="sqlite").fill(table, "delete from t where id = 2")

    @staticmethod
    def work(home):
        validation = Validation(home.project, open_run_store(home.project))
        with validation.starting(Request(config="migrations/move.yml")) as begun:
            return _told(validation.finish(*begun))

    def seen(self):
        run_store = open_run_store(project := self.home.project)
        runs = [run for run in map(run_store.read, run_store.versions()) if run.state != "running" and not run.errors]
        reports = [json.loads(path.read_bytes()) for path in project.reports.glob("*.json")]
        assert all(PdfReader(path, strict=True).pages for path in project.reports.glob("*.pdf"))
        return {
            "go-live": not why_not_live(project, run_store, self.home.root / "migrations" / "move.yml")[1],
            "the record": {(run.digest, *((each.approved_by, each.lapsed) for each in run.decisions)) for run in runs},
            "the report": {(r["verdict"], len(r["human_review_history"])) for r in reports if not r["errors"]},
        }


def _told(run):
    for result in run.errors:
        print(result.error, file=sys.stderr)
    return run.exit_code


class SignOff(FirstValidation):
    """The approval lets the last stage run, which finds more. Given twice, it would approve that unseen."""

    exits = 2

    def prepare(self):
        super().prepare()
        FirstValidation.work(self.home)

    @staticmethod
    def work(home, by="lead"):
        validation = Validation(home.project, run_store := open_run_store(home.project))
        with validation.resuming(next(iter(run_store.versions())), "approved", by, "known", {}) as begun:
            return _told(validation.finish(*begun))
