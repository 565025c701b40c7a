"""The write modes, one file each, and the choice of a source's mode.

To add one, implement `protocol.WriteMode` in a new file here, and list it in `_BY_NAME` and `mode_of`. Its stored name
goes in `replay.row_rules`, and the option that selects it in `sources.write_options`.
"""

from platform_assets.ingestion.load.modes.append import Append
from platform_assets.ingestion.load.modes.changes import ApplyChanges
from platform_assets.ingestion.load.modes.feed import BronzeOnly
from platform_assets.ingestion.load.modes.full_replacement import FullReplacement
from platform_assets.ingestion.load.modes.merge import Merge
from platform_assets.ingestion.load.modes.protocol import WriteMode
from platform_assets.ingestion.load.modes.pull import ApplyPull
from platform_assets.ingestion.load.modes.replace_by import ReplaceBy
from platform_assets.ingestion.load.replay.row_rules import RowRules
from platform_assets.ingestion.sources.database_source import DatabaseSource
from platform_assets.ingestion.sources.source import Feed, Source, model_fields
from platform_assets.ingestion.sources.source_columns import delete_marker, model_table, order_columns

_BY_NAME = {mode.name: mode for mode in (Merge(), Append(), ReplaceBy(), ApplyChanges(), BronzeOnly())}


def mode_of(source: Source) -> WriteMode:
    if isinstance(source, Feed):
        return BronzeOnly()
    if isinstance(source, DatabaseSource):
        return ApplyPull()
    if source.changes:
        return ApplyChanges()
    if source.append:
        return ReplaceBy() if source.replace_by else Append()
    return FullReplacement() if source.full_replacement else Merge()


def mode_for(rules: RowRules) -> WriteMode:
    """Returns the mode that reads loads written under these rules."""
    return _BY_NAME[rules.mode]


def row_rules_of(source: Source) -> RowRules:
    return RowRules(
        mode_of(source).name,
        model_table(source).columns,
        tuple(source.grain),
        order_columns(source),
        tuple(source.replace_by),
        deletes=bool(source.changes or delete_marker(source)),
        lineage=source.lineage_columns,
        aliases=_possible_former_names(source),
        schema=source.schema_name,
    )


def _possible_former_names(source: Source) -> dict[str, list[str]]:
    """Returns the aliases that could have been a field's name, which "Order ID" could not."""
    aliases = {
        field.name: [name for name in field.headers if name.isidentifier() and name.lower() != field.name.lower()]
        for field in model_fields(source)
    }
    return {name: former for name, former in aliases.items() if former}
