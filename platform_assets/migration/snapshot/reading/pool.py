"""Keeps connections open from one table to the next. For a small table, connecting costs more than reading it."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Protocol, runtime_checkable

from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.snapshot.reading.databases import OpenDatabases


@runtime_checkable
class Reusable(Protocol):
    """A connector that can take a new snapshot on its connection."""

    def begin_snapshot(self) -> None: ...

    def end_snapshot(self) -> None: ...


class DatabasePool:
    """An idle connection is in no transaction, so it holds no lock and no old version of a row."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._idle: dict[str, list[tuple[Connector, ExitStack]]] = {"source": [], "target": []}
        self._lock = threading.Lock()
        self._is_closed = False

    @contextmanager
    def lent(self) -> Iterator[OpenDatabases]:
        """Both databases, each in a new snapshot."""
        with self._lent("source") as source, self._lent("target") as target:
            yield OpenDatabases(self.config, source, target)

    def close(self) -> None:
        """A connection that is still lent is closed when it comes back."""
        with self._lock:
            self._is_closed = True
            for idle in self._idle.values():
                while idle:
                    idle.pop()[1].close()

    @contextmanager
    def _lent(self, side: str) -> Iterator[Connector]:
        connector, closer = self._reused(side) or self._opened(side)
        with closer:
            yield connector
            if not isinstance(connector, Reusable):
                return
            try:
                connector.end_snapshot()
            except Exception:  # All was read, and the connection is not used again.
                return
            with self._lock:
                if not self._is_closed:
                    self._idle[side].append((connector, closer.pop_all()))

    def _opened(self, side: str) -> tuple[Connector, ExitStack]:
        endpoint, closer = getattr(self.config, side), ExitStack()
        return closer.enter_context(connector_for(endpoint.type).opened(endpoint, side)), closer

    def _reused(self, side: str) -> tuple[Connector, ExitStack] | None:
        with self._lock:
            if not self._idle[side]:
                return None
            connector, closer = self._idle[side].pop()
        assert isinstance(connector, Reusable)
        try:
            connector.begin_snapshot()
        except Exception:  # The server may have closed it while it was idle.
            closer.close()
            return None
        return connector, closer
