"""A run that was interrupted, or could not read a table, goes on from its finished tables."""

import json

import pytest

from platform_assets.core.errors import ConfigError
from platform_assets.migration.run import decision_tokens
from platform_assets.migration.run.stages import Checker
from platform_assets.migration.snapshot import capture

TABLE = "create table {0} (id int primary key, v text); insert into {0} values (1, 'x'), (2, 'y')"
CONFIG = "tables: [{name: a, pk: id}, {name: b, pk: id}]\nthresholds: {parallel_chunk_workers: 1}"
QUICK = {"agents": ["reconciliation"]}


@pytest.fixture
def move(move, monkeypatch):
    move.fill("; ".join(map(TABLE.format, "ab")), "update a set v = 'z' where id = 1")
    move.configure(CONFIG)
    move.read, move.errors, take = [], {}, capture.take

    def watched(config, table, *args, **options):
        if table.name in move.errors:
            raise move.errors.pop(table.name)
        move.read.append(table.name)
        return take(config, table, *args, **options)

    monkeypatch.setattr(capture, "take", watched)
    return move


def interrupt(move, run_id, **flags):
    move.errors["b"] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        move.validate(run_id, skip_reports=True, **QUICK, **flags)
    move.read.clear()


def carried_over(run):
    return [each for result in run.results for each in result.not_compared if "interrupted" in each]


def test_an_interrupted_run_reads_only_its_unfinished_tables_and_says_so(move):
    interrupt(move, "r")
    run = move.resume("r", skip_reports=False)
    assert (move.read, run.exit_code, move.findings()) == (["b"], 2, [("cell_values", "HIGH", "v")])
    assert [bool(move.report["tables"][name].get("compared_at")) for name in "ab"] == [True, False]
    assert [each[:36] for each in carried_over(run)] == ["changes to a since it was compared a"]
    assert (move.run_store.file("r", run.tables["a"].file).exists(), move.run_store.checkpoints("r")) == (True, {})
    with pytest.raises(ConfigError, match="waits for a decision"):
        move.resume("r")
    assert (move.decide(skip_reports=True).exit_code, carried_over(move.last)) == (0, [])  # It has read `a` again.


@pytest.mark.parametrize("since", ["a later run", "a new config"])
def test_finished_tables_are_not_trusted_after(move, since):
    interrupt(move, "r")
    if since == "a later run":
        move.validate(tables=["b"], skip_reports=True, **QUICK)
        move.read.clear()
    else:
        move.configure(CONFIG.replace("workers: 1", "workers: 1, null_rate_delta_pct: 50"))
    assert (carried_over(move.resume("r")), move.read) == ([], ["a", "b"])


def test_a_table_that_could_not_be_read_is_tried_again_alone(move):
    move.target.run("update a set v = 'x' where id = 1")
    move.errors["b"] = OSError("connection lost")
    assert move.validate("r", skip_reports=True, **QUICK).exit_code == 4
    run = move.resume("r")
    assert (move.read, run.exit_code, run.unreconciled, len(carried_over(run))) == (["a", "b"], 0, [], 1)
    with pytest.raises(ConfigError, match="nothing left to check"):
        move.resume("r")


def test_no_table_goes_past_a_gate_that_is_sure_to_block_and_no_copy_outlives_its_checks(move, monkeypatch):
    move.target.run("delete from a")
    families, copies, results = set(), [], Checker._results

    def watched(checker, name, table, rules, record):
        families.update(rule.family for rule in rules)
        copies.append(table.snapshot.folder)
        assert not any(each.exists() for each in copies if each != table.snapshot.folder)
        return results(checker, name, table, rules, record)

    monkeypatch.setattr(Checker, "_results", watched)
    assert (move.validate(skip_reports=True).exit_code, families, len(copies)) == (3, {"table_profiling"}, 2)


def test_an_approval_stands_after_a_later_run_even_if_its_first_try_is_interrupted(move):
    first = move.validate(skip_reports=True, **QUICK)
    move.target.run("update b set v = 'lost' where id = 1")
    move.validate(tables=["b"], skip_reports=True, **QUICK)
    move.last, move.errors["a"] = first, KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        move.decide()
    run = move.decide()
    assert (run.decisions[0].lapsed, [each.table for each in run.unresolved("HIGH")]) == (None, ["b"])


def test_a_paused_run_of_an_earlier_release_gets_the_structure_family(move):
    move.target.run("drop table a")
    path = move.run_store.file(move.validate(skip_reports=True).run_id, "run.json")
    stored = json.loads(path.read_text()) | {"format": 1}
    stored["plan"]["families"].remove("structure")
    del stored["plan"]["whole_database"]
    path.write_text(json.dumps(stored))
    run = move.decide()
    assert (run.format, run.plan.whole_database, "structure" in run.plan.families) == (2, True, True)
    assert (run.exit_code, run.decisions[0].lapsed) == (0, None)


def test_a_token_proves_only_the_decision_that_it_was_issued_for(tmp_path, monkeypatch):
    decision = ("approved", "lead", "known")
    environment = decision_tokens.issue(tmp_path, *decision)
    proved = []
    for token in ("", "guess", *environment.values()):
        monkeypatch.setenv(*environment, token)
        proved.append(decision_tokens.is_authenticated(tmp_path, *decision))
    assert proved == [False, False, True]
    assert not decision_tokens.is_authenticated(tmp_path, "approved", "cfo", "known")
