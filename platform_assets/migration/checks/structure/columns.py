"""Checks of what each column declares: NOT NULL, its default, its type's capacity and its collation."""

from platform_assets.core.wording import listed
from platform_assets.migration.catalog.structure import ColumnDefinition
from platform_assets.migration.checks.rule import CheckOutput
from platform_assets.migration.checks.structure import ddl
from platform_assets.migration.checks.structure.meaning.capacity import capacity_of, shortfall
from platform_assets.migration.checks.structure.meaning.default_values import is_zero_date
from platform_assets.migration.checks.structure.meaning.expressions import canonical, conjuncts, parse
from platform_assets.migration.checks.structure.sides import EMBEDDED, Sides, structure_rule
from platform_assets.migration.connectors.metadata import TEXTS
from platform_assets.migration.findings import NotCompared


@structure_rule()
def not_null(sides: Sides) -> CheckOutput:
    """Each column that refuses NULL in the source does so in the target."""
    trees = (parse(each.expression, sides.target.engine, sides.own_names) for each in sides.target.checks)
    checked = {canonical(part) for tree in trees if tree for part in conjuncts(tree)}
    for old in sides.source.columns:
        new = sides.partner(old.name)
        if old.nullable:
            continue
        if new is None:
            yield from sides.unpaired(f"NOT NULL on {old.name}", [old.name])
        elif new.nullable and not new.is_computed:
            as_a_check = parse(f"{ddl.quote('', new.name)} is not null", "", sides.own_names)
            if as_a_check and canonical(as_a_check) in checked:
                continue
            if is_zero_date(ddl.defaults_of(sides, old, new)[0]) and not sides.are_alike:
                yield f"Not applicable: {new.name} defaults to a zero date, for which the target has NULL."
                continue
            message = f"{new.name} is NOT NULL in the source, and takes NULL in the target."
            yield sides.finding(
                "HIGH", message, "Set it NOT NULL.", new.name, ddl.alter_column(sides, old, new, "set not null")
            )


@structure_rule()
def defaults(sides: Sides) -> CheckOutput:
    """A row that leaves a column out gets the value that it would get in the source."""
    for old in sides.source.columns:
        new = sides.partner(old.name)
        if old.generator or (old.default is None and not old.is_computed):
            continue
        if new is None:
            yield from sides.unpaired(f"the default of {old.name}", [old.name])
            continue
        had, has = ddl.defaults_of(sides, old, new)
        if old.is_computed and not new.is_computed:
            message = f"{new.name} is generated from {old.default} in the source, and is a plain column in the target."
            yield sides.finding("HIGH", message, "Add it again as a generated column.", new.name)
        elif had == has or had.kind == "none":
            continue
        elif is_zero_date(had) and not sides.are_alike:
            yield f"Not applicable: {new.name} defaults to a zero date, which the target cannot hold."
        elif "expression" in (had.kind, has.kind) and has.kind != "none" and not sides.are_alike:
            yield NotCompared(f"the default of {new.name}, {old.default} against {new.default}")
        else:
            value = None if new.is_computed else ddl.default(sides, old, new)
            now = "has none" if has.kind == "none" else f"has {new.default}"
            what = "expression" if old.is_computed else "default"
            message = f"{new.name} has the {what} {old.default} in the source, and {now} in the target."
            statement = ddl.alter_column(sides, old, new, f"set default {value}") if value else None
            yield sides.finding("HIGH", message, f"Give it the source's {what}.", new.name, statement)


@structure_rule()
def column_capacity(sides: Sides) -> CheckOutput:
    """Each column's type in the target admits every value that the source's does."""
    source, target = sides.source.engine, sides.target.engine
    if target == "sqlite":
        yield "Not applicable: SQLite's types set no limits."
        return
    for old, new in sides.pairs():
        lost = shortfall(old, source, new, target)
        kinds = {capacity_of(old, source).kind, capacity_of(new, target).kind}
        if lost:
            type_ = ddl.wider_type(sides, old, new)
            can_widen = type_ and (target == "mysql" or not lost.startswith("characters"))
            message = f"{new.name} is {old.type} in the source and {new.type} in the target, which cannot hold {lost}."
            statement = ddl.alter_column(sides, old, new, f"type {type_}") if can_widen else None
            yield sides.finding(
                "MEDIUM", message, "Widen it, or a value that fits today will be refused or cut.", new.name, statement
            )
        elif new.labels and not old.labels:
            yield NotCompared(f"the values that {new.name} may take, which only the target lists")
        elif "unknown" in kinds and _is_retyped(sides, old, new):
            yield NotCompared(f"the capacity of {new.name}, {old.type} against {new.type}")


def _is_retyped(sides: Sides, old: ColumnDefinition, new: ColumnDefinition) -> bool:
    """Text holds a UUID, and whether it does is seen in the rows."""
    is_uuid = "uuid" in (sides.kind("source", old), sides.kind("target", new))
    return bool(old.type) and not is_uuid and old.type.rpartition(".")[2] != new.type.rpartition(".")[2]


@structure_rule()
def collations(sides: Sides) -> CheckOutput:
    """Two texts are equal in the target if, and only if, they are in the source."""
    changes: dict[str, list[str]] = {}
    is_embedded = bool({sides.source.engine, sides.target.engine} & set(EMBEDDED))
    for old, new in sides.pairs():
        kinds = {sides.kind("source", old), sides.kind("target", new)}
        if not old.collation or not new.collation or old.labels or new.labels or not kinds <= TEXTS:
            continue
        aspects = {
            "letter case": (old.collation.ignores_case, new.collation.ignores_case),
            "accents": (old.collation.ignores_accents, new.collation.ignores_accents),
        }
        if not (is_embedded and "char" in kinds):  # Those engines have no padded type.
            aspects["trailing spaces"] = (old.collation.ignores_padding, new.collation.ignores_padding)
        if any(None in each for each in aspects.values()):
            if old.collation != new.collation:
                yield NotCompared(f"the collation of {new.name}, {old.collation.name} against {new.collation.name}")
            continue
        for side, wanted in (("source", (True, False)), ("target", (False, True))):
            ignored = [aspect for aspect, found in aspects.items() if found == wanted]
            if ignored:
                change = (
                    f"only the {side} ignores {', '.join(ignored)} ({old.collation.name} against {new.collation.name})"
                )
                changes.setdefault(change, []).append(new.name)
    if changes:
        described = "; ".join(f"in {listed(names, len(names))}, {change}" for change, names in changes.items())
        advice = "Lookups, joins and unique keys on them will differ. Use a collation or a type that compares alike."
        yield sides.finding("MEDIUM", f"Equality changes: {described}.", advice)
