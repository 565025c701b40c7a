"""Migration checks as Dagster shows them, and through the command line."""

import csv
import io
import json
import subprocess
import sys
import time

import dagster as dg
import pytest
import yaml

from platform_assets.core.errors import CouldNotRun
from platform_assets.defs.build import standalone_definitions
from platform_assets.defs.launch import open_launcher
from platform_assets.defs.migration.specs import migration_at
from platform_assets_tests.local_http import serving
from platform_assets_tests.moves import Move
from platform_assets_tests.servers import free_port

GO_LIVE = dg.AssetKey(["migration", "move", "go_live"])


@pytest.fixture
def move(home, running):
    move = Move(home, running)
    move.fill("create table t (id int primary key, v text); insert into t values (1, 'a '), (2, null)")
    return move


def launch(launcher, selection=None, **config):
    job = standalone_definitions(launcher.project).resolve_job_def("validate_move")
    run_config = {"ops": {"check_move": {"config": config}}} if config else {}
    result = job.execute_in_process(run_config, launcher.instance, asset_selection=selection, raise_on_error=False)
    went_live = GO_LIVE in {event.asset_key for event in result.get_asset_materialization_events()}
    return result.success, went_live, {each.check_name: each for each in result.get_asset_check_evaluations()}


def test_a_failed_check_shows_its_rows_and_blocks_go_live_until_someone_signs_off_in_dagster(move):
    move.target.run("update t set v = trim(v)")
    with open_launcher(move.home.project) as launcher:
        succeeded, went_live, checks = launch(launcher)
        assert (succeeded, went_live, checks["cleared"].passed, checks["row_count"].passed) == (
            False,
            False,
            False,
            True,
        )
        shown = checks["cell_values"].metadata
        assert [each.data for each in shown["sample_rows"].records] == [
            {"column": "v", "key": "1", "source_value": '"a "', "target_value": '"a"'}
        ]
        assert (shown["count"].value, launch(launcher, [GO_LIVE])[:2]) == (1, (False, False))

        pasted = yaml.safe_load(checks["cleared"].metadata["to_decide"].value.split("```")[1].removeprefix("yaml"))
        succeeded, went_live, checks = launch(
            launcher, **pasted["ops"]["check_move"]["config"] | {"approved_by": "lead"}
        )
        assert (succeeded, went_live, checks["cell_values"].severity.value) == (True, True, "WARN")
        assert checks["cleared"].metadata["decisions"].records[0].data["caveats"] == (
            "No key was used, so the name is not authenticated. No reason was given."
        )
        assert launch(launcher, [GO_LIVE])[:2] == (True, True)
        assert launch(launcher, agents=["freshness"])[:2] == (True, False)


def test_checks_that_never_ran_do_not_fail_and_rejecting_an_old_run_changes_none(move):
    def current():
        keys = [spec.key for spec in migration_at(move.home.project, move.config).checks.values()]
        keys.append(dg.AssetCheckKey(GO_LIVE, "cleared"))
        latest = launcher.instance.event_log_storage.get_latest_asset_check_execution_by_key(keys)
        return {key.name: (each.status.value, each.id) for key, each in latest.items()}

    move.target.run("delete from t where id = 2")
    with open_launcher(move.home.project) as launcher:
        assert launcher.validate(move.config, {"run_id": "old", "skip_reports": True}).exit_code == 3
        assert {name for name, (status, _) in current().items() if status != "SUCCEEDED"} == {"row_count", "cleared"}
        move.target.run("insert into t values (2, null)")
        launcher.validate(move.config, {"agents": ["table_profiling"], "skip_reports": True})
        before, rejection = current(), {"resume": "old", "approve": "rejected", "approved_by": "lead"}
        assert (before["row_count"][0], "cell_values" in before) == ("SUCCEEDED", False)
        assert (launcher.validate(move.config, rejection).exit_code, current()) == (2, before)
        with pytest.raises(CouldNotRun, match="was rejected"):
            launcher.validate(move.config, rejection)
        assert current() == before


