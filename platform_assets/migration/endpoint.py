"""The `source` and `target` of a config: where a database is, and how to sign in to it."""

import re
from typing import Any, Self
from urllib.parse import quote, unquote

from pydantic import AliasChoices, Field, SecretStr, field_validator, model_validator

from platform_assets.core.settings import Section

FILE_TYPES = ("sqlite", "duckdb", "parquet")

# In a URL, or as `password=...` in a URL's query or in a string of keywords.
_PASSWORDS = re.compile(
    r"://[^:/@]*:(.*)@|\b(?:password|pwd)\s*=\s*(?:\{((?:[^}]|}})*)}|'((?:[^'\\]|\\.)*)'|([^;&\s]*))", re.I | re.S
)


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

    @model_validator(mode="after")
    def _names_a_database(self) -> Self:
        if not self.database and (self.type in FILE_TYPES or not self.connection_string):
            raise ValueError("set database" + ", or connection_string" * (self.type not in FILE_TYPES))
        return self

    @property
    def secret(self) -> str | None:
        return self.password.get_secret_value() if self.password else None

    @property
    def url(self) -> str | None:
        return self.connection_string.get_secret_value() if self.connection_string else None

    @property
    def label(self) -> str:
        """Which database this is, with nothing secret."""
        given = self.url or ""
        keywords = re.findall(
            r"\b(?:host|server|port|dbname|database)\s*=\s*([^;&\s]+)", _PASSWORDS.sub("", given), re.I
        )
        place = given.partition("://")[2].rpartition("@")[2].partition("?")[0] if "://" in given else "/".join(keywords)
        host = f"{self.host}{f':{self.port}' * bool(self.port)}" if self.host else ""
        database = self.database if self.database and not place.endswith(f"/{self.database}") else ""
        return f"{self.type} {'/'.join(filter(None, [host, self.scrubbed(place).rstrip('/'), database]))}"

    def scrubbed(self, text: str) -> str:
        """A driver's words, without the password."""
        found = [part for match in _PASSWORDS.findall(self.url or "") for part in match]
        secrets = {
            spelt for each in filter(None, [self.secret, *found]) for spelt in (each, unquote(each), quote(each))
        }
        # A driver that misreads a URL quotes pieces of it.
        pieces = {piece for each in secrets for piece in re.split(r"[@/:?#\s]", each) if len(piece) > 2}
        for secret in sorted(secrets | pieces, key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
        return text
