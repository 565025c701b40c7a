import shutil
from functools import partial
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from platform_assets_tests.moves import Move


@pytest.fixture(autouse=True)
def _no_pdf(request, monkeypatch):
    """It takes a fifth of a small validation, and `reports/` tests it."""
    if request.path.parent.name != "reports":
        monkeypatch.setattr("platform_assets.migration.reports.pdf.write", lambda _, path: path.write_bytes(b""))


@pytest.fixture
def between(home, running):
    return partial(Move, home, running)


@pytest.fixture
def move(between):
    return between()


@pytest.fixture
def chinook(between):
    """Its SQLite edition as the source, its PostgreSQL edition in a real server as the target, and the tables' names."""
    data = Path(__file__).parents[3] / "shared/data/chinook"
    if not data.exists():
        pytest.skip("the Chinook data is not beside the project")
    move = between("sqlite", "postgresql")
    shutil.copyfile(data / "chinook.sqlite", move.source.path)
    paths = sorted((data / "postgresql").iterdir())
    for path in paths:
        types = duckdb.execute("describe from read_parquet(?)", [str(path)]).fetchall()
        key = "playlist_id, track_id" if path.stem == "playlist_track" else f"{path.stem}_id"
        move.target.run(
            f"create table {path.stem} ({', '.join(' '.join(each[:2]) for each in types)}, primary key ({key}))"
        )
        move.target.insert(path.stem, pq.read_table(path).to_pylist())
    return move, [path.stem for path in paths]
