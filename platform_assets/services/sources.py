"""A project's sources, with GMV's feeds among them."""

import threading

from pydantic import ValidationError

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import SETTINGS_FILE, Project
from platform_assets.core.wording import describe_errors
from platform_assets.ingestion.sources.discovery import discover
from platform_assets.ingestion.sources.feeds import feed_of
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.write_options import WriteOptions
from platform_assets.metrics.gmv.feeds import FEEDS, ID_OF, event_models
from platform_assets.metrics.naming import GMV
from platform_assets.starter.example import EXAMPLE

_FIXED = ("source_model", "table_name", "audit_query", "sequence_field", *WriteOptions.model_fields)


# Sensors tick side by side, and running the files of `sources/` again at each tick would be slow.
_cache_lock = threading.Lock()
_cached: tuple[object, list[Source]] = (None, [])


def sources_of(project: Project) -> list[Source]:
    own = discover(project.sources)
    if not project.settings.gmv.enabled:
        return own or [EXAMPLE]
    for source in own:
        _refuse_name_of_gmv(project, source.table_name)
    return [*_feeds(project), *(own or [EXAMPLE])]


def current_sources(project: Project) -> list[Source]:
    """`sources_of`, which runs again only once a file in `sources/` or a feed's setting has changed."""
    global _cached
    files = [(path, path.read_bytes()) for path in sorted(project.sources.rglob("*.py"))]
    state = (project.root, project.settings.gmv, files)
    with _cache_lock:
        if _cached[0] != state:
            _cached = (state, sources_of(project))
        return _cached[1]


def _refuse_name_of_gmv(project: Project, table: str) -> None:
    settings, name = project.settings.gmv, table.lower()
    if name in FEEDS:
        raise ConfigError(
            f"The table_name {table} belongs to a built-in GMV feed. "
            f"Choose another, or set gmv.enabled to false in {SETTINGS_FILE}."
        )
    if settings.serve_silver and name == GMV.silver_table:
        raise ConfigError(f"The table_name {table} is where silver is served. Choose another.")
    if settings.serve and name in (GMV.gold_table, GMV.history_table):
        raise ConfigError(f"The table_name {table} is where gold is served. Choose another.")


def _feeds(project: Project) -> list[Source]:
    settings, feeds = project.settings.gmv, []
    for name, model in event_models(settings).items():
        place, given = f"{SETTINGS_FILE}: gmv.feeds.{name}", settings.feeds.get(name, {})
        fixed = [option for option in _FIXED if option in given]
        if fixed:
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
            raise ConfigError(f"{place}.{describe_errors(error)}.") from None
        except ValueError as error:
            raise ConfigError(f"{place}.{error}.") from None
    return list(feeds)
