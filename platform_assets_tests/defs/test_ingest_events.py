"""What Dagster shows of a load. `test_daemon_ingest.py` has the checks under the real daemon."""

import pytest

from platform_assets.core.errors import CouldNotRun
from platform_assets.defs.ingest.run_outcome import TAG
from platform_assets.defs.launch import open_launcher
from platform_assets_tests.daemon import Daemon
from platform_assets_tests.home import HEADER
from platform_assets_tests.ingestion.test_pull import ORDERS, declare, pull


def rows(ids, amount="1"):
    return "".join(f"{each},Ana,{amount},2026-01-25\n" for each in ids)


@pytest.fixture
def launcher(home):
    home.settings("ingest: {quiet_seconds: 0}\ngmv: {enabled: false}")
    home.source(options="validation_error_threshold=0.5")
    with open_launcher(home.project) as launcher:
        yield launcher


def last_run(launcher):
    """Its outcome tag, and the metadata of what it materialized and observed, by layer."""
    run = launcher.instance.get_runs(limit=1)[0]
    events = launcher.instance.all_logs(run.run_id)

    def by_layer(found):
        return {e.asset_key.path[0]: {name: each.value for name, each in e.metadata.items()} for e in found if e}

    materialized, observed = (e.asset_materialization for e in events), (e.asset_observation for e in events)
    return run.tags[TAG], by_layer(materialized), by_layer(observed)


def test_each_run_says_what_it_did_and_who_asked(home, launcher):
    def ingest(text, name):
        home.drop(HEADER + text, name)
        launcher.ingest(launcher.sources, by="Ana")
        return last_run(launcher)

    ingest(rows(range(100, 200)) + rows(range(30), "old"), "t_old.csv")
    tag, changed, _ = ingest(rows(range(1000, 1990)) + rows([50], "new"), "t_new.csv")
    assert (tag, changed["warehouse"]["loaded_by"]) == ("1 loaded", "Ana")
    (newest,) = changed["dlq"]["newest_rows"].records
    assert (newest.data["row"], "new" in newest.data["cause"]) == ("t_new.csv, line 992", True)
    assert changed["dlq"]["rows_not_shown"] == "10 more, in the console"
    assert "(http://127.0.0.1:4173/files/sources/t/bad-rows)" in changed["dlq"]["console"]

    tag, changed, observed = ingest(rows(range(1000, 1990)) + rows([50], "new"), "t_copy.csv")
    assert (tag, changed, observed["bronze"]["nothing_loaded"]) == ("nothing loaded: 1 duplicate", {}, "1 duplicate")

    launcher.undo(2, by="Bia")
    table = last_run(launcher)[1]["warehouse"]
    assert ("990 deleted" in table["undo"], "deleted" in table, table["undone_by"]) == (True, False, "Bia")

    ingest(rows([60], "bad"), "t_bad.csv")
    with pytest.raises(CouldNotRun, match=r"no load 99\. .*\n4: t_bad.csv \(t\), rejected.*\n1: t_old.csv"):
        launcher.undo(99)
    with pytest.raises(CouldNotRun, match="Give a load_id"):
        launcher.undo(None)
    launcher.undo(4)
    tag, changed, observed = last_run(launcher)
    assert (tag, changed, observed["dlq"]["dagster/row_count"]) == ("nothing loaded: 1 dismissed", {}, 30)


def test_cut_lists_say_how_many_more_and_a_rejection_executed_again_says_that_nothing_loaded(home, launcher):
    for number in range(22):
        home.drop(HEADER + rows([number], "bad"), f"t_{number}.csv")
    for number in range(53):
        home.drop("stray", f"notes_{number}.txt")
    daemon = Daemon(launcher)
    tick = daemon.tick("files_in_inbox")
    assert tick.asset_events[0].metadata["unmatched_not_shown"].value == "3 more"
    (failed,) = daemon.run("ingest_files", tick.run_requests[0]).get_step_failure_events()
    assert "And 2 more. See http://127.0.0.1:4173/files" in failed.step_failure_data.user_failure_data.description

    again = daemon.run("ingest_files", tick.run_requests[0])
    assert last_run(launcher)[:2] == ("nothing loaded: files no longer waiting", {})
    assert [each.passed for each in again.get_asset_check_evaluations()] == [False, False]
    assert daemon.tick("files_in_inbox").asset_events == []
    execute = daemon.defs.resolve_implicit_global_asset_job_def().get_subset(
        asset_selection=set(), asset_check_selection={tick.asset_events[0].asset_check_key}
    )
    executed = execute.execute_in_process(instance=launcher.instance)
    assert [each.passed for each in executed.get_asset_check_evaluations()] == [False]


def test_a_copy_that_differs_stays_red_until_it_is_compared_again(home):
    def checks():
        logs = launcher.instance.all_logs(launcher.instance.get_runs(limit=1)[0].run_id)
        return {
            e.asset_check_evaluation.check_name: e.asset_check_evaluation.passed
            for e in logs
            if e.asset_check_evaluation
        }

    declare(home, 'table="orders", cursor="v"')
    pull(home, ORDERS)
    pull(home, "update orders set amount = 5, v = 4 where id = 1")
    with open_launcher(home.project) as launcher:
        launcher.undo(2)
        assert checks()["equals_origin"] is False
        pull(home)  # Outside Dagster, so that the next one is a cursor pull.
        launcher.pull(launcher.sources)
        assert last_run(launcher)[0] == "nothing loaded: no row changed"
        assert checks() == {"files_accepted": True, "no_open_rows": True, "equals_origin": False}
        launcher.pull(launcher.sources, full=True)
        assert checks()["equals_origin"] is True


def test_a_correction_under_a_new_name_is_told_what_it_leaves(home):
    home.source()
    rejected = home.load(HEADER + rows(["x"]) + rows([2], "bad"), "t_1.csv")
    assert "such as 1234, with" in rejected.message
    assert "such as 1234.56, with" in rejected.message
    message = home.load(HEADER + rows([1, 2]), "t_1_fixed.csv").message
    assert "Still open in the DLQ: 1 bad row of t_1.csv (load 1)" in message
    assert "dismiss that one in the console or with `loads undo 1`" in message
    home.undo(1)
    assert home.load(HEADER + rows([3]), "t_2.csv").message is None


def test_the_example_in_a_cause_suits_its_column(home):
    home.source("id: int; amount: Money; at: datetime", 'decimal=","')
    message = home.load("id,amount,at\n1,x,x\n").message
    assert ("such as 1234,56," in message, "like 2026-01-25 14:30:00" in message) == (True, True)
