"""SIGKILL at the steps of the write modes that delete rows before they write others."""

import pytest

from platform_assets_tests.crash.scenarios import FirstLoad, Undo
from platform_assets_tests.crash.trials import Kill, survives
from platform_assets_tests.modes import declare

FIRST = "Op,id,n,seq\nI,1,1,1\nI,2,2,1\nI,3,x,1\n"
SECOND = "Op,id,n,seq\nU,1,5,2\nU,3,3,2\nU,4,x,2\n"


class ReplacedNamesake(FirstLoad):
    mode, second = "append", SECOND

    def prepare(self):
        declare(self.home, self.mode)
        self.home.load(FIRST)
        self.home.drop(self.second)

    def narrowed(self, steps, calls):
        return [step for step in steps if step.kind == "rename" or "warehouse" in step.place]


class AppliedChanges(ReplacedNamesake):
    mode, second = "changes", SECOND + "D,2,,2\n"


class UndoneReplacement(Undo):
    narrowed = ReplacedNamesake.narrowed

    def prepare(self):
        declare(self.home, "replace_by")
        self.home.load(FIRST)
        self.home.load(SECOND)


@pytest.mark.parametrize("scenario", [ReplacedNamesake, AppliedChanges, UndoneReplacement])
def test_a_reader_sees_before_or_after_and_a_rerun_ends_like_a_clean_run(home, scenario):
    survives(scenario(home), Kill)
