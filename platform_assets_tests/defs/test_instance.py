import sqlite3
from contextlib import closing

import dagster as dg

from platform_assets.core.project import Project
from platform_assets.defs.instance import open_instance


@dg.asset
def one():
    return dg.MaterializeResult(metadata={"rows": 1})


def layout(home, run_id):
    """What each of the instance's files is made of."""
    found = {}
    for file in home.rglob("*.db"):
        with closing(sqlite3.connect(file)) as database:
            made = dict(database.execute("select name, sql from sqlite_master"))
            marks = "select name from secondary_indexes where migration_completed is not null"
            found[str(file.relative_to(home)).replace(run_id, "run")] = (
                made,
                database.execute("select * from alembic_version").fetchall(),
                database.execute("pragma journal_mode").fetchall(),
                sorted(database.execute(marks)) if "secondary_indexes" in made else None,
            )
    return found


def test_a_command_leaves_the_files_that_dagster_itself_would(tmp_path):
    project = Project.open(tmp_path)
    with open_instance(project) as instance:
        ours = dg.materialize([one], instance=instance).run_id
    (plain := tmp_path / "plain").mkdir()
    with dg.DagsterInstance.local_temp(str(plain)) as instance:
        theirs = dg.materialize([one], instance=instance).run_id

    assert len(layout(plain, theirs)) == 4
    assert layout(project.dagster_home, ours) == layout(plain, theirs)


def test_dagster_and_a_command_read_each_other_s_runs(tmp_path):
    project = Project.open(tmp_path)
    project.dagster_home.mkdir(parents=True)
    with dg.DagsterInstance.local_temp(str(project.dagster_home)) as theirs, open_instance(project) as ours:
        for writer, reader in ((theirs, ours), (ours, theirs)):
            run_id = dg.materialize([one], instance=writer).run_id
            assert reader.get_run_by_id(run_id).is_success
            assert reader.get_latest_materialization_event(one.key).run_id == run_id
            assert reader.all_logs(run_id)[-1].dagster_event.is_job_success


@dg.multi_asset(
    specs=[dg.AssetSpec(["migration", "t"])],
    check_specs=[dg.AssetCheckSpec(name, asset=["migration", "t"]) for name in "abc"],
    can_subset=True,
)
def checked(context):
    yield dg.MaterializeResult(asset_key=checked.key)
    yield dg.AssetCheckResult(check_name="a", passed=True)
    yield dg.AssetCheckEvaluation(checked.key, "b", passed=False, metadata={"count": 2})
    if context.run.tags.get("unplanned"):
        yield dg.AssetCheckEvaluation(checked.key, "d", passed=True)


def checks_stored(instance, home):
    """The rows about checks, without what differs between any two runs."""
    runs = [dg.materialize([checked], instance=instance, tags=tags).run_id for tags in ({}, {"unplanned": "yes"})]
    with closing(sqlite3.connect(home / "history/runs/index.db")) as index:
        executions = index.execute(
            """select c.id, c.asset_key, check_name, c.partition, execution_status, materialization_event_storage_id,
                e.id, e.dagster_event_type, e.step_key, e.asset_key,
                (e.event, e.timestamp, e.run_id) = (evaluation_event, evaluation_event_timestamp, c.run_id)
            from asset_check_executions c left join event_logs e on e.id = evaluation_event_storage_id order by 1"""
        ).fetchall()
    return executions, [[entry.dagster_event_type for entry in instance.all_logs(run)] for run in runs]


def test_a_migration_s_checks_are_stored_in_batches_as_dagster_stores_them_one_by_one(tmp_path):
    project = Project.open(tmp_path)
    with open_instance(project) as instance:
        ours = checks_stored(instance, project.dagster_home)
    (plain := tmp_path / "plain").mkdir()
    with dg.DagsterInstance.local_temp(str(plain)) as instance:
        assert ours == checks_stored(instance, plain)
    assert [row[4] for row in ours[0]] == [*["SUCCEEDED", "FAILED", "PLANNED"] * 2, "SUCCEEDED"]
