"""Reads a table's structure on both sides, as part of its snapshot."""

from collections.abc import Collection, Mapping

from platform_assets.migration.catalog import inspector_for
from platform_assets.migration.catalog.structure import TableStructure
from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.snapshot.table_snapshot import Snapshot


def read_structures(
    connectors: Mapping[str, Connector], snapshot: Snapshot, families: Collection[str]
) -> dict[str, TableStructure]:
    """A repair needs the target's structure even if the family `structure` does not run."""
    sides = ("source", "target") if "structure" in families else ("target",)
    inspectors = {side: inspector_for(connectors[side]) for side in sides}
    return {side: inspector.table(getattr(snapshot, side)) for side, inspector in inspectors.items() if inspector}
