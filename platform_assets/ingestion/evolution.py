"""Keeps a table in step with its model. Changes that keep every value are made; others are refused."""

from dataclasses import dataclass, replace

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion import load_log
from platform_assets.warehouse.schema import Column, Table
from platform_assets.warehouse.session import Session

_INTEGER_DIGITS = 19


@dataclass(frozen=True)
class Change:
    before: Column | None
    after: Column

    def told(self, session: Session, trial: bool) -> str:
        what = "added" if self.before is None else "widened"
        return f"Column {self.after.name} {'would be' if trial else 'was'} {what}, as {session.type_of(self.after)}."


def changes(session: Session, table: Table) -> list[Change] | None:
    """What the table needs to take the model's rows, or None if it is to be made anew."""
    if not (columns := session.columns(table.name)):
        return None
    grain = load_log.standing_grain(session, table.name)
    try:
        return _changes(session, table, {column.name.lower(): column for column in columns}, grain)
    except ConfigError:
        # Once all of its loads are undone it has nothing to lose. A table that someone else made is never dropped.
        ours = grain is None and load_log.loads(session, source=table.name, status="undone")
        if ours and not session.count(session.quote(table.name)):
            return None
        raise


def _changes(session: Session, table: Table, existing: dict[str, Column], earlier_grain: str | None) -> list[Change]:
    def refuse(what: str, way: str) -> ConfigError:
        return ConfigError(
            f"Table {table.name} was left as it is, because {what}. {way}, or give the source a new table_name "
            "and load its files again from the archive."
        )

    if earlier_grain and set(earlier_grain.split(", ")) != set(table.key):
        raise refuse(
            f"its rows were merged by {earlier_grain} and the grain is now {', '.join(table.key)}", "Put the grain back"
        )
    wanted = {column.name.lower(): column for column in session.fitted(table).columns}
    for name in existing.keys() - wanted.keys():
        raise refuse(
            f"the model no longer has the field {name}, whose values would be lost",
            f"Put the field back (`= None` makes it optional), change the table with the database's own client "
            f"(alter table {table.name} rename column {name} to NEW, or drop column {name})",
        )
    needed = []
    for name, column in wanted.items():
        if (old := existing.get(name)) is None:
            # The rows already there have no value for it.
            needed.append(Change(None, replace(column, nullable=True)))
        elif not _holds_all(column, old):
            was, now = session.type_of(old), session.type_of(column)
            raise refuse(f"column {name} is {was}, and not every such value fits {now}", "Put the field's type back")
        elif (
            session.type_of(column := _no_shorter(column, old)) != session.type_of(old)
            or column.nullable > old.nullable
        ):
            needed.append(Change(old, replace(column, nullable=column.nullable or old.nullable)))
    if not session.has_key(table):
        raise refuse(f"it has no unique key on {', '.join(table.key)}, or no transactions", "Give it both")
    return needed


def _no_shorter(new: Column, old: Column) -> Column:
    """A lower max_length binds new rows only. The column keeps its length, for those already there."""
    shorter = old.kind == "text" and new.length and (old.length is None or old.length > new.length)
    return replace(new, length=old.length) if shorter else new


def _holds_all(new: Column, old: Column) -> bool:
    match old.kind, new.kind:
        case "decimal", "decimal":
            return new.scale >= old.scale and new.precision - new.scale >= old.precision - old.scale
        case "integer", "decimal":
            return new.precision - new.scale >= _INTEGER_DIGITS
        case ("integer", "text") | ("date", "timestamp") | ("timestamp", "instant") | ("instant", "timestamp"):
            return new.length is None or new.length > _INTEGER_DIGITS
    return old.kind == new.kind
