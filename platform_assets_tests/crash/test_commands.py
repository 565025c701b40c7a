"""Whole commands, through Dagster: interrupted, and two at once."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from platform_assets.defs.instance import open_instance
from platform_assets_tests.crash import scenarios as s
from platform_assets_tests.crash.trials import FullDisk, Kill, survives
from platform_assets_tests.crash.watching import GO, KILL, watch
from platform_assets_tests.defs.test_instance import layout
from platform_assets_tests.home import purchase

BUILD = ["gmv", "build", "--through", "2026-01-11"]


class Ingest(s.FirstLoad):
    """The command, which here also creates Dagster's files. Other scenarios hit the load's own steps."""

    work = ("ingest",)

    def prepare(self):
        super().prepare()
        self.home.write("data/dagster/dagster.yaml", "telemetry: {enabled: false}")

    def narrowed(self, steps, calls):
        """Dagster's logs are not synced, so each is one step. It is hit in the middle."""
        logs = {step.place for step in steps if step.place.startswith("data/dagster/history/")}
        writes = [[call for call in calls if (call.kind, call.place) == ("write", log)] for log in sorted(logs)]
        return [each[len(each) // 2] for each in writes]

    def rerun(self):
        assert (ending := watch(self.home, self.work)).code == 0, ending.said

    def left(self):
        with open_instance(self.home.project):
            files = layout(self.home.project.dagster_home, "-")
        return {*super().left(), *(repr(files[name]) for name in files if name.endswith(("runs.db", "index.db")))}


@pytest.mark.parametrize("mishap", [Kill, FullDisk])
def test_an_interrupted_command_leaves_dagster_ready_for_the_next(home, mishap):
    survives(Ingest(home), mishap)


def together(home, first, at, second):
    """`first` stands still before it puts a file `at` that place, until `second` has ended or waits for it."""
    stuck, others = threading.Event(), []

    def hold(call):
        if call.kind == "rename" and at in call.place and not others:
            others.append(pool.submit(watch, home, second, hear=lambda said: "Waiting" in said and stuck.set()))
            others[0].add_done_callback(lambda _: stuck.set())
            assert stuck.wait(60)
        return GO

    with ThreadPoolExecutor(1) as pool:
        return watch(home, first, hold), others[0].result()


def test_two_ingests_load_a_file_once(home):
    s.FirstLoad(home).prepare()
    endings = together(home, ["ingest"], "archive/", ["ingest"])
    assert [ending.code for ending in endings] == [0, 0], endings
    assert ([load.status for load in home.log()], home.dlq_lines(), home.names("archive")) == (
        ["loaded"],
        [3],
        ["t.csv"],
    )


@pytest.mark.parametrize(
    ("first", "at", "second"),
    [(["ingest"], "bronze/", BUILD), (BUILD, "manifest.json", ["ingest"]), (BUILD, "gold_history/", BUILD)],
    ids=["a build in an ingest", "an ingest in a build", "two builds"],
)
def test_a_build_beside_another_command_publishes_each_change_once(home, first, at, second):
    s.Restatement(home).prepare()
    home.drop_feeds([purchase(3, released=11, arrived=12)])
    for ending in together(home, first, at, second):
        assert ending.code == 0 or (ending.code == 1 and "Silver is behind" in ending.said), ending.said
    home.ingest()
    assert s.Restatement.work(home) == 0
    assert home.gmv() == ["2026-01-11,nacional,100.00", "2026-01-11,unknown,200.00"]
    assert len(home.names("gold_history")) == (3 if first == second else 2)


@pytest.mark.parametrize(
    ("at", "by", "exits"), [("run.json", "lead", 2), ("run.json", "deputy", 4), (".pdf", "deputy", 4)]
)
def test_the_second_of_two_sign_offs_approves_nothing_that_it_was_not_shown(home, at, by, exits):
    (scenario := s.SignOff(home)).prepare()
    endings = together(home, scenario.work, at, partial(scenario.work, by=by))
    assert [ending.code for ending in endings] == [2, exits], endings
    seen = scenario.seen()
    assert (seen["go-live"], [record[1:] for record in seen["the record"]]) == (False, [(("lead", None),)])


def test_the_next_run_deletes_the_copies_of_tables_that_a_killed_one_made(home):
    (scenario := s.FirstValidation(home)).prepare()
    watch(home, scenario.work, lambda call: KILL if call.kind == "remove" and call.is_scratch else GO)
    assert list(home.project.work.rglob("*.parquet"))
    scenario.rerun()
    assert not list(home.project.work.rglob("*.parquet"))
