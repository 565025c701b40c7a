"""Folders under the inbox."""

import pytest

from platform_assets.ingestion.sources.matching import best_matches
from platform_assets.services.folders import folders_of
from platform_assets.services.ingest import find_files
from platform_assets.services.sources import sources_of


def declare(home, pattern, name="t", grain=("id",)):
    home.source("id: int", "" if grain else "append=True", name=name, grain=grain)
    path = home.root / f"sources/{name}.py"
    path.write_text(path.read_text().replace(f'"{name}*"', f'"{pattern}"'))


def queued(home, *named):
    queue = find_files(home.project, sources_of(home.project), [str(each) for each in named])
    return sorted(file.name for files in queue.files.values() for file in files), queue.unmatched


@pytest.mark.parametrize(
    ("pattern", "taken", "left"),
    [
        ("*.csv", ["a.csv", "A.CSV.gz"], ["x/a.csv"]),
        ("x/*.csv", ["x/a.csv", "X/a.csv.gz"], ["a.csv", "x/y/a.csv", "y/x/a.csv"]),
        ("x/**/*.csv", ["x/a.csv", "x/1/2/a.csv"], ["a.csv", "xy/a.csv", "x/a.csv/b.txt"]),
        ("**/day=*/a.csv", ["day=1/a.csv", "x/day=1/a.csv"], ["day=1/x/a.csv"]),
        ("x/**", ["x/a", "x/y/a"], ["x"]),
    ],
)
def test_a_pattern_with_a_slash_matches_the_path(home, pattern, taken, left):
    declare(home, pattern)
    sources = sources_of(home.project)
    assert [name for name in taken + left if best_matches(name, sources)] == taken


def test_equal_names_in_different_folders_are_different_files(home):
    declare(home, "shop/**/*.csv", grain=())
    home.variables(ARCHIVE_PATH="data/inbox/shop/done")
    home.write("data/inbox/shop/done/shop/2", "A file that has a folder's name.")
    for name in ("shop/.staging/a.csv", "shop/_temporary/0/a.csv", "shop/1/_SUCCESS", "shop/1/a.csv.part"):
        home.drop("id\n9\n", name)
    first = home.drop("id\n1\n", "shop/1/part.csv")
    home.drop("id\n2\n", "shop/2/part.csv")
    assert queued(home, first.parent / "../1/part.csv") == (["shop/1/part.csv"], [])

    loads = home.ingest().loads
    archive = home.data / "inbox/shop/done"
    assert [(load.source_filename, home.data / load.kept_path) for load in loads] == [
        ("shop/1/part.csv", archive / "shop/1/part.csv"),
        ("shop/2/part.csv", archive / "load-2/shop/2/part.csv"),
    ]
    assert (home.rows(columns="id"), queued(home)) == (["1", "2"], ([], []))
    assert queued(home, archive / "load-2/shop/2/part.csv") == (["shop/2/part.csv"], [])
    assert home.load("id\n3\n", "shop/1/part.csv").status == "rejected"


def test_other_files_in_folders_are_reported_within_bounds(home):
    home.source()
    for number in range(30):
        home.drop("", f"old/t_{number}.csv")
    (home.data / "inbox/loop").symlink_to(".")
    (home.data / "inbox/t_self.csv").symlink_to("t_self.csv")
    files, unmatched = queued(home)
    assert (files, len(unmatched), unmatched[-1].source_filename) == ([], 21, "11 more files")
    assert "loop/ is a link to a folder" in unmatched[0].message
    assert "needs a file_pattern with that folder" in unmatched[1].message


def test_the_projects_own_data_is_never_an_arrival(home):
    home.variables(DIRECTORY_PATH=".", LAKE_PATH="lake")
    for name in ("data/archive/t.csv", "lake/bronze/t.parquet", "new/t.csv"):
        home.write(name, "")
    assert [file.name for file in folders_of(home.project).arrivals()] == ["new/t.csv"]
