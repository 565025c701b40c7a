"""A project's variables, in which a secret is fetched when it is first read."""

import re
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Protocol

from platform_assets.core.config.deployment import Deployment, read_variables
from platform_assets.core.config.settings import SecretsSettings
from platform_assets.core.errors import ConfigError, CouldNotRun, MissingExtra, Unavailable
from platform_assets.core.redaction import register_secret
from platform_assets.core.secrets import aws, azure, gcp

# A failed fetch is cached this long, so that one step waits for an unreachable manager only once.
ERROR_CACHE_SECONDS = 10


class SecretManager(Protocol):
    TITLE: str
    NAME: str

    def fetch(self, name: str, access: Deployment) -> str: ...


_MANAGERS: dict[str, SecretManager] = {"aws": aws, "azure": azure, "gcp": gcp}

# The cache, by manager, name and credentials. It holds the time of the fetch, and the value or the error.
_cache: dict[tuple[str, str, Deployment], tuple[float, str | CouldNotRun]] = {}
_lock = threading.Lock()


class Variables(Mapping[str, str]):
    """Reading a secret's value may call its manager and raise CouldNotRun. Listing names and `in` never do."""

    def __init__(self, given: Mapping[str, str], secrets: SecretsSettings) -> None:
        self._given, self._cache_seconds = given, secrets.cache_seconds
        self._manager_of = {name: kind for name, kind in secrets.managers.items() if given.get(name)}

    def is_set(self, variable: str) -> bool:
        return bool(self._given.get(variable))

    @property
    def plain(self) -> dict[str, str]:
        """The variables that come from no secret manager."""
        return {name: value for name, value in self._given.items() if name not in self._manager_of}

    def __getitem__(self, variable: str) -> str:
        if variable not in self._manager_of:
            return self._given[variable]
        kind, name = self._manager_of[variable], self._given[variable]
        access = read_variables(Deployment, self.plain)
        with _lock:
            fetched_at, found = _cache.get((kind, name, access), (float("-inf"), ""))
            lifetime = self._cache_seconds if isinstance(found, str) else min(self._cache_seconds, ERROR_CACHE_SECONDS)
            if time.monotonic() - fetched_at >= lifetime:
                found = _fetch(_MANAGERS[kind], name, access)
                _cache[kind, name, access] = time.monotonic(), found
        if isinstance(found, str):
            register_secret(found)
            return found
        if isinstance(found, MissingExtra):
            raise MissingExtra(f"{variable}, from {_MANAGERS[kind].TITLE},", kind)
        # Raised out here, so that the library's error is not its context in a traceback.
        raise type(found)(f"{variable} could not be read from {_MANAGERS[kind].TITLE}: {found}")

    def __contains__(self, variable: object) -> bool:
        return variable in self._given

    def __iter__(self) -> Iterator[str]:
        return iter(self._given)

    def __len__(self) -> int:
        return len(self._given)


def _fetch(manager: SecretManager, name: str, access: Deployment) -> str | CouldNotRun:
    # A URL with a password in it, left where its name should be, must not be sent anywhere.
    if not re.fullmatch(manager.NAME, name, re.ASCII):
        return ConfigError(
            "what it holds is not a secret's name. Set it to one, or take it off `secrets` in platform.yaml."
        )
    try:
        return manager.fetch(name, access)
    except CouldNotRun as error:
        return error
    except Exception as error:
        return Unavailable(f"its library raised {type(error).__name__}. Check the address and the credentials.")
