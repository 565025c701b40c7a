"""SIGKILL at every step that writes."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from platform_assets_tests.crash import scenarios as s
from platform_assets_tests.crash.trials import Kill, Trials, survives


@pytest.mark.parametrize(
    "scenario",
    [
        s.FirstLoad,
        s.Merge,
        s.Rejection,
        s.FeedGroup,
        s.MergeOnPostgreSQL,
        s.Undo,
        s.Restatement,
        s.MetricRestatement,
        s.FirstValidation,
        s.SignOff,
    ],
)
def test_a_reader_sees_before_or_after_and_a_rerun_ends_like_a_clean_run(home, running, scenario):
    survives(scenario(home, running), Kill)


class Careless(s.Scenario):
    """It rewrites a file in place, and from native code, under a lock that outlives it."""

    def prepare(self):
        self.home.data.mkdir()
        _write_figure(self.home, 1)

    @staticmethod
    def work(home):
        (lock := home.data / "lock").touch(exist_ok=False)
        _write_figure(home, 2)
        lock.unlink()
        return 0

    def seen(self):
        return {"the figure": (self.home.data / "figure.parquet").read_bytes()}


def _write_figure(home, figure):
    pq.write_table(pa.table({"figure": [figure]}), home.data / "figure.parquet")


def test_the_harness_catches_a_careless_writer(home):
    faults = Trials(Careless(home)).faults(Kill)
    assert "create data/lock (1)" not in faults
    assert "A reader of the figure saw b''" in faults["write data/figure.parquet (1)"]
    assert "FileExistsError" in faults["remove data/lock (1)"]
