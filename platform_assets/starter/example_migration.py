"""The migration that a project shows until it declares something of its own. Its first run writes it into `data/example`."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from platform_assets.core.project import Project
from platform_assets.storage.atomic import replacing
from platform_assets.storage.locks import local_lock

_PACKAGED = Path(__file__).parent / "files" / "example_migration.yml"
_CUSTOMERS = [(1, "Ana Lima", "São Paulo"), (2, "Rui Sá", "Porto"), (3, "Mei Tanaka", None)]
_ORDERS = [(number, number % 3 + 1, f"{number * 7}.{number % 100:02}") for number in range(1, 201)]


def config_in(project: Project) -> Path:
    return project.data / "example" / "example.yml"


def readable(project: Project, path: Path) -> Path:
    return _PACKAGED if path == config_in(project) and not path.exists() else path


def prepare(project: Project, path: Path) -> None:
    if path != config_in(project).resolve():
        return
    import duckdb

    with local_lock(project.work, "example") as scratch:
        if path.exists():
            return
        with closing(sqlite3.connect(scratch / "old_shop.sqlite", isolation_level=None)) as old:
            _fill(old, _CUSTOMERS, "total")
        with duckdb.connect(scratch / "new_shop.duckdb") as new:
            _fill(new, [(*row[:2], row[2] and row[2].replace("ã", "Ã£")) for row in _CUSTOMERS], "amount")
        shutil.copytree(scratch, path.parent, dirs_exist_ok=True)
        with replacing(path) as temp_file:
            shutil.copyfile(_PACKAGED, temp_file)


def _fill(database: Any, customers: list[Any], amount: str) -> None:
    database.execute("begin")
    database.execute("create table customers (id integer primary key, name text, city text)")
    database.execute(f"create table orders (id integer primary key, customer_id integer, {amount} decimal(10, 2))")
    database.executemany("insert into customers values (?, ?, ?)", customers)
    database.executemany("insert into orders values (?, ?, ?)", _ORDERS)
    database.execute("commit")
