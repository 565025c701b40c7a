"""Checks of what belongs to no table: views, routines, and sequences that the application calls itself."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.queries import literal
from platform_assets.migration.catalog import inspector_for
from platform_assets.migration.catalog.inspector import Inspector
from platform_assets.migration.catalog.structure import Listing, SchemaObject
from platform_assets.migration.checks.rule import CheckOutput, database_rule
from platform_assets.migration.checks.structure.ddl import quote
from platform_assets.migration.checks.structure.meaning.bodies import same_body
from platform_assets.migration.checks.structure.sides import FAMILY, severity_between
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.connectors.metadata import folded
from platform_assets.migration.findings import Finding, NotCompared, Severity

if TYPE_CHECKING:
    from platform_assets.migration.snapshot.reading.databases import OpenDatabases


@dataclass(frozen=True)
class Match:
    """An object of the source, and what it became."""

    old: SchemaObject
    new: SchemaObject | None
    place: str | None  # The target's schema in which it belongs.
    source: str
    target: str
    is_same: bool | None  # None if the bodies cannot be compared.

    @property
    def what(self) -> str:
        arguments = f"({self.old.arguments})" if self.old.arguments else ""
        return f"{self.old.kind} {'.'.join(filter(None, self.old.name))}{arguments}"

    def finding(self, severity: Severity, message: str, advice: str, ddl: str | None = None) -> Finding:
        severity = severity_between(severity, self.source, self.target)
        return Finding(severity=severity, column=self.old.name.name, message=message, advice=advice, ddl=ddl)


def _places(config: Config, source: Inspector, target: Inspector) -> dict[str | None, list[str | None]]:
    """By each schema of the source that is in scope, the target's schemas that its tables went to."""
    old_default = (config.source.schema_name if source.connector.has_schemas else None) or source.default_schema()
    new_default = (config.target.schema_name if target.connector.has_schemas else None) or target.default_schema()
    places: dict[str | None, list[str | None]] = {}
    for table in config.tables:
        if not table.target_only:
            old = (table.source_schema if source.connector.has_schemas else None) or old_default
            places.setdefault(old, []).append(
                (table.schema_name if target.connector.has_schemas else None) or new_default
            )
    there = target.schemas()
    for schema in [] if config.source.schema_name else source.schemas():
        places.setdefault(schema, [schema if schema in there else new_default])
    return {schema: list(dict.fromkeys(found)) for schema, found in places.items()}


def _matches(
    databases: "OpenDatabases", subject: str, read: Callable[[Inspector, str | None], Listing]
) -> Iterator[Match | str]:
    config, source, target = databases.config, inspector_for(databases.source), inspector_for(databases.target)
    if not source or not target:
        yield f"Not applicable: {(config.target if source else config.source).type} declares no {subject}."
        return
    for schema, places in _places(config, source, target).items():
        wanted, listings = read(source, schema), [read(target, place) for place in places]
        if wanted.unseen:
            yield NotCompared(f"the source's {subject}: {wanted.unseen}")
        hidden = next((each.unseen for each in listings if each.unseen), None)
        free = [each for listing in listings for each in listing.objects]
        is_alike = source.engine == target.engine

        def is_same(old: SchemaObject, new: SchemaObject, is_alike: bool = is_alike) -> bool | None:
            return same_body(old.body, new.body, (old.name.schema, new.name.schema), config) if is_alike else None

        partners: dict[SchemaObject, SchemaObject] = {}
        for test in (_has_same_signature, _has_same_name, is_same):
            for old in wanted.objects:
                found = None if old in partners else next((each for each in free if test(old, each)), None)
                if found:
                    partners[old] = found
                    free.remove(found)
        for old in wanted.objects:
            new = partners.get(old)
            match = Match(old, new, places[0], source.engine, target.engine, is_same(old, new) if new else None)
            yield NotCompared(f"the {match.what}, in the target: {hidden}") if hidden and not new else match


