"""A replay of a few rows reads only the loads that have them, and gives what reading every load gives."""

import random

import pytest

from platform_assets.core.errors import CouldNotRun
from platform_assets.ingestion.load.replay import bronze, narrowing
from platform_assets_tests.home import Home

MODES = {
    "merge": ("lineage_columns=True", ("id",)),
    "replacement": ("full_replacement=True, max_delete_share=1, lineage_columns=True", ("id",)),
    "changes": ("changes=Changes(order_by='n')", ("id",)),
    "append": ("append=True", ()),
    "replace_by": ("append=True, replace_by=['id']", ()),
}


@pytest.mark.parametrize("mode", MODES)
def test_undo_does_what_a_replay_of_every_load_does(tmp_path, monkeypatch, mode):
    options, grain = MODES[mode]

    def story(min_loads):
        monkeypatch.setattr(narrowing, "MIN_LOADS", min_loads)
        home, chance = Home(tmp_path / f"a [b] c={min_loads}"), random.Random(1)
        home.source("id: int; n: int", f"{options}, validation_error_threshold=0.5", grain=grain)
        for number in range(7):
            rows = [f"{key},{chance.choice([1, 2, 3])}\n" for key in chance.sample(range(8), 2)]
            home.drop("".join(["id,n\n", *rows, f"{8 + number % 2},bad\n"]), f"t{number}.csv")
        seen = [(load.status, load.inserted, load.updated, load.deleted) for load in home.ingest(force=True).loads]
        columns = "id, n, _source_load_id" if "lineage" in options else "id, n"
        return seen + [(home.undo(each).message, sorted(home.rows(columns=columns))) for each in (4, 7, 1)]

    assert story(min_loads=1) == story(min_loads=100)


def test_undo_opens_only_the_loads_with_its_keys_and_notices_a_damaged_one(home, monkeypatch):
    monkeypatch.setattr(narrowing, "MIN_LOADS", 1)
    home.source("id: int; n: int")
    for row in ("1,1", "2,1", "3,1", "1,2", "2,2"):
        home.load(f"id,n\n{row}\n")
    opened, footer_of = set(), bronze.footer_of
    monkeypatch.setattr(bronze, "footer_of", lambda path: opened.add(path.parent.name) or footer_of(path))
    home.undo(4)
    assert (home.rows(), opened) == (["1|1", "2|2", "3|1"], {"_load_id=1", "_load_id=4"})

    (home.data / home.log()[1].bronze_path).write_bytes(b"damaged")
    with pytest.raises(CouldNotRun, match="missing or damaged"):
        home.undo(5)
