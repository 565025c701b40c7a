"""SIGKILL at each write to S3 and to MariaDB."""

from datetime import date
from io import BytesIO
from itertools import pairwise

import pyarrow.parquet as pq
import pytest

from platform_assets.core.state import open_state
from platform_assets.ingestion.load.outcome import IN_FLIGHT
from platform_assets_tests.crash.scenarios import Merge, Scenario
from platform_assets_tests.crash.trials import Kill, survives
from platform_assets_tests.crash.watching import steady
from platform_assets_tests.home import HEADER, extra, item, purchase


class OnS3(Scenario):
    def use_bucket(self, **folders):
        store = self.running("seaweedfs")
        self.bucket, self._start = store.new_bucket(), None
        self.home.variables(**store.variables, **{name: f"{self.bucket.url}/{each}" for name, each in folders.items()})

    def objects(self, prefix=""):
        return {key: self.bucket.read(key) for key in self.bucket.listed() if key.startswith(prefix)}

    def reset(self):
        now = self.objects()
        self._start = self._start or now
        for key in now.keys() - self._start.keys():
            self.bucket.delete(key)
        for key, body in self._start.items() - now.items():
            self.bucket.write(key, body)

    def narrowed(self, steps, calls):
        """Just before each write, and just after those that commit, while the cache does not have them yet."""
        requests = [call for call in calls if call.kind == "send"]
        commits = ("PUT lake/bronze/t/", "PUT lake/gold_history/", "PUT lake/silver/manifest", "PUT kept/")
        after = [second for first, second in pairwise(requests) if first.place.startswith(commits)]
        return [call for call in requests if call.place.startswith(("PUT", "DELETE")) or call in after]

    def left(self):
        return {*super().left(), *map(steady, self.bucket.listed())}


class MergeOnS3(OnS3, Merge):
    """The inbox, the archive and the lake are all there."""

    def prepare(self):
        self.use_bucket(DIRECTORY_PATH="in", ARCHIVE_PATH="kept", LAKE_PATH="lake")
        self.home.source(options="validation_error_threshold=0.5")
        self.bucket.write("in/t.csv", HEADER + self.rows)
        self.home.ingest()
        self.bucket.write("in/t.csv", HEADER + self.later)

    def seen(self):
        objects = self.objects()
        return {
            "the warehouse": super().seen()["the warehouse"],
            "the files that came": {body for key, body in objects.items() if key.endswith(".csv")},
            "bronze": all(f"lake/{load.bronze_path}" in objects for load in self.home.log()),
        }


class RestatementOnS3(OnS3):
    """Silver, history, the provenance log and the day files, as a sale moves to another day."""

    def prepare(self):
        self.use_bucket(LAKE_PATH="lake")
        self.home.settings("gmv: {start_date: 2026-01-10}")
        self.home.feed([purchase(1), purchase(2, released=11)], [extra(1)], [item(1)])
        self.work(self.home)
        self.home.feed([purchase(1, released=11, arrived=12)])

    @staticmethod
    def work(home):
        return int(not home.build(first=date(2026, 1, 10), last=date(2026, 1, 11)).tie.passed)

    def seen(self):
        files = self.objects("lake/gold/2026")
        return {
            "gold": self.home.gmv(),
            **{key: pq.read_table(BytesIO(body)).to_pylist() for key, body in files.items()},
        }

    def left(self):
        return {*super().left(), self.bucket.read("lake/gold/.history_version")}


class MergeOnMariaDB(Merge):
    _TABLES = "select table_name from information_schema.tables where table_schema = database()"

    def prepare(self):
        self._url = self.running("mariadb").new_database()
        self.home.variables(DATABASE_URL=self._url)
        super().prepare()
        self._tables = [name for (name,) in self.home.sql(self._TABLES)]

    def reset(self):
        url = self.running("mariadb").new_database()
        old, new = (each.rpartition("/")[2] for each in (self._url, url))
        for table in self._tables:
            self.running("mariadb").administer(
                f"create table {new}.{table} like {old}.{table}",
                f"insert into {new}.{table} select * from {old}.{table}",
            )
        self.home.write(".env", f"DATABASE_URL={url}\n")

    def narrowed(self, steps, calls):
        return [step for step in steps if step.kind == "rename" or (step.kind == "send" and step.place != "create")]

    def left(self):
        return {*Scenario.left(self), *self.home.sql(self._TABLES), *open_state(self.home.project).read(IN_FLIGHT)}


@pytest.mark.parametrize("scenario", [MergeOnS3, RestatementOnS3, MergeOnMariaDB])
def test_a_reader_sees_before_or_after_and_a_rerun_ends_like_a_clean_run(home, running, scenario):
    survives(scenario(home, running), Kill)
