"""The `source` and `target` of a config: where a database is, and how to sign in to it."""

import re
from typing import Any, Self
from urllib.parse import unquote_plus

from pydantic import AliasChoices, Field, SecretStr, field_validator, model_validator

from platform_assets.core.config.settings import Section
from platform_assets.core.redaction import PASSWORDS, passwords_in, redacted

FILE_TYPES = ("sqlite", "duckdb", "parquet")

_HOST = r"(\[[^]@]*]|[^][:@/?,]*)(:\d*)?"
_URL = re.compile(rf"[\w+]+://(([^@/%]|%[\da-f]{{2}})*@)?{_HOST}(,{_HOST})*(/[^@?]*)?(\?[^=@]*(=.*)?)?", re.I | re.S)
_MEANT_AS_A_URL = re.compile(r"[^=]*:(//|.*@)", re.S)
_PLACE = re.compile(r"://(?:[^@/]*@)?([^?]*)")
_TOKENS = re.compile(r"(?:token|secret|key|pass(?:code|phrase)?|credentials?(?:_\w+)?|jwt)\s*=\s*([^&;]+)", re.I)


class Endpoint(Section):
    type: str
    connection_string: SecretStr | None = None
    host: str | None = None
    port: int | None = Field(default=None, ge=1, le=65535)
    user: str | None = Field(default=None, validation_alias=AliasChoices("user", "username"))
    password: SecretStr | None = None
    database: str | None = None
    schema_name: str | None = Field(default=None, validation_alias="schema")
    ssl: bool | None = None
    windows_auth: bool = Field(default=False, validation_alias=AliasChoices("windows_auth", "trusted_connection"))
    trust_server_certificate: bool = False
    driver: str | None = None  # Has no effect: the driver for SQL Server comes with its library.

    @field_validator("*", mode="before")
    @classmethod
    def _blank_is_unset(cls, given: Any) -> Any:
        return None if given == "" else given

    @field_validator("connection_string")
    @classmethod
    def _is_unambiguous(cls, given: SecretStr | None) -> SecretStr | None:
        """A driver would take part of the password for the host or the port, and then look it up or quote it."""
        text = given.get_secret_value() if given else ""
        if _MEANT_AS_A_URL.match(text) and not _URL.fullmatch(text):
            raise ValueError(
                "give a URL like scheme://user:password@host:port/database, "
                "and in its user and password write @ as %40, / as %2F and % as %25"
            )
        return given

    @field_validator("host", "database")
    @classmethod
    def _holds_no_password(cls, given: str | None) -> str | None:
        if given and re.search(r"://.*:.*@|^[^/]*:.*@", given):
            raise ValueError("this is shown in reports, so give a URL with a password as connection_string")
        return given

    @model_validator(mode="after")
    def _names_a_database(self) -> Self:
        if self.type.lower() == "sqlalchemy":
            if "://" not in (self.url or ""):
                raise ValueError("set connection_string to a URL like dialect+driver://user:password@host/database")
            if self.ssl is not None or self.windows_auth or self.trust_server_certificate:
                raise ValueError("each driver has its own options for TLS and signing in, so give them in the URL")
        if not self.database and self.type in FILE_TYPES:
            raise ValueError("set database")
        if not self.database and not self.connection_string:
            raise ValueError("set database, or connection_string")
        return self

    @property
    def secret(self) -> str | None:
        return self.password.get_secret_value() if self.password else None

    @property
    def url(self) -> str | None:
        return self.connection_string.get_secret_value() if self.connection_string else None

    @property
    def engine(self) -> str:
        """The `type`, or for a SQLAlchemy URL the name of its dialect."""
        if self.type.lower() != "sqlalchemy":
            return self.type
        return re.split("[+:]", self.url or "")[0].lower()

    @property
    def label(self) -> str:
        """Which database this is, with nothing secret."""
        given = self.url or ""
        keywords = re.findall(
            r"\b(?:host|server|port|dbname|database)\s*=\s*([^;&\s]+)", PASSWORDS.sub("", given), re.I
        )
        in_url = _PLACE.search(given)
        place = in_url[1].rpartition("@")[2] if in_url else "/".join(keywords)
        host = f"{self.host}:{self.port}" if self.host and self.port else self.host
        database = self.database if self.database and not place.endswith(f"/{self.database}") else ""
        return f"{self.engine} {'/'.join(filter(None, [host, self.scrubbed(place).rstrip('/'), database]))}"

    def scrubbed(self, text: str) -> str:
        """A driver's message, without the password or any token."""
        # A URL's query may hold a whole ODBC string, encoded.
        forms = (self.url or "", unquote_plus((self.url or "").partition("?")[2]))
        secrets = [secret for form in forms for secret in (*passwords_in(form), *_TOKENS.findall(form))]
        return redacted(text, [self.secret, *secrets])
