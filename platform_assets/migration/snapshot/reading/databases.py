"""Both databases, open at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.connector import Connector


@dataclass(frozen=True)
class OpenDatabases:
    config: Config
    source: Connector
    target: Connector


@contextmanager
def open_databases(config: Config) -> Iterator[OpenDatabases]:
    with (
        connector_for(config.source.type).opened(config.source, "source") as source,
        connector_for(config.target.type).opened(config.target, "target") as target,
    ):
        yield OpenDatabases(config, source, target)
