"""A project's sources, with GMV's feeds among them, and what the load log says about those feeds."""

from pydantic import ValidationError

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.core.project import SETTINGS_FILE, Project
from platform_assets.core.state import has_state, open_state
from platform_assets.core.wording import counted, faults, listed
from platform_assets.defs.folders import folders_of
from platform_assets.gmv.feeds import FEEDS, ID_OF, FeedLoad, FeedLog, event_models
from platform_assets.ingestion import dlq, inbox, load_log, rejections
from platform_assets.ingestion.discovery import discover
from platform_assets.ingestion.feeds import feed_of
from platform_assets.ingestion.sources import Source
from platform_assets.ingestion.write_options import WriteOptions
from platform_assets.starter.example import EXAMPLE
from platform_assets.warehouse.connect import open_warehouse

_FIXED = ("source_model", "table_name", "audit_query", "sequence_field", *WriteOptions.model_fields)


def sources_of(project: Project) -> list[Source]:
    own = discover(project.sources)
    for source in own:
        if source.table_name.lower() in FEEDS:
            raise ConfigError(f"The table_name {source.table_name} belongs to a built-in GMV feed. Choose another.")
        if project.settings.gmv.serve and source.table_name.lower() in ("daily_gmv", "gold_history"):
            raise ConfigError(f"The table_name {source.table_name} is where gold is served. Choose another.")
    return [*_feeds(project), *(own or [EXAMPLE])]


def _feeds(project: Project) -> list[Source]:
    settings, feeds = project.settings.gmv, []
    for name, model in event_models(settings).items():
        place, given = f"{SETTINGS_FILE}: gmv.feeds.{name}", settings.feeds.get(name, {})
        if fixed := [option for option in _FIXED if option in given]:
            raise ConfigError(f"{place}.{fixed[0]}: a feed has no table, and cannot set this. Remove it.")
        options = {
            "validation_error_threshold": settings.validation_error_threshold,
            **given,
            "source_model": model,
            "table_name": name,
            "grain": [ID_OF[name], "transaction_datetime"],
            "sequence_field": "event_sequence" if "event_sequence" in model.model_fields else None,
        }
        try:
            feeds.append(feed_of(options))
        except ValidationError as error:
            raise ConfigError(f"{place}.{faults(error)}.") from None
        except ValueError as error:
            raise ConfigError(f"{place}.{error}.") from None
    return list(feeds)


def feed_log(project: Project, wait_seconds: float | None = None) -> FeedLog:
    under_way: list[str] = []
    if has_state(project):  # Read before the log: a load that ends in between is then in one or the other.
        from platform_assets.ingestion.outcome import bronze_under_way

        under_way = bronze_under_way(open_state(project))
    with open_warehouse(project, wait_seconds) as warehouse, warehouse.reading() as session:
        log = load_log.entries(session, FEEDS)

    def told(loads: list[load_log.Entry], status: str) -> tuple[FeedLoad, ...]:
        return tuple(
            FeedLoad(
                load.load_id, load.source, load.source_filename, load.bronze_path or "", load.inserted, load.finished_at
            )
            for load in loads
            if load.status == status
        )

    return FeedLog(
        told(log, "loaded"),
        told(log, "undone"),
        told(rejections.standing_rejections(log), "rejected"),
        tuple(under_way),
    )


def has_feeds(project: Project) -> bool:
    """False only if no file of a feed can have loaded. It asks no warehouse, since some bill for each query."""
    return project.variables.is_set("LAKE_PATH") or any((project.data / "bronze" / feed).exists() for feed in FEEDS)


def not_counted(project: Project, sources: list[Source]) -> list[str]:
    """Events that have come but are in no figure. They do not hold gold, so they are told beside it."""
    with open_warehouse(project) as warehouse, warehouse.reading() as session:
        bad = {feed: dlq.count_open(session, feed) for feed in FEEDS}
    said = [
        f"The DLQ has {counted(n, 'event')} of {feed}, not counted. See `dlq list`." for feed, n in bad.items() if n
    ]
    try:
        waiting, _ = inbox.assign(folders_of(project).arrivals(), sources)
    except (CouldNotRun, OSError) as error:
        return [*said, f"Files may be waiting: the inbox cannot be read. {error}"]
    if files := [arrival.name for feed in FEEDS for arrival in waiting.get(feed, [])]:
        said.append(f"Still in the inbox, and not counted: {listed(files)}. Run `ingest`.")
    return said
