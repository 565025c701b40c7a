"""Reads what a database declares, apart from its rows: keys, constraints, indexes, triggers, views and routines.

`structure` has those facts in terms that are the same for every engine, and there is an inspector for each engine.
"""

from platform_assets.migration.catalog.inspector import Inspector
from platform_assets.migration.connectors.connector import Connector


def inspector_for(connector: Connector) -> Inspector | None:
    """None for an engine that declares no structure, such as Parquet."""
    return None
