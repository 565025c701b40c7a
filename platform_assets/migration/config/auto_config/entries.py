"""Proposes the settings of one pair of tables: the key, the renamed columns and the transformations."""

from platform_assets.migration.catalog.structure import TableName
from platform_assets.migration.config.auto_config.matching import Databases
from platform_assets.migration.config.auto_config.rendering import Entry
from platform_assets.migration.config.tables import TableConfig
from platform_assets.migration.config.transformations import AutoDetection
from platform_assets.migration.connectors.metadata import TableMetadata, folded
from platform_assets.migration.snapshot.pairing import pair_up
from platform_assets.migration.snapshot.transformations.detection import propose


def entry_for(databases: Databases, old: TableName | None, new: TableName | None, comment: str) -> Entry:
    """`old` is the table's name in the source, and `new` its name in the target."""
    if not old:
        advice = "No table of the source pairs with this one. Set source_table, or remove it."
        return Entry({"name": new and new.name, "target_only": True}, [advice])
    source = databases.table("source", old)
    if not new:
        advice = "No table of the target pairs with this one. If it was renamed, set name and source_table."
        entry = Entry({"name": old.name}, [advice])
        if source.unique_keys:
            entry.settings["pk"] = list(source.unique_keys[0])
        return entry
    target = databases.table("target", new)
    entry = Entry({"name": new.name}, [comment] if comment else [])
    if old.name != new.name:
        entry.settings["source_table"] = old.name
    key_renames = _add_key(entry, source, target)
    _add_columns(entry, databases, source, target, key_renames)
    return entry


def _add_key(entry: Entry, source: TableMetadata, target: TableMetadata) -> dict[str, str]:
    """Sets `pk`, and returns the renames that it relies on."""
    pairing = pair_up(TableConfig(name=target.name), source, target)
    new_names = {pair.source.name: pair.name for pair in pairing.pairs}
    source_keys, target_keys = source.unique_keys or (), target.unique_keys or ()
    declared = [list(key) for key in target_keys if set(key) <= set(new_names.values())]
    declared += [[new_names[name] for name in key] for key in source_keys if set(key) <= set(new_names)]
    if declared:
        entry.settings["pk"] = declared[0]
        return {}
    if source_keys and target_keys:
        old = next((each.name for each in pairing.missing if [each.name] == list(source_keys[0])), None)
        new = next((each.name for each in pairing.unexpected if [each.name] == list(target_keys[0])), None)
        if old is not None and new is not None:
            entry.settings["pk"] = [new]
            entry.comments.append(f"A guess: {old} became {new}, since each is its table's primary key.")
            return {old: new}
    named_like_a_key = [name for name in new_names.values() if folded(name) in ("id", f"{folded(target.name)}id")]
    if named_like_a_key:
        entry.settings["pk"] = named_like_a_key[:1]
        entry.comments.append(f"A guess: no key is declared, and {named_like_a_key[0]} is named like one.")
    else:
        entry.comments.append("No key was found, so whole rows are compared. Set pk to see which cells differ.")
    return {}


def _add_columns(
    entry: Entry, databases: Databases, source: TableMetadata, target: TableMetadata, key_renames: dict[str, str]
) -> None:
    """Sets `column_map`, adds the transformations that a sample suggests, and lists the columns that are left."""
    pairing = pair_up(TableConfig.model_validate(entry.settings | {"column_map": key_renames}), source, target)
    renames = key_renames | {pair.source.name: pair.name for pair in pairing.pairs if pair.source.name != pair.name}
    covered: set[str] = set()
    for proposal in propose(databases.connectors, source, target, pairing, AutoDetection()):
        transformation = proposal.transformation
        how = f"from a sample of rows, with confidence {proposal.confidence:.2f}. The run checks every row."
        covered.update(transformation.target_columns)
        if transformation.type != "computed":
            covered.update(transformation.source_columns)
        if transformation.type == "rename":
            old, new = transformation.source_columns[0], transformation.target_columns[0]
            renames[old] = new
            entry.comments.append(f"{old} is paired with {new} {how}")
        else:
            settings = transformation.model_dump(mode="json", exclude_defaults=True)
            entry.transformations.append(Entry(settings, [f"Proposed {how}"]))
    for side, columns in (("source", pairing.missing), ("target", pairing.unexpected)):
        unpaired = [column.name for column in columns if column.name not in covered]
        if unpaired:
            entry.comments.append(
                f"In the {side} alone: {', '.join(unpaired)}. Add them to column_map or skip_columns."
            )
    if renames:
        entry.settings["column_map"] = renames
