"""The storage that a load reads and writes."""

from dataclasses import dataclass

from platform_assets.core.project import Project
from platform_assets.core.state import StateStore
from platform_assets.ingestion.inbox import archiving
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.warehouse.session import Warehouse


@dataclass(frozen=True)
class Stores:
    lake: LakeFiles
    project: Project
    warehouse: Warehouse
    state: StateStore
    folders: archiving.Folders
