"""Turns a database source's `url` into the endpoint that a connector takes."""

import re

from pydantic import ValidationError

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.redaction import passwords_in, register_secret
from platform_assets.core.wording import describe_errors
from platform_assets.migration.config.endpoint import FILE_TYPES, Endpoint
from platform_assets.migration.connectors import has_connector


def endpoint_of(project: Project, url: str) -> Endpoint:
    def value(reference: re.Match[str]) -> str:
        if not project.variables.is_set(reference[1]):
            raise ConfigError(f"Its url uses {reference[1]}, which is not set. Set it in the environment or in .env.")
        return project.variables[reference[1]]

    url = re.sub(r"\$\{(\w+)}", value, url)
    for password in passwords_in(url):
        register_secret(password)
    parts = re.fullmatch(r"(\w+)(?:\+\w+)?://(.*)", url, re.S)
    if not parts:
        raise ConfigError("Its url is not like postgresql://user:password@host/database or sqlite:///shop.db.")
    engine, given = parts[1].lower(), {"connection_string": url}
    if engine in FILE_TYPES:
        given = {"database": str(project.root / parts[2].removeprefix("/"))}
    elif engine in ("mysql", "mariadb") and url.endswith("?ssl=true"):
        given = {"connection_string": url.removesuffix("?ssl=true"), "ssl": "true"}
    try:
        return Endpoint.model_validate({"type": engine if has_connector(engine) else "sqlalchemy", **given})
    except ValidationError as error:
        raise ConfigError(f"Its url cannot be used: {describe_errors(error)}.") from None
