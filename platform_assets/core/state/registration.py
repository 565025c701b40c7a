"""Registers a project with its store in PostgreSQL: creates it, checks who owns it, and moves `state.db` into it."""

import json
import logging
import re
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import psycopg
from filelock import FileLock

from platform_assets.core.connections.postgresql import Connection
from platform_assets.core.errors import ConfigError, NewerFormat
from platform_assets.core.project import Project
from platform_assets.core.queries import query
from platform_assets.core.state.embedded import EmbeddedState
from platform_assets.core.state.server import Server
from platform_assets.core.state.shared import TABLE, SharedState
from platform_assets.core.state.store import FORMAT, VARIABLE

log = logging.getLogger(__name__)

_CREATING = 0x7374_6174_6573  # Any number that no other program takes an advisory lock on.
_ADD = f"insert into {TABLE} (topic, key, value) values (%s, %s, %s) on conflict do nothing"


def join(project: Project) -> SharedState:
    server, lake = Server(project.variables[VARIABLE]), _lake_of(project)
    connection = server.connect()
    try:
        with server.translate_errors():
            identity = _read_identity(connection)
            if not {"state", "id", "lake"} <= identity.keys():
                identity = _create(connection, lake)
            found = identity["state"]["version"]
            if found > FORMAT:
                raise NewerFormat(f"The state store {server.place}", found, FORMAT)
            if identity["lake"] != lake:
                raise ConfigError(
                    f"The state store {server.place} belongs to the project whose lake is {identity['lake']}, and this "
                    f"one's is {lake}. Set LAKE_PATH to that, or give this project a database of its own in {VARIABLE}. "
                    f"If you have moved the lake, run there: delete from {TABLE} where topic = 'format' and key = 'lake'."
                )
            if _registered_id(project) != identity["id"] or project.state.exists():
                _register(project, server, connection, identity["id"])
    except BaseException:
        connection.close()
        raise
    return SharedState(server, connection, identity["id"])


def has_joined(project: Project) -> bool:
    """Whether `join` would create and move nothing."""
    server = Server(project.variables[VARIABLE])
    with server.connect() as connection, server.translate_errors():
        return bool(_read_identity(connection)) and not project.state.exists()


def _lake_of(project: Project) -> str:
    """The lake identifies a project: all of its machines share it, and no two projects do."""
    given = project.variables.get("LAKE_PATH") or str(project.data)
    if "://" not in given:
        return str(project.root / Path(given).expanduser())
    return re.sub(r"(?<=//).*@|\?.*", "", given).rstrip("/")


def _read_identity(connection: Connection) -> dict[str, Any]:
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
    return _read_identity(connection)


def _registered_id(project: Project) -> str:
    with suppress(FileNotFoundError):
        return project.state_marker.read_text(encoding="utf-8").strip()
    return ""


def _register(project: Project, server: Server, connection: Connection, store_id: str) -> None:
    with FileLock(project.work / "joining.lock"):
        if _registered_id(project) not in ("", store_id):
            raise ConfigError(
                f"{server.place} is not the state store that this project has used. Check {VARIABLE} or, "
                f"if you have replaced the store, delete {project.state_marker}."
            )
        project.state_marker.write_text(store_id, encoding="utf-8")
        if not project.state.exists():
            return
        embedded = EmbeddedState(project.state)
        with connection.transaction():
            connection.cursor().executemany(_ADD, embedded.rows())
        embedded.close()
        backup = project.state.replace(project.state.with_suffix(".db.moved"))
        log.info("The state has moved to %s. %s is no longer read.", server.place, backup)
