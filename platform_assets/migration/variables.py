"""An endpoint from the SOURCE_DB_* or TARGET_DB_* variables."""

import re
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import faults
from platform_assets.migration.endpoint import FILE_TYPES, Endpoint

_SETTINGS = {
    **dict.fromkeys(("URL", "URI"), "connection_string"),
    **{name.upper(): name for name in ("host", "port", "user", "password", "schema", "ssl")},
    "NAME": "database",
}
_BY_PORT = {"3306": "mysql", "1433": "sqlserver", "27017": "mongodb"}


def endpoint_from(side: str, variables: Mapping[str, str], start: Path) -> tuple[dict[str, str], Endpoint]:
    """As a config writes it, with the variables' names, and with their values. A relative path begins at `start`."""
    names = {setting: name for suffix, setting in _SETTINGS.items() if variables.get(name := f"{side}_DB_{suffix}")}
    values = {setting: variables[name] for setting, name in names.items()}
    place = values.get("connection_string") or values.get("database")
    if not place:
        raise ConfigError(
            f"Set {side}_DB_URI to a connection string or a file, or {side}_DB_HOST, _USER, _PASSWORD and _NAME."
        )
    scheme = re.match(r"(\w+)(\+\w+)?://", place)
    path = start / Path(place[scheme.end() :].removeprefix("/") if scheme else place).expanduser()
    if (
        scheme and scheme[1].lower() in FILE_TYPES and not path.exists()
    ):  # SQLAlchemy's form has a fourth slash for a full path, which people leave out.
        path = start / place[scheme.end() :]
    type_ = variables.get(f"{side}_DB_TYPE", "").lower() or (scheme and scheme[1].lower())
    type_ = type_ or (_BY_PORT.get(values.get("port", ""), "postgres") if "host" in values else _of_a_file(path, side))
    if type_ in FILE_TYPES:
        written = values = {"database": str(path.resolve())}
    else:
        written = {setting: f"${{{name}}}" for setting, name in names.items()}
    try:
        return {"type": type_, **written}, Endpoint.model_validate({"type": type_, **values})
    except ValidationError as error:
        raise ConfigError(f"{side}_DB_ variables: {faults(error)}.") from None


def _of_a_file(path: Path, side: str) -> str:
    types = {".sqlite": "sqlite", ".sqlite3": "sqlite", ".duckdb": "duckdb", ".ddb": "duckdb"}
    if type_ := types.get(path.suffix.lower()) or ("parquet" if len(path.name) < 255 and path.is_dir() else None):
        return type_
    raise ConfigError(f"The kind of database cannot be told from {side}_DB_URI or {side}_DB_NAME. Set {side}_DB_TYPE.")
