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
