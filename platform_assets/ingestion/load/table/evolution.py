"""Schema evolution: alters a table to match its model. A change that could lose a value is refused."""

from dataclasses import dataclass, replace
from functools import partial

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import listed
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.replay.row_rules import MERGE, RowRules, schema_of
from platform_assets.ingestion.load.table.location import schema_conflict
from platform_assets.ingestion.sources.hidden_columns import LINEAGE_NAMES
from platform_assets.warehouse.schema import Column, Table
from platform_assets.warehouse.session import Session

_INTEGER_DIGITS = 19


@dataclass(frozen=True)
class Change:
    before: Column | None
    after: Column

    @property
    def is_lineage(self) -> bool:
        return self.after.name in LINEAGE_NAMES

    def message(self, session: Session, dry_run: bool) -> str:
        what = "added" if self.before is None else "widened"
        return f"Column {self.after.name} {'would be' if dry_run else 'was'} {what}, as {session.type_of(self.after)}."


def changes(session: Session, table: Table, rules: RowRules, latest: Load | None) -> list[Change] | None:
    """Returns the changes that the table needs, or None if it must be created. `latest` is its latest active load."""
    columns = session.columns(table.name, table.schema)
    if latest:
        _check_rules(table, rules, latest, has_table=bool(columns))
    if not columns:
        return None
    try:
        needed = _changes(session, table, {column.name.lower(): column for column in columns})
    except ConfigError:
        # Once all of its loads are undone it has nothing to lose. A table that someone else made is never dropped.
        undone = [] if latest else load_log.loads(session, source=table.name, status="undone")
        is_ours = any(schema_of(load) == table.schema for load in undone)
        if is_ours and not session.count(session.name_of(table)):
            _refuse_dependents(session, table, None, "it must be created again for the new model")
            return None
        raise
    for change in needed:
        if change.before and session.type_of(change.before) != session.type_of(change.after):
            name, new_type = change.before.name, session.type_of(change.after)
            _refuse_dependents(session, table, name, f"column {name} must become {new_type}")
    return needed


def _refuse_dependents(session: Session, table: Table, column: str | None, need: str) -> None:
    """The warehouse would refuse too, but only in a load, and not in its dry run."""
    dependents = listed(session.dependents(table, column))
    if dependents:
        raise ConfigError(
            f"Table {table.name} was left as it is, because {need}, and it is used by {dependents}. "
            f"Drop {dependents} with the database's own client, load the file, and create what you dropped again. "
            "Or restore the field's type."
        )


def alias_advice(new: str, old: str) -> str:
    return f'give the field its old name as an alias: Field(validation_alias=AliasChoices("{new}", "{old}"))'


def _refusal(table: Table, what: str, advice: str) -> ConfigError:
    return ConfigError(
        f"Table {table.name} was left as it is, because {what}. {advice}, or give the source a new table_name "
        "and load its files again from the archive."
    )


def _check_rules(table: Table, rules: RowRules, latest: Load, has_table: bool) -> None:
    conflict = schema_conflict(table.schema, latest)
    if conflict:
        raise ConfigError(conflict)
    if not rules.can_read(latest):
        what = f"its rows were written as {rules.as_of(latest).describe()} and the source is now {rules.describe()}"
        raise _refusal(table, what, "Restore its options, undo all of its loads")
    # A merge into a new table reads no earlier load.
    if not rules.has_grain_of(latest) and (has_table or rules.mode != MERGE):
        what = f"its rows were merged by {latest.grain} and the grain is now {', '.join(table.key)}"
        raise _refusal(table, what, "Restore the grain")


def _changes(session: Session, table: Table, existing: dict[str, Column]) -> list[Change]:
    refuse = partial(_refusal, table)
    wanted = {column.name.lower(): column for column in session.fitted(table).columns}
    lineage = [name for name in LINEAGE_NAMES if name in existing and name not in wanted]
    if lineage:
        raise refuse(
            "it has lineage columns, which would go stale",
            f"Set lineage_columns=True, drop {', '.join(lineage)} with the database's own client",
        )
    for name in existing.keys() - wanted.keys():
        qualified = f"{table.schema}.{table.name}" if table.schema else table.name
        raise refuse(
            f"the model no longer has the field {name}, whose values would be lost",
            f"Restore the field (`= None` makes it optional), change the table with the database's own client "
            f"(alter table {qualified} rename column {name} to NEW, or drop column {name}). "
            f"After a rename, {alias_advice('NEW', name)}",
        )
    needed = []
    for name, column in wanted.items():
        old = existing.get(name)
        if old is None:
            # The rows already there have no value for it.
            needed.append(Change(None, replace(column, nullable=True)))
        elif not holds_all(column, old):
            was, now = session.type_of(old), session.type_of(column)
            raise refuse(f"column {name} is {was}, and not every such value fits {now}", "Restore the field's type")
        else:
            new = _no_shorter(column, old)
            becomes_nullable = new.nullable and not old.nullable
            if session.type_of(new) != session.type_of(old) or becomes_nullable:
                needed.append(Change(old, replace(new, nullable=new.nullable or old.nullable)))
    if not session.has_key(table):
        if not table.key:
            raise refuse("it has a unique key, which appended rows may repeat, or no transactions", "Change that")
        raise refuse(f"it has no unique key on {', '.join(table.key)}, or no transactions", "Give it both")
    return needed


def _no_shorter(new: Column, old: Column) -> Column:
    """A lower max_length applies to new rows only. The column keeps its length, for those already there."""
    shorter = old.kind == "text" and new.length and (old.length is None or old.length > new.length)
    return replace(new, length=old.length) if shorter else new


def holds_all(new: Column, old: Column) -> bool:
    """Whether the new column can take every value of the old one unchanged."""
    match old.kind, new.kind:
        case "decimal", "decimal":
            return new.scale >= old.scale and new.precision - new.scale >= old.precision - old.scale
        case "integer", "decimal":
            return new.precision - new.scale >= _INTEGER_DIGITS
        case ("integer", "text") | ("date", "timestamp") | ("timestamp", "instant") | ("instant", "timestamp"):
            return new.length is None or new.length > _INTEGER_DIGITS
    return old.kind == new.kind
