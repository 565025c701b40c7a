"""The disk fills up at every step that writes, or the warehouse's connection drops there."""

import pytest

from platform_assets_tests.crash import scenarios as s
from platform_assets_tests.crash.trials import FullDisk, LostReply, survives


@pytest.mark.parametrize("scenario", [s.FirstLoad, s.Undo, s.Restatement, s.SignOff])
def test_a_full_disk_is_named_and_loses_nothing(home, scenario):
    survives(scenario(home), FullDisk)


def test_a_load_whose_connection_drops_tries_again_and_loads_once(home, running):
    survives(s.MergeOnPostgreSQL(home, running), LostReply)
