"""The shortcuts that a large lake takes give what a small one gets without them."""

import pytest

from platform_assets.core.errors import CouldNotRun
from platform_assets.metrics.gmv import build, minmax_index
from platform_assets.metrics.gmv.engines import chunks
from platform_assets.metrics.history import pack as history_pack
from platform_assets_tests.home import Home, extra, item, purchase
from platform_assets_tests.metrics.gmv.story import deliver, state

RISING = [range(start, start + 40) for start in (1, 41, 81)]
SCATTERED = [[(-1) ** n * n * 10**16 + start for n in range(1, 41)] for start in range(3)]


def story(home, batches):
    for seed, ids in enumerate(batches):
        deliver(home, ids, seed)
    yield state(home)
    late = deliver(home, [batches[0][3], batches[2][7]], 10)
    yield state(home)
    home.undo(late[0].load_id)
    home.feed(items=[item(batches[1][0], quantity=5, arrived=29)])
    yield state(home)


@pytest.mark.parametrize(("batches", "way"), [(RISING, "_picked"), (SCATTERED, "_dealt_out")])
def test_chunks_and_the_index_change_no_row(tmp_path, home, monkeypatch, batches, way):
    plain, used, real = list(story(Home(tmp_path / "plain"), batches)), [], getattr(chunks, way)
    monkeypatch.setattr(minmax_index, "FEW_FILES", 0)
    monkeypatch.setattr(chunks, "CHUNK_EVENTS", 60)
    monkeypatch.setattr(chunks, way, lambda *given: used.append(way) or real(*given))
    assert (list(story(home, batches)), used) == (plain, [way])


def test_a_days_build_opens_only_the_bronze_files_that_hold_its_purchases(home, monkeypatch):
    monkeypatch.setattr(minmax_index, "FEW_FILES", 0)
    old, *_ = home.feed([purchase(1, released=2)], [extra(1)], [item(1)])
    home.feed([purchase(50)], [extra(50)], [item(50)])
    home.silver()
    (home.data / old.bronze_path).write_text("Reading this would fail.")
    home.feed([purchase(50, amount="7.00", arrived=12)])
    assert home.build().tie.passed
    assert home.gmv() == ["2026-01-10,nacional,7.00"]


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_text("damaged")])
def test_a_lost_index_loses_no_event(home, monkeypatch, harm):
    monkeypatch.setattr(minmax_index, "FEW_FILES", 0)
    home.feed([purchase(1)], [extra(1)], [item(1)])
    home.build()
    harm(home.data / minmax_index.FILE)
    home.feed([purchase(1, "INICIADA", released=None, arrived=12)])
    home.build()
    assert home.gmv() == ["2026-01-10,nacional,100.00"]


def test_a_file_that_loads_again_with_other_rows_is_indexed_and_built_again(home, monkeypatch):
    monkeypatch.setattr(minmax_index, "FEW_FILES", 0)
    for subsidiaries in ("nacional", "nacional, latam"):
        home.project.warehouse.unlink(missing_ok=True)
        home.settings(f"gmv: {{subsidiaries: [{subsidiaries}], validation_error_threshold: 0.5}}")
        home.feed(extras=[extra(1), extra(900, "latam"), extra(950, "latam"), extra(2)])
        home.feed([purchase(900)])
        home.feed(items=[item(1)])
        home.build()
    assert home.gmv() == ["2026-01-10,latam,100.00"]
    home.feed([purchase(950)])
    home.build()
    assert home.gmv() == ["2026-01-10,latam,200.00"]


def test_packed_history_reads_the_same_and_hides_no_edit(home, monkeypatch):
    monkeypatch.setattr(history_pack, "MOST_LOOSE_FILES", 1)
    home.feed(extras=[extra(1)], items=[item(1)])
    for version in (1, 2, 3):
        home.feed([purchase(1, amount=f"{version}.00", arrived=10 + version)])
        home.build()
    with home.metric() as gmv:
        files = sorted((home.data / "gold_history").iterdir())
        assert [f"/{file.name}" in history_pack.rows_of(gmv.lake, files) for file in files] == [False, False, True]
    assert [row["gmv"] for row in home.json("gmv", "history", "2026-01-10")] == ["1.00", "2.00", "3.00"]
    whole = (pack := home.project.work / "gold_history.00000001.parquet").read_bytes()
    pack.write_bytes(whole[:8] + bytes(56) + whole[64:])
    assert home.gmv() == ["2026-01-10,nacional,3.00"]
    pack.write_bytes(whole)
    files[1].write_text("damaged")
    with pytest.raises(CouldNotRun, match="could not be read"):
        home.gmv()


def test_a_backlog_is_built_afresh(home, monkeypatch):
    monkeypatch.setattr(build, "BACKLOG_EVENTS", 1)
    home.feed([purchase(1)], [extra(1)], [item(1)])
    home.silver()
    home.feed([purchase(2), purchase(3), purchase(4)])
    assert home.silver().computed == 4
