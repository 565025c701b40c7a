"""A decision is refused when a check failed for a reason that has nothing to do with the data."""

import pytest

from platform_assets.core.errors import CouldNotRun
from platform_assets.migration.diff import differences
from platform_assets.migration.findings import Result
from platform_assets.migration.snapshot import capture


@pytest.mark.parametrize(
    ("module", "function", "error"),
    [(capture, "take", "connection lost"), (differences, "narrow_down", "No space left on device")],
)
def test_a_decision_is_not_recorded_until_the_table_can_be_checked(move, monkeypatch, module, function, error):
    def fail(*_, **__):
        raise OSError(error)

    move.fill("create table t (id int primary key); insert into t values (1), (2)", "delete from t where id = 2")
    run_id = move.validate().run_id
    with monkeypatch.context() as failing:
        failing.setattr(module, function, fail)
        with pytest.raises(CouldNotRun, match=f"{error}. The decision is not recorded"):
            move.decide()
    assert move.run_store.read(run_id).decisions == []
    assert [decision.lapsed for decision in move.decide().decisions] == [None]


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ("t could not be read: connection lost", "unreadable_table"),
        ("IO Error: No space left on device", "disk_full"),
        ("the target has no column v", None),
        (None, None),
    ],
)
def test_a_result_stored_without_a_kind_gets_the_one_that_its_message_shows(error, kind):
    stored = {
        "family": "reconciliation",
        "rule": "cell_values",
        "table": "t",
        "findings": [],
        "notes": [],
        "error": error,
    }
    result = Result.model_validate(stored)
    assert result.error_kind == kind
    assert result.model_dump() == (stored | {"error_kind": kind} if kind else stored)
