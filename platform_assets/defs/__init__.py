"""The services as Dagster assets, checks, jobs, sensors and schedules. No other package imports Dagster.

The names below are public. See docs/embedding.md.
"""

from platform_assets.defs.component import PlatformComponent
from platform_assets.defs.resources import RESOURCE_KEYS, InboxResource, LakeResource, WarehouseResource, platform_of

__all__ = ["RESOURCE_KEYS", "InboxResource", "LakeResource", "PlatformComponent", "WarehouseResource", "platform_of"]
