"""Ties a project folder to its store in PostgreSQL: creates it, checks whose it is, and moves `state.db` into it."""

import json
import logging
import re
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import psycopg
from filelock import FileLock

from platform_assets.core.errors import ConfigError, NewerFormat
from platform_assets.core.project import Project
from platform_assets.core.queries import query
from platform_assets.core.state.embedded import EmbeddedState
from platform_assets.core.state.server import Connection, Server
from platform_assets.core.state.shared import TABLE, SharedState
from platform_assets.core.state.store import FORMAT, VARIABLE

log = logging.getLogger(__name__)

_CREATING = 0x7374_6174_6573  # Any number that no other program takes an advisory lock on.
_ADD = f"insert into {TABLE} (topic, key, value) values (%s, %s, %s) on conflict do nothing"


def join(project: Project) -> SharedState:
    server, lake = Server(project.variables[VARIABLE]), _lake_of(project)
    connection = server.connect()
    try:
        with server.plain_errors():
            if not {"state", "id", "lake"} <= (about := _about(connection)).keys():
                about = _create(connection, lake)
            if (found := about["state"]["version"]) > FORMAT:
                raise NewerFormat(f"The state store {server.place}", found, FORMAT)
            if about["lake"] != lake:
                raise ConfigError(
                    f"The state store {server.place} belongs to the project whose lake is {about['lake']}, and this "
                    f"one's is {lake}. Set LAKE_PATH to that, or give this project a database of its own in {VARIABLE}. "
                    f"If you have moved the lake, run there: delete from {TABLE} where topic = 'format' and key = 'lake'."
                )
            if _noted(project) != about["id"] or project.state.exists():
                _move_in(project, server, connection, about["id"])
    except BaseException:
        connection.close()
        raise
    return SharedState(server, connection, about["id"])


def has_joined(project: Project) -> bool:
    """Whether `join` would create and move nothing."""
    server = Server(project.variables[VARIABLE])
    with server.connect() as connection, server.plain_errors():
        return bool(_about(connection)) and not project.state.exists()


def _lake_of(project: Project) -> str:
    """The one thing that all of a project's machines have in common, and no two projects do."""
    given = project.variables.get("LAKE_PATH") or str(project.data)
    if "://" not in given:
        return str(project.root / Path(given).expanduser())
    return re.sub(r"(?<=//).*@|\?.*", "", given).rstrip("/")


def _about(connection: Connection) -> dict[str, Any]:
    with suppress(psycopg.errors.UndefinedTable):
        rows = connection.execute(f"select key, value from {TABLE} where topic = 'format'")
        return {key: json.loads(value) for key, value in rows}
    return {}


def _create(connection: Connection, lake: str) -> dict[str, Any]:
    with connection.transaction():
        connection.execute("select pg_advisory_xact_lock(%s)", [_CREATING])
        connection.execute(query("state/shared_facts"))
        for key, value in {"state": {"version": FORMAT}, "id": uuid.uuid4().hex, "lake": lake}.items():
            connection.execute(_ADD, ["format", key, json.dumps(value)])
    return _about(connection)


def _noted(project: Project) -> str:
    with suppress(FileNotFoundError):
        return project.state_note.read_text(encoding="utf-8").strip()
    return ""


def _move_in(project: Project, server: Server, connection: Connection, store_id: str) -> None:
    with FileLock(project.work / "joining.lock"):
        if _noted(project) not in ("", store_id):
            raise ConfigError(
                f"{server.place} is not the state store that this project has used. Check {VARIABLE} or, "
                f"if you have replaced the store, delete {project.state_note}."
            )
        project.state_note.write_text(store_id, encoding="utf-8")
        if not project.state.exists():
            return
        embedded = EmbeddedState(project.state)
        with connection.transaction():
            connection.cursor().executemany(_ADD, embedded.rows())
        embedded.close()
        kept = project.state.replace(project.state.with_suffix(".db.moved"))
        log.info("The state has moved to %s. %s is no longer read.", server.place, kept)
