"""An endpoint from the SOURCE_DB_* or TARGET_DB_* variables."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import describe_errors
from platform_assets.migration.config.endpoint import FILE_TYPES, Endpoint
from platform_assets.migration.connectors import has_connector

_SETTINGS = {
    **dict.fromkeys(("URL", "URI"), "connection_string"),
    **{name.upper(): name for name in ("host", "port", "user", "password", "schema", "ssl")},
    "NAME": "database",
}
_BY_PORT = {"3306": "mysql", "1433": "sqlserver", "27017": "mongodb"}


def resolve_path(given: str, start: Path) -> Path:
    """The absolute path of a database that is a file or a folder."""
    try:
        return (start / Path(given).expanduser()).resolve()
    except (RuntimeError, ValueError, OSError):
        raise ConfigError(
            "A database's path has a NUL, a loop of links, or a ~ with no home folder. Write it out in full."
        ) from None


def endpoint_from(side: str, variables: Mapping[str, str], start: Path) -> tuple[dict[str, str], Endpoint]:
    """The endpoint twice: with the variables' names, for a config, and with their values. Paths are relative to `start`."""
    candidates = {f"{side}_DB_{suffix}": setting for suffix, setting in _SETTINGS.items()}
    names = {setting: name for name, setting in candidates.items() if variables.get(name)}
    values = {setting: variables[name] for setting, name in names.items()}
    place = values.get("connection_string") or values.get("database")
    if not place:
        raise ConfigError(
            f"Set {side}_DB_URI to a connection string or a file, or {side}_DB_HOST, _USER, _PASSWORD and _NAME."
        )
    undecodable = [name for name in names.values() if re.search("[\ud800-\udfff]", variables[name])]
    if undecodable:
        raise ConfigError(f"{undecodable[0]} is not UTF-8 text. Set it again in that encoding.")
    scheme = re.match(r"(\w+)(\+\w+)?://", place)
    type_ = variables.get(f"{side}_DB_TYPE", "").lower() or (scheme and _type_of_scheme(scheme[1].lower()))
    if not type_ and "host" in values:
        type_ = _BY_PORT.get(values.get("port", ""), "postgres")
    type_ = type_ or _type_of_file(place, start, side)
    if type_ in FILE_TYPES:
        as_written = values = {
            "database": str(_file(place[scheme.end() :], start) if scheme else resolve_path(place, start))
        }
    else:
        as_written = {setting: f"${{{name}}}" for setting, name in names.items()}
    try:
        return {"type": type_, **as_written}, Endpoint.model_validate({"type": type_, **values})
    except ValidationError as error:
        raise ConfigError(f"{side}_DB_ variables: {describe_errors(error)}.") from None


def _type_of_scheme(scheme: str) -> str:
    return scheme if has_connector(scheme) else "sqlalchemy"


def _file(after_scheme: str, start: Path) -> Path:
    """SQLAlchemy's form has a fourth slash for a full path, which people leave out."""
    path = resolve_path(after_scheme.removeprefix("/"), start)
    return path if os.path.exists(path) else resolve_path(after_scheme, start)  # noqa: PTH110 - A name may be too long.


def _type_of_file(place: str, start: Path, side: str) -> str:
    types = {".sqlite": "sqlite", ".sqlite3": "sqlite", ".duckdb": "duckdb", ".ddb": "duckdb"}
    suffix = Path(place).suffix.lower()
    if suffix in types:
        return types[suffix]
    if os.path.isdir(resolve_path(place, start)):  # noqa: PTH112 - A name may be too long.
        return "parquet"
    raise ConfigError(
        f"The kind of database cannot be inferred from {side}_DB_URI or {side}_DB_NAME. Set {side}_DB_TYPE."
    )
