"""Project folders that stand for machines, with their state and their turns in one PostgreSQL."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from platform_assets.core.errors import ConfigError, CouldNotRun, NewerFormat
from platform_assets.core.state import open_state
from platform_assets.core.state.fence import LockLost
from platform_assets.ingestion.load import loader
from platform_assets.services.folders import lake_files
from platform_assets.storage.locks import distributed_lock, is_locked
from platform_assets_tests.home import HEADER, Home, extra, item, purchase
from platform_assets_tests.servers import PASSWORD, free_port


@pytest.fixture
def url(running):
    return running("postgresql").new_database()


@pytest.fixture
def machine(tmp_path, url):
    def make(name, **variables):
        home = Home(tmp_path / name)
        home.variables(**{"STATE_DATABASE_URL": url, "LAKE_PATH": tmp_path / "lake"} | variables)
        return home

    return make


@pytest.fixture
def cut(running, url):
    """Ends each connection to the state store."""
    ended = f"select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = '{url.rpartition('/')[2]}'"
    return lambda: running("postgresql").administer(ended)


def test_machines_that_start_together_share_their_facts(machine):
    projects = [machine(name).project for name in "abcd"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda project: open_state(project).write("t", project.root.name, {"n": "é\0"}), projects))
    open_state(projects[0]).write("t", "b", None)
    open_state(projects[0]).write("t", "c", {"n": 2})
    assert open_state(projects[1]).read("t") == {"a": {"n": "é\0"}, "c": {"n": 2}, "d": {"n": "é\0"}}
    assert not projects[0].state.exists()


def test_a_turn_is_waited_for_until_its_holder_is_killed(machine):
    holder, other, waits = machine("a"), machine("b").project, threading.Event()
    code = (
        "from platform_assets.core.project import Project; from platform_assets.storage.locks import distributed_lock\n"
        "with distributed_lock(Project.open(), 'gmv'): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=holder.root, **pipes) as process:
        process.stdout.readline()
        assert (is_locked(other, "gmv"), is_locked(other, "serving")) == (True, False)
        with distributed_lock(other, "gmv", lambda: (waits.set(), process.kill())):
            assert waits.is_set()
    assert not is_locked(other, "gmv")


def test_a_holder_whose_connection_broke_writes_nothing(machine, cut):
    project = machine("a").project
    state, lake = open_state(project), lake_files(project)
    with lake.writing("kept") as draft:
        draft.write_text("before")
    with distributed_lock(project, "gmv") as scratch:
        cut()
        (scratch / "draft").write_text("after")
        with pytest.raises(LockLost), lake.writing("kept") as draft:
            draft.write_text("after")
        for write in (
            lambda: lake.put(scratch / "draft", "kept"),
            lambda: lake.remove("kept"),
            lambda: state.write("t", "k", {}),
        ):
            with pytest.raises(LockLost, match="gmv"):
                write()
    assert ((lake.root / "kept").read_text(), state.read("t")) == ("before", {})


def test_a_load_that_loses_its_turn_commits_nothing_and_loads_the_next_time(machine, cut, monkeypatch):
    (home := machine("a")).source()
    home.drop(f"{HEADER}1,a,1.00,2026-01-01\n")
    with monkeypatch.context() as patch:
        patch.setattr(loader, "stage", lambda *given, stage=loader.stage: (cut(), stage(*given))[1])
        (fault,) = home.ingest().errors
    assert "stopped writing" in fault
    assert (home.log(), home.names("inbox")) == ([], ["t.csv"])
    assert [load.inserted for load in home.ingest().loads] == [1]


def test_a_servers_own_time_limits_do_not_end_a_turn(machine, url):
    project = machine("a", STATE_DATABASE_URL=f"{url}?options=-cidle_session_timeout%3D500").project
    with distributed_lock(project, "gmv"):
        time.sleep(0.8)
        assert is_locked(project, "gmv")


def test_embedded_state_moves_in_once_and_the_variable_is_then_required(home, url):
    open_state(home.project).write("outbox", "unsent", {"tries": 1})
    home.variables(STATE_DATABASE_URL=url)
    assert open_state(home.project).read("outbox") == {"unsent": {"tries": 1}}
    open_state(home.project).write("outbox", "unsent", None)
    assert open_state(home.project).read("outbox") == {}
    home.write(".env", "")
    for use in (home.ingest, home.silver):
        with pytest.raises(ConfigError, match=r"Set STATE_DATABASE_URL .* delete .*state\.txt"):
            use()


def test_a_store_is_one_projects_and_a_project_has_one_store(machine, running, tmp_path):
    open_state((first := machine("a")).project)
    with pytest.raises(ConfigError, match="belongs to the project whose lake is"):
        open_state(machine("b", LAKE_PATH=tmp_path / "another").project)
    first.variables(STATE_DATABASE_URL=running("postgresql").new_database())
    with pytest.raises(ConfigError, match="not the state store that this project has used"):
        open_state(first.project)


def test_a_newer_store_is_refused(machine):
    open_state(project := machine("a").project).write("format", "state", {"version": 99})
    with pytest.raises(NewerFormat):
        open_state(project)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda url: url.replace(PASSWORD, f"{PASSWORD}2"), "refused: .*password authentication failed"),
        (lambda url: url.replace(PASSWORD, f"x@{PASSWORD}"), "write @ as %40"),
        (lambda url: url.replace(PASSWORD, f"1/{PASSWORD}"), "/ as %2F"),
        (lambda url: url.replace("postgresql+psycopg", "mysql"), "is not like postgresql://"),
        (lambda url: f"{url.rpartition(':')[0]}:{free_port()}/db", "not answering"),
    ],
)
def test_a_store_that_cannot_be_opened_is_told_without_its_password(machine, url, change, said):
    with pytest.raises(CouldNotRun, match=said) as caught:
        open_state(machine("a", STATE_DATABASE_URL=change(url)).project)
    assert PASSWORD not in str(caught.value)


def test_a_machine_without_the_variable_reads_a_shared_lake_and_cannot_write_to_it(machine):
    (first := machine("a")).feed([purchase(1)], [extra(1)], [item(1)])
    first.build()
    (stray := machine("b", STATE_DATABASE_URL="")).drop_feeds([purchase(2)])
    assert stray.gmv() == ["2026-01-10,nacional,100.00"]
    (fault,) = stray.ingest().errors
    assert "Set STATE_DATABASE_URL" in fault
    assert (stray.log(), len(lake_files(first.project).names("bronze/purchase"))) == ([], 1)


def test_a_copy_of_a_file_that_another_machine_made_again_is_replaced(machine, running):
    shared = running("s3").variables | {"LAKE_PATH": running("s3").new_bucket().url}
    first, second = (lake_files(machine(name, **shared).project) for name in "ab")
    for lake, text in ((first, "cut short"), (second, "committed")):
        with lake.writing("bronze/t/file") as draft:
            draft.write_text(text)
    first.ensure_local(first.names("bronze/t"))
    assert (first.root / "bronze/t/file").read_text() == "committed"
