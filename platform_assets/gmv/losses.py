"""Stops a build when bronze and the load log disagree, since either way sales would leave the figures."""

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.wording import counted
from platform_assets.gmv.feeds import FEEDS, FeedLog
from platform_assets.gmv.lake import Lake, feed_of


def stored_bronze(lake: Lake) -> set[str]:
    return {name for feed in FEEDS for name in lake.files.names(f"bronze/{feed}") if name.endswith(".parquet")}


def _content(path: str) -> tuple[str, str]:
    return feed_of(path), path.rpartition("/")[2]


def refuse(lake: Lake, stored: set[str], log: FeedLog) -> None:
    known = {_content(load.bronze_path) for load in (*log.standing, *log.undone)}
    if lost := sorted(path for path in stored - {*log.under_way} if _content(path) not in known):
        raise CouldNotRun(
            f"Bronze holds {counted(len(lost), 'load')} that the load log does not know, such as "
            f"{lost[0]}. If the warehouse was lost or DATABASE_URL has changed, "
            "restore it. Ingesting the archive again keeps the figures, "
            "but not the means to explain or rebuild earlier versions. To go on without them, move them out of bronze."
        )
    # For a lake in a store, the local copy would hide the loss until it too was gone.
    for path in sorted({*log.bronze_paths} - stored):
        if path not in lake.files.names(path.rpartition("/")[0]):  # It may have come since the listing.
            spare = f" There is a copy in {lake.data}." * (lake.data / path).exists()
            raise CouldNotRun(
                f"The lake could not be read: {lake.files.location}/{path} is missing. Restore it, or ingest its file again from the archive.{spare}"
            )