def test_sigterm_says_how_to_go_on_and_a_narrowed_run_prints_no_warning(move):
    move.fill("create table slow (id int primary key); insert into slow values (1), (2), (3)")
    move.fill(
        "with recursive n(i) as (select 4 union all select i + 1 from n where i < 500) insert into slow select i from n"
    )
    tables = "tables: [{name: t, pk: id}, {name: slow, pk: id}, {name: other, target_only: true}]"
    move.configure(f"{tables}\nthresholds: {{parallel_chunk_workers: 1}}")
    command = [sys.executable, "-m", "platform_assets", "validate", "--run-id=r", "-t", "t,slow", "--skip-reports"]
    with subprocess.Popen(
        [*command, "--max-rows-per-second=2"], cwd=move.home.root, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            while process.poll() is None and not move.run_store.checkpoints("r"):
                time.sleep(0.1)
        finally:
            process.terminate()
        lines = process.communicate()[1].splitlines()
    stopped = "Stopped. To go on from the finished tables: platform-assets validate --resume --run-id r"
    assert (process.returncode, lines[2:]) == (130, [stopped])
    said = move.home.run("validate", "--resume", "--run-id=r", "--max-rows-per-second=100000").stderr
    assert ("Going on from 1 finished table." in said, "asset check" in said) == (True, False)


def test_definitions_need_no_database_and_outlive_a_broken_config(home):
    endpoint = f"{{type: postgres, host: 127.0.0.1, port: {free_port()}, database: d, password: '${{UNSET}}'}}"
    tables = "[{name: go_live}, {name: a b}, {name: a_b}, {name: database}, {name: ação, business_rules: [{name: 'x > 0!', expression: x > 0}]}]"
    home.write("migrations/big-move.yml", f"source: {endpoint}\ntarget: {endpoint}\ntables: {tables}")
    home.write("migrations/broken.yaml", "tables: [")
    definitions = standalone_definitions(home.project)
    dg.Definitions.validate_loadable(definitions)
    keys = [key.path for key in definitions.resolve_all_asset_keys() if key.path[:2] == ["migration", "big-move"]]
    assert (len(keys), ["migration", "big-move", "go_live"] in keys) == (7, True)
    assert {"validate_big_move", "validate_broken"} < {job.name for job in definitions.jobs}
    assert "broken.yaml, line" in home.run("validate", "-c", "migrations/broken.yaml", exits=4).stderr


def test_a_pause_outlives_its_process_and_every_difference_can_be_listed(move):
    move.target.run("update t set v = ''; insert into t values (3, '=1+1')")
    home = move.home
    paused = home.run("validate", "--run-id", "first", "-o", "out", exits=3)
    assert "--resume --run-id first" in paused.stderr
    assert "stopped at a gate" in home.run("differences", "first").stderr
    decision = ["--approve", "approved", "--approved-by", "lead", "--approval-reason", "known"]
    summary = json.loads(home.run("validate", "--ci", "--resume", "--run-id", "first", *decision, exits=2).stdout)
    assert (summary["differences"], json.loads((home.root / "out/first.json").read_text())["state"]) == (3, "finished")
    listed = home.run("differences", "first", "--format", "csv").stdout
    assert listed.splitlines()[1:] == ['t,changed,1,v,a ,""', 't,changed,2,v,,""', "t,extra,3,,,"]
    assert next(csv.reader(io.StringIO(listed))) == ["table", "kind", "key", "column", "source_value", "target_value"]


def test_slack_hears_of_the_severities_in_alert_on_and_its_failure_changes_nothing(move):
    posts, statuses = [], iter([500, 200])
    with serving(lambda request: (next(statuses, 404), posts.append(json.loads(request.body)["text"]))) as url:
        move.configure(
            f"tables: [{{name: t, pk: id}}]\nnotifications: {{slack_webhook: '{url}/hook', alert_on: [HIGH]}}"
        )
        with open_launcher(move.home.project) as launcher:
            move.target.run("alter table t add column extra int")
            assert (launcher.validate(move.config, {}).status, posts) == ("WARN", [])
            move.target.run("update t set v = 'private'")
            assert [launcher.validate(move.config, {}).exit_code for _ in range(2)] == [2, 2]
    assert (len(posts), posts[1].splitlines()[1:]) == (5, ["1 HIGH", "HIGH cell_values in t.v: 2"])


def test_a_check_is_blocking_and_points_at_its_table_s_materialization_with_no_word_of_missing_outputs(move):
    with open_launcher(move.home.project) as launcher:
        check = launch(launcher)[2]["row_count"]
        (latest,) = launcher.instance.fetch_materializations(check.asset_key, limit=1).records
        assert (check.blocking, check.target_materialization_data.storage_id) == (True, latest.storage_id)
        assert not [each for each in launcher.instance.all_logs(latest.run_id) if "expected outputs" in each.message]
