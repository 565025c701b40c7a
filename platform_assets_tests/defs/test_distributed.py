"""A validation in a step for each table, as workers run it. Here the steps run in this process."""

import shutil
from datetime import timedelta

import dagster as dg
import pytest

from platform_assets.defs.build import runnable
from platform_assets.defs.migration import distributed as spread
from platform_assets.defs.migration.assets import migration_definitions
from platform_assets.defs.migration.specs import migration_at
from platform_assets.migration.diff import differences
from platform_assets.migration.run import distributed
from platform_assets.migration.run.distributed import DistributedValidation
from platform_assets.services.migration import slack
from platform_assets.services.migration.validate import open_run_store
from platform_assets_tests.home import Home
from platform_assets_tests.moves import Move

APPROVAL = {"approve": "approved", "approved_by": "lead", "approval_reason": "known"}
LOST_ROW, CHANGED_CELL = "delete from a where id = 2", "update c set v = 'z' where id = 1"


@pytest.fixture
def move(tmp_path, running):
    move = Move(Home(tmp_path / "first"), running)
    table = "create table {0} (id int primary key, v text); insert into {0} values (1, 'x'), (2, 'y')"
    move.fill("; ".join(map(table.format, "abc")))
    move.configure("tables: [{name: a, pk: id}, {name: b, pk: id}, {name: c, pk: id}]")
    return move


def launch(home, in_steps=True, selection=None, **config):
    migration = migration_at(home.project, home.root / "migrations/move.yml")
    definitions = runnable(home.project, migration_definitions(migration, in_steps))
    return definitions.resolve_job_def("validate_move").execute_in_process(
        {"ops": {"check_move": {"config": config}}} if config else {}, asset_selection=selection, raise_on_error=False
    )


def seen(home, in_steps, **config):
    result, run = launch(home, in_steps, **config), (run_store := open_run_store(home.project)).read("r")
    return {
        "success": result.success,
        "assets": {event.asset_key for event in result.get_asset_materialization_events()},
        "checks": {each.asset_check_key: (each.passed, each.severity) for each in result.get_asset_check_evaluations()},
        "run": run.model_dump(include={"state", "tables", "results", "gates", "config_fingerprint"}),
        "differences": [
            row
            for _, t in sorted(run.tables.items())
            if t.file
            for row in differences.read(run_store.file("r", t.file))
        ],
    }


def test_steps_give_the_embedded_results_at_a_blocked_gate_and_after_its_sign_off(move, tmp_path, monkeypatch):
    monkeypatch.setattr(spread, "MOST_STEPS", 2)  # One step has two tables. The other sees nothing that blocks.
    move.target.run(f"{LOST_ROW}; {CHANGED_CELL}")
    embedded, states = Home(shutil.copytree(move.home.root, tmp_path / "embedded")), []
    for config in ({"run_id": "r"}, {"resume": "r", **APPROVAL}, {"resume": "r", **APPROVAL}):
        found = seen(move.home, True, **config)
        assert found == seen(embedded, False, **config)
        states.append((found["run"]["state"], found["success"], len(found["differences"])))
    assert states == [("paused", False, 0), ("finished", False, 2), ("finished", True, 2)]


def test_a_selection_checks_only_its_own_tables(move):
    assert launch(move.home, selection=[dg.AssetKey(["migration", "move", "b"])]).success
    assert [move.run_store.read(run_id).plan.tables for run_id in move.run_store.versions()] == [["b"]]


@pytest.mark.parametrize("config", [{}, {"run_id": "r"}])
def test_steps_that_start_again_double_nothing(move, monkeypatch, config):
    def dying_once(work, deaths):
        def cut_short(*args):
            done = work(*args)
            if next(deaths, False):
                raise dg.RetryRequested(max_retries=2)
            return done

        return cut_short

    for name in ("dispatch", "check", "gather", "clear"):
        monkeypatch.setattr(DistributedValidation, name, dying_once(getattr(DistributedValidation, name), iter([True])))
    monkeypatch.setattr(slack, "notify", lambda project, run, told=(told := []): told.append(run.run_id))
    move.target.run(CHANGED_CELL)
    result = launch(move.home, force=True, **config)

    assert sum(event.is_step_restarted for event in result.all_events) == 4
    assert [path.name for path in (move.home.project.data / "migrations").iterdir()] == told
    run = move.run_store.read(*told)
    assert (run.exit_code, len(run.results)) == (2, len(move.validate(force=True).results))
    assert move.run_store.files.names("migration_steps") == []


def test_the_notes_of_a_failed_run_are_kept_for_a_while_and_then_cleared(move, monkeypatch):
    with monkeypatch.context() as failing:
        failing.setattr(DistributedValidation, "gather", lambda *_: 1 / 0)
        assert not launch(move.home).success
    left = move.run_store.files.names("migration_steps")
    assert (len(left), launch(move.home).success, move.run_store.files.names("migration_steps")) == (4, True, left)
    monkeypatch.setattr(distributed, "_ABANDONED_AFTER", timedelta(0))
    assert (launch(move.home).success, move.run_store.files.names("migration_steps")) == (True, [])
