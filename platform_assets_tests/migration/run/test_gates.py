"""Gates, pauses and sign-offs, and what they mean for the exit code and the go-live."""

import pytest

from platform_assets.core.errors import ConfigError, NewerFormat
from platform_assets.migration.run.run_store import RunStore
from platform_assets.migration.run.validation import why_not_live

TABLES = "; ".join(
    f"create table {t} (id int primary key, v text); insert into {t} values (1, 'a'), (2, 'b')" for t in "tu"
)
BOTH = "tables: [{name: t, pk: id}, {name: u, pk: id}]"


@pytest.fixture
def move(move):
    move.fill(TABLES)
    move.configure(BOTH)
    return move


def blocked(move):
    return why_not_live(move.home.project, move.run_store, move.config)[1]


def families(run):
    return {result.family for result in run.results}


def test_a_blocked_gate_pauses_before_the_later_stages_and_still_writes_its_report(move):
    move.target.run("drop table u")
    run = move.validate()
    assert (run.exit_code, families(run), "stage 1" in blocked(move)) == (3, {"table_profiling"}, True)
    report = move.report
    assert (report["overall_status"], report["go_live_blocked"], report["go_live_recommendation"]) == (
        "FAIL",
        True,
        "BLOCK",
    )
    assert [report["agents"][name]["status"] for name in ("table_profiling", "reconciliation")] == ["FAIL", "SKIPPED"]
    assert [move.validate(**{flag: True}).exit_code for flag in ("ci", "force", "no_checkpoint")] == [2, 2, 2]


def test_an_approval_goes_on_without_running_finished_stages_again(move):
    move.target.run("drop table u")
    move.validate()
    move.target.run("create or replace table t as from t")  # Stage 1 would now warn that the key is not declared.
    run = move.decide()
    assert (run.exit_code, run.status, run.recommendation, blocked(move)) == (0, "WARN", "PROCEED_WITH_CAUTION", None)
    # The structure checks come in a later stage, so they do see that the key is gone.
    found = [("table_present", "HIGH", None), ("not_null", "LOW", "id"), ("unique_constraints", "LOW", "id")]
    assert (move.findings(), "reconciliation" in families(run)) == (found, True)
    decision = move.report["human_review_decision"]
    assert (decision["approved_by"], decision["reason"], decision["timestamp"][-1]) == ("lead", "known", "Z")


def test_an_approval_covers_only_what_was_shown_and_the_rest_can_be_signed_off_next(move):
    move.target.run("delete from t where id = 2")
    move.validate()
    assert (move.decide().exit_code, [each.rule for each in move.last.unresolved("HIGH")]) == (2, ["missing_rows"])
    assert (move.decide().exit_code, len(move.report["human_review_history"])) == (0, 2)
    with pytest.raises(ConfigError, match="no HIGH finding"):
        move.decide()


def test_an_approval_lapses_when_the_data_behind_a_finding_changes(move):
    move.target.run("update t set v = 'x' where id = 1")
    move.validate()
    move.target.run("update t set v = 'y' where id = 1")
    run = move.decide()
    assert (run.exit_code, "data" in run.decisions[0].lapsed, move.decide().exit_code) == (2, True, 0)


def test_an_approval_lapses_when_the_config_changes_but_not_for_a_comment(move):
    move.target.run("drop table u")
    move.validate()
    move.configure(BOTH + "\nthresholds: {null_rate_delta_pct: 50}")
    run = move.decide()
    assert (run.exit_code, "config" in run.decisions[0].lapsed) == (3, True)
    move.configure(BOTH + "\n# Looser, for now.\nthresholds: {null_rate_delta_pct: 50}")
    assert (move.decide().exit_code, blocked(move)) == (0, None)
    move.configure(BOTH)
    assert "config has changed" in blocked(move)


def test_a_defect_that_was_fixed_meanwhile_is_checked_in_full(move):
    move.target.run("drop table u")
    move.validate()
    move.target.run("create table u (id int primary key, v text); insert into u values (1, 'a')")
    assert (move.decide().exit_code, move.findings("row_count")) == (3, [("row_count", "HIGH", None)])


def test_a_rejection_is_final_and_needs_no_database(move):
    move.target.run("drop table u")
    move.validate()
    move.source.path.unlink()
    assert (move.decide("rejected").exit_code, "lead rejected it" in blocked(move)) == (2, True)
    with pytest.raises(ConfigError, match="was rejected"):
        move.decide()


@pytest.mark.parametrize("looked_at_since", [False, True])
@pytest.mark.parametrize("defect", ["drop table t", "alter table t drop column v"])
def test_an_approval_does_not_clear_what_was_lost_during_the_pause(move, defect, looked_at_since):
    move.target.run("drop table u")
    first = move.validate()
    move.target.run(defect)
    if looked_at_since:
        move.validate()
    move.last = first
    assert (move.decide().exit_code, bool(blocked(move))) == (3, True)


def test_with_reconciliation_switched_off_nothing_is_cleared(move):
    move.configure(BOTH + "\nagents: {reconciliation: false}")
    assert (move.validate().exit_code, "no row is proved" in blocked(move)) == (0, True)


@pytest.mark.parametrize("flags", [{"tables": ["T"]}, {"exclude": ["u"]}, {"agents": ["semantic", "reconciliation"]}])
def test_a_narrowed_run_reports_on_its_part_and_never_clears_go_live(move, flags):
    run = move.validate(**flags)
    assert (run.exit_code, run.status, move.report["go_live_blocked"], "left out" in blocked(move)) == (
        0,
        "PASS",
        True,
        True,
    )


@pytest.mark.parametrize("defect", ["drop table u", "alter table u drop column v"])
def test_reconciliation_alone_does_not_pass_what_is_not_there(move, defect):
    move.target.run(defect)
    assert move.validate(agents=["reconciliation"], ci=True).exit_code == 2


def test_live_sync_warns_of_rows_on_their_way_but_not_of_duplicates(move):
    move.configure(f"{BOTH}\nvalidation_mode: live_sync\nthresholds: {{lag_recheck_seconds: 0}}")
    move.target.run("delete from t where id = 2")
    assert (move.validate().exit_code, move.last.status, move.validate(fail_on="MEDIUM").exit_code) == (0, "WARN", 1)
    move.target.run("create or replace table t as from t union all from t")
    assert [move.validate(force=force).exit_code for force in (False, True)] == [3, 2]


def test_a_run_id_that_is_used_again_keeps_the_earlier_record(move):
    move.validate("nightly")
    move.validate("nightly")
    assert sorted(path.parent.name for path in move.home.data.glob("migrations/*/run.json")) == ["nightly", "nightly~1"]


def test_a_record_in_a_newer_format_is_refused(move):
    path = RunStore(move.home.project).folder(move.validate().run_id) / "run.json"
    path.write_text(path.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(NewerFormat):
        blocked(move)


def test_a_decision_on_findings_that_are_no_longer_those_shown_is_refused(move):
    move.target.run("drop table u")
    shown = move.validate("nightly").digest
    move.target.run("drop table t")
    move.validate("nightly")
    with pytest.raises(ConfigError, match="no longer those that were shown"):
        move.decide(findings_digest=shown)
