"""Why gold must not be published now. Every way into gold asks here."""

from platform_assets.gmv import silver
from platform_assets.gmv.feeds import FEEDS, FeedLog
from platform_assets.gmv.lake import Lake
from platform_assets.gmv.manifest import Manifest


def never_loaded(log: FeedLog) -> list[str]:
    return [feed for feed in FEEDS if not any(load.feed == feed for load in log.standing)]


def of_feeds(log: FeedLog) -> list[str]:
    return [
        *(f"The feed {feed} has never loaded. Put a file of it in the inbox." for feed in never_loaded(log)),
        *(
            f"{load.file} (load {load.load_id}) stands rejected, so events of {load.feed} are missing. "
            f"Send it again, corrected, under that name, or dismiss it with `loads undo {load.load_id}`."
            for load in log.rejected
        ),
    ]


def of_silver(lake: Lake, manifest: Manifest, log: FeedLog) -> list[str]:
    behind = silver.why_behind(lake, manifest, log)
    return [f"Silver is behind: {behind}. Run build_silver, or `gmv build`."] if behind else []