def _has_same_name(old: SchemaObject, new: SchemaObject) -> bool:
    return folded(old.name.name) == folded(new.name.name)


def _has_same_signature(old: SchemaObject, new: SchemaObject) -> bool:
    return _has_same_name(old, new) and old.arguments == new.arguments


def _compared(match: Match) -> CheckOutput:
    if match.new is None:
        fits = match.source == match.target and match.place == match.old.name.schema
        advice = "Create it, or the queries that use it will fail."
        ddl = match.old.definition if fits else None
        if ddl and match.target == "postgres" and match.old.kind in ("function", "procedure"):
            ddl = f"set check_function_bodies = off;\n{ddl}"  # What it uses may be created after it.
        yield match.finding("MEDIUM", f"The target lacks the {match.what}.", advice, ddl)
    elif match.is_same is None:
        yield NotCompared(f"the body of the {match.what}")
    elif not match.is_same:
        yield match.finding(
            "MEDIUM", f"The {match.what} is defined otherwise in the target.", "Compare the two definitions."
        )


@database_rule(FAMILY)
def views(databases: "OpenDatabases") -> CheckOutput:
    """Each view of the source is in the target."""
    for match in _matches(databases, "views", lambda inspector, schema: inspector.views(schema)):
        if isinstance(match, str):
            yield match
            continue
        yield from _compared(match)
        if match.new and match.old.is_populated and not match.new.is_populated:
            message = f"The {match.what} is not populated in the target, so a query of it fails."
            refresh = f"refresh materialized view {quote(match.target, *match.new.name)}"
            yield match.finding("MEDIUM", message, "Refresh it.", refresh)


@database_rule(FAMILY)
def routines(databases: "OpenDatabases") -> CheckOutput:
    """Each function and procedure of the source is in the target."""
    for match in _matches(databases, "routines", lambda inspector, schema: inspector.routines(schema)):
        if isinstance(match, str):
            yield match
        elif match.source != match.target and (match.target in ("sqlite", "duckdb") or match.old.is_for_triggers):
            yield f"Not applicable: the target's engine cannot have the {match.what}."
        else:
            yield from _compared(match)


@database_rule(FAMILY, name="sequences")
def standalone_sequences(databases: "OpenDatabases") -> CheckOutput:
    """Each sequence that no column draws from is in the target, and has got at least as far."""
    for match in _matches(databases, "sequences", lambda inspector, schema: inspector.sequences(schema)):
        if isinstance(match, str):
            yield match
        elif match.target == "sqlite":
            yield f"Not applicable: SQLite cannot have the {match.what}."
        else:
            yield from _position(match)


def _position(match: Match) -> CheckOutput:
    had, has = match.old.generator, match.new.generator if match.new else None
    assert had
    if match.new is None:
        name = quote(match.target, match.place, match.old.name.name)
        creation = f"create sequence {name} start with {had.next_value} increment by {had.increment}"
        advice = "Create it, starting where the source's has got to."
        yield match.finding(
            "HIGH", f"The target lacks the {match.what}.", advice, None if had.next_value is None else creation
        )
        return
    name = quote(match.target, *match.new.name)
    if had.next_value is None:
        yield NotCompared(f"the position of the {match.what}, which the account may not read in the source")
    elif has is None or has.next_value is None:
        raise CouldNotRun(f"the account may not read the target's {match.what}. Grant it SELECT on {name}")
    elif (had.next_value - has.next_value) * had.increment > 0:
        last, further = had.next_value - had.increment, "greatest" if had.increment > 0 else "least"
        advancing = {
            "postgres": f"select setval({literal(name)}, {further}(last_value, {last})) from {name}",
            "mysql": f"select setval({name}, {last})",  # MariaDB ignores a value that it has passed.
        }
        message = f"The target's {match.what} would hand out {has.next_value}, which the source's is past."
        yield match.finding("HIGH", message, "Advance it.", advancing.get(match.target))
