"""A cached proof or explanation gives what the full work does, and vouches for nothing that has changed."""

import os
import shutil
from datetime import date

import duckdb
import pytest

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.queries import read_parquet
from platform_assets.metrics.gmv import checks, week_proofs
from platform_assets.metrics.gmv.manifest import Manifest
from platform_assets.metrics.gmv.proved_silver import ProvedSilver
from platform_assets.metrics.gmv.replay import PurchaseReplay
from platform_assets.metrics.gold import highlights
from platform_assets.metrics.history.explain import explain
from platform_assets.storage.lake_files import LakeFiles
from platform_assets_tests.home import extra, item, purchase
from platform_assets_tests.metrics.custom.shop import worded
from platform_assets_tests.metrics.gmv.story import DAYS, deliver

TENTH = date(2026, 1, 10)


def calls(monkeypatch, owner, name):
    seen, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: seen.append(given) or real(*given))
    return seen


def test_the_queries_are_those_known_to_hold_week_by_week():
    assert week_proofs.hash_of_queries() == week_proofs.WEEKLY_QUERIES, (
        "If the edited queries still give the same through ProvedSilver, put the new hash in week_proofs.py."
    )


def test_the_proofs_of_the_weeks_give_what_all_of_silver_does(home, monkeypatch):
    deliver(home, range(1, 120), seed=1)
    home.feed([purchase(500, released=date(2999, 1, 1)), purchase(501, released=date(2025, 12, 1))])
    home.silver()
    proved = calls(monkeypatch, week_proofs, "_prove")
    home.feed([purchase(502, released=10)])
    home.build(**DAYS)
    assert [list(new) for _, new, _ in proved] == [[date(2026, 1, 5)]]
    for settings in ("", "gmv: {refunds: exclude, subsidiaries: [nacional]}"):
        home.settings(settings)
        found = []
        for from_scratch in (False, True):
            with home.metric() as gmv, gmv.open_silver(gmv.read_log(), from_scratch=from_scratch) as silver:
                assert isinstance(silver, ProvedSilver) != from_scratch
                results = [*silver.check(blocking_only=False), silver.run(checks.OVERRULED)]
                found.append((results, silver.count(), silver.figures(), silver.largest([TENTH], 3)))
        assert found[0] == found[1]
    assert (sum(not each.passed for each in results), max(each.count for each in results) > 20) == (6, True)


@pytest.mark.parametrize(
    ("harm", "noticed"),
    [("purchase_id = 2", "unique_purchases"), ("events = 2", "ties_to_bronze"), (None, "could not be read")],
)
def test_a_proved_file_that_is_changed_is_proved_again(home, harm, noticed):
    home.feed([purchase(1), purchase(2, released=20)], [extra(1)], [item(1)])
    assert home.build().tie.passed
    manifest = Manifest.read(home.data / "silver")
    path = manifest.paths(home.data / "silver")[0]
    before = path.stat()
    if harm:
        with duckdb.connect() as sql:
            sql.execute(f"create table harmed as from {read_parquet([path])}; update harmed set {harm}")
            sql.table("harmed").write_parquet(str(path))
        manifest.files[path.name] = path.stat().st_size
        manifest.write(LakeFiles(home.data))
    else:
        path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    if harm:
        assert f"Silver fails a blocking check: {noticed}" in str(home.publish())
    else:
        with pytest.raises(CouldNotRun, match=noticed):
            home.publish()


def test_a_restatement_is_replayed_once_and_a_damaged_cache_changes_nothing(home, monkeypatch):
    home.feed(extras=[extra(1)], items=[item(1)])
    for version in (1, 2, 3):
        home.feed([purchase(1, amount=f"{version}.00", arrived=10 + version)])
        home.build()
    replays = calls(monkeypatch, PurchaseReplay, "movements")
    with home.metric() as gmv:
        cached = explain(gmv, TENTH)
    assert (len(replays), worded(cached.movements[3])) == (1, ["corrected 1 nacional 1.00 purchase_4.csv 2"])
    caches = home.project.work / "metric_caches/gmv"
    shutil.copy(caches / f"movements/{TENTH}.2", caches / f"movements/{TENTH}.3")
    proofs = (caches / "week_proofs").read_bytes()
    (caches / "week_proofs").write_bytes(proofs.replace(b'"3.00"', b'"4.00"'))
    shutil.copy(home.data / "gold/2026-01-11/data.parquet", home.data / f"gold/{TENTH}/data.parquet")
    with home.metric() as gmv:
        assert (explain(gmv, TENTH), len(replays)) == (cached, 3)
    assert list(home.publish(first=date(2026, 1, 8), last=date(2026, 1, 8)).days) == [date(2026, 1, 8), TENTH]
    assert (b'"3.00"' in proofs, home.gmv()) == (True, ["2026-01-10,nacional,3.00"])


def test_days_of_many_versions_are_explained_by_one_replay(home, monkeypatch):
    monkeypatch.setattr(highlights, "MOST_REPLAYS", 1)
    home.feed([purchase(1)], [extra(1), extra(2)], [item(1)])
    home.build()
    home.feed([purchase(2, released=12)])
    home.build()
    replays = calls(monkeypatch, PurchaseReplay, "movements")
    home.feed([purchase(1, "CANCELADA", arrived=14), purchase(2, amount="90.00", released=12, arrived=14)])
    moved = [line for day in home.build().days.values() for line in worded(day.movements)]
    assert moved == ["cancelled 1 nacional -100.00 purchase_3.csv 2", "corrected 2 nacional -10.00 purchase_3.csv 3"]
    assert len(replays) == 1
