"""Each write that moves a file into place is cut short in turn, before it and after it."""

import os
from itertools import count

import pytest

from platform_assets_tests.home import HEADER, Home, extra, item, purchase


class Crash(BaseException):
    pass


def survives(work, at, after, monkeypatch):
    """Runs `work` with a crash at its `at`-th rename. False if it makes fewer."""
    renames, real = count(), os.replace

    def replace(source, target):
        hit = next(renames) == at
        if not hit or after:
            real(source, target)
        if hit:
            raise Crash

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        try:
            work()
        except Crash:
            return True
    return False


@pytest.mark.parametrize("after", [False, True])
def test_an_interrupted_load_ends_like_a_clean_one(tmp_path, monkeypatch, after):
    for at in count():
        home = Home(tmp_path / str(at))
        home.source(options="validation_error_threshold=0.5")
        home.drop(HEADER + "1,Ana,1.00,2026-01-25\n2,Bia,x,2026-01-25\n")
        if not survives(home.ingest, at, after, monkeypatch):
            break
        assert (len(home.rows()), len(home.dlq()), len(home.log())) in [(0, 0, 0), (1, 1, 1)]
        home.ingest()
        assert ([load.status for load in home.log()], len(home.rows()), home.dlq_lines()) == (["loaded"], 1, [3])
        assert [len(home.names(folder)) for folder in ("inbox", "archive", "duplicates", "bronze")] == [0, 1, 0, 1]
    assert at == 2


@pytest.mark.parametrize("after", [False, True])
def test_an_interrupted_restatement_is_never_half_seen(tmp_path, monkeypatch, after):
    before, moved = ["2026-01-10,nacional,100.00"], ["2026-01-13,nacional,100.00"]
    for at in count():
        home = Home(tmp_path / str(at))
        home.feed([purchase(1)], [extra(1)], [item(1)])
        home.build()
        home.feed([purchase(1, released=13, arrived=15)])
        if not survives(home.build, at, after, monkeypatch):
            break
        assert home.gmv() in (before, moved)
        assert home.build().tie.passed
        assert (home.gmv(), len(home.names("gold_history")), len(home.names("silver"))) == (moved, 2, 2)
    assert at == 7
