"""A project's sources, with GMV's feeds among them."""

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


def sources_of(project: Project) -> list[Source]:
    own = discover(project.sources)
    for source in own:
        if source.table_name.lower() in FEEDS:
            raise ConfigError(f"The table_name {source.table_name} belongs to a built-in GMV feed. Choose another.")
        if project.settings.gmv.serve_silver and source.table_name.lower() == GMV.silver_table:
            raise ConfigError(f"The table_name {source.table_name} is where silver is served. Choose another.")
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
            raise ConfigError(f"{place}.{describe_errors(error)}.") from None
        except ValueError as error:
            raise ConfigError(f"{place}.{error}.") from None
    return list(feeds)
