"""Checks of primary keys, unique constraints and other indexes."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlglot import exp

from platform_assets.migration.catalog.structure import Index, TableStructure
from platform_assets.migration.checks.rule import CheckOutput
from platform_assets.migration.checks.structure import ddl
from platform_assets.migration.checks.structure.meaning.bodies import tokens
from platform_assets.migration.checks.structure.meaning.expressions import canonical, canonical_test, conjuncts, parse
from platform_assets.migration.checks.structure.sides import EMBEDDED, Sides, structure_rule
from platform_assets.migration.findings import NotCompared

# Methods that serve the same queries.
_PURPOSES = {"hash": "btree", "gist": "spatial", "spgist": "spatial"}


class Part(NamedTuple):
    text: str
    ignores_case: bool  # By lower(), upper() or the index's own collation.


def _parts(index: Index, table: TableStructure, names: Mapping[str, str]) -> list[Part]:
    found = []
    for part in index.parts:
        tree = (
            exp.column(names.get(part, part), quoted=True) if table.column(part) else parse(part, table.engine, names)
        )
        own, column = dict(index.collations).get(part), table.column(part)
        if isinstance(tree, exp.Lower | exp.Upper):
            found.append(Part(canonical(tree.this), True))
        else:
            is_folded = bool(own and own.ignores_case and column and column.collation != own)
            found.append(Part(canonical(tree) if tree else part, is_folded))
    return found


def _filters(index: Index, table: TableStructure, names: Mapping[str, str]) -> set[str]:
    """Leaving out NULLs of its own columns changes nothing, and is how SQL Server allows many of them."""
    if index.predicate is None:
        return set()
    tree = parse(index.predicate, table.engine, names)
    columns = (exp.column(names.get(name, name), quoted=True) for name in index.columns)
    harmless = {canonical(exp.Not(this=each.is_(exp.null()))) for each in columns}
    return {canonical_test(each) for each in conjuncts(tree)} - harmless if tree else {index.predicate}


def _candidates(sides: Sides, index: Index) -> list[tuple[Index, list[Part]]]:
    """The target's indexes that cover at least the rows that this one does."""
    filters = _filters(index, sides.source, sides.names)
    return [
        (each, _parts(each, sides.target, sides.own_names))
        for each in sides.target.indexes
        if _filters(each, sides.target, sides.own_names) <= filters
    ]


def _caseless(sides: Sides) -> set[Part]:
    folding = (each for each in sides.target.columns if each.collation and each.collation.ignores_case)
    return {Part(canonical(exp.column(each.name, quoted=True)), False) for each in folding}


def _described(sides: Sides, index: Index) -> str:
    parts = ", ".join(sides.names.get(part, part) for part in index.parts)
    return f"({parts}) where {index.predicate}" if index.predicate else f"({parts})"


def _is_reworded(sides: Sides, index: Index, others: list[Index]) -> bool:
    """Whether one of the target's may mean the same in words that cannot be compared."""
    columns = {sides.names[name] for name in index.columns}
    is_plain = index.parts == index.columns and not index.predicate
    computed = {each.name for each in sides.target.columns if each.is_computed}
    return (
        not is_plain
        and not sides.are_alike
        and any(
            set(each.columns) & computed
            or (set(each.columns) == columns and (each.parts != each.columns or bool(each.predicate)))
            for each in others
        )
    )


@structure_rule()
def unique_constraints(sides: Sides) -> CheckOutput:
    """What is unique in the source, by a primary key, a constraint or an index, is unique in the target."""
    for index in sides.source.indexes:
        if not index.is_unique and index.method != "exclusion":
            continue
        kind = "primary key" if index.is_primary else "unique constraint" if index.is_unique else "exclusion constraint"
        what = f"the {kind} on {_described(sides, index)}"
        unpaired = sides.unpaired(what, index.columns)
        yield from unpaired
        if unpaired:
            continue
        keeping = [each for each, parts in _candidates(sides, index) if _is_as_strict(sides, index, each, parts)]
        is_impossible = (index.predicate and sides.target.engine == "duckdb") or not (
            index.is_unique or sides.are_alike
        )
        if keeping:
            if index.prefixes and not any(each.prefixes for each in keeping):
                yield NotCompared(f"the prefix of {what}, since the target's is on whole values")
        elif is_impossible:
            yield NotCompared(f"{what}, which the target's engine cannot have")
        elif _is_reworded(sides, index, [each for each in sides.target.indexes if each.is_unique]):
            yield NotCompared(f"{what}, which the target words otherwise")
        else:
            columns = ", ".join(sides.names[name] for name in index.columns) or None
            advice = "Add it, or the target will take duplicates that the source refuses."
            yield sides.finding("HIGH", f"The target lacks {what}.", advice, columns, _creation(sides, index))


def _is_as_strict(sides: Sides, index: Index, other: Index, parts: list[Part]) -> bool:
    wanted = _parts(index, sides.source, sides.names)
    if index.method == "exclusion":
        old, new = (tokens(each.definition or "", None) for each in (index, other))
        return (
            other.method == "exclusion"
            and parts == wanted
            and [t for t in old if not t.isalnum()] == [t for t in new if not t.isalnum()]
        )
    takes_nulls = any(column.nullable for column in sides.target.columns if column.name in other.columns)
    if index.nulls_are_equal and takes_nulls and not other.nulls_are_equal and sides.target.engine != "tsql":
        return False
    caseless = _caseless(sides)
    # Unique on fewer columns, or without regard to case, is stricter.
    return other.is_unique and all(
        any(
            part.text == each.text and (part.ignores_case or part in caseless or not each.ignores_case)
            for each in wanted
        )
        for part in parts
    )


@structure_rule()
def indexes(sides: Sides) -> CheckOutput:
    """Each index of the source has one in the target that starts with the same columns."""
    for index in sides.source.indexes:
        if index.is_unique or index.method == "exclusion":
            continue
        method = "" if index.method == "btree" else f"{index.method} "
        what = f"the {method}index {index.name} on {_described(sides, index)}"
        unpaired = sides.unpaired(what, index.columns)
        yield from unpaired
        if unpaired or any(_serves(sides, index, each, parts) for each, parts in _candidates(sides, index)):
            continue
        purpose = _PURPOSES.get(index.method, index.method)
        if purpose != "btree" and sides.target.engine in EMBEDDED:
            yield f"Not applicable: the target's engine cannot have {what}."
        elif _is_reworded(sides, index, list(sides.target.indexes)):
            yield NotCompared(f"{what}, which the target words otherwise")
        else:
            columns = ", ".join(sides.names[name] for name in index.columns) or None
            advice = "Create it, or the queries that use it will read the whole table."
            yield sides.finding("MEDIUM", f"The target lacks {what}.", advice, columns, _creation(sides, index))


def _serves(sides: Sides, index: Index, other: Index, parts: list[Part]) -> bool:
    purpose, other_purpose = (_PURPOSES.get(each.method, each.method) for each in (index, other))
    if purpose == "fulltext":
        return other_purpose == "fulltext" and {sides.names[name] for name in index.columns} <= set(other.columns)
    has_no_such_method = not sides.are_alike and purpose not in ("btree", "spatial")
    if purpose != other_purpose and not has_no_such_method and (purpose, other_purpose) != ("brin", "btree"):
        return False
    wanted, caseless = _parts(index, sides.source, sides.names), _caseless(sides)
    return len(parts) >= len(wanted) and all(
        part == each or (part in caseless and part.text == each.text) for each, part in zip(wanted, parts, strict=False)
    )


def _creation(sides: Sides, index: Index) -> str | None:
    engine, table = sides.target.engine, ddl.table(sides)
    start = "create unique index" if index.is_unique else "create index"
    parts, prefixes = [], dict(index.prefixes) if engine == "mysql" else {}
    for part in index.parts:
        if part in sides.names:
            parts.append(ddl.quote(engine, sides.names[part]) + (f"({prefixes[part]})" if part in prefixes else ""))
        else:
            written = None if engine in ("mysql", "tsql") else ddl.expression(sides, part)
            parts.append(f"({written})" if written else "")
    body = f"({', '.join(parts)})"
    if index.is_primary and engine not in EMBEDDED and not any(each.is_primary for each in sides.target.indexes):
        return f"alter table {table} add primary key {body}"
    if index.definition and sides.are_alike and all(old == new for old, new in sides.names.items()):
        if index.method == "exclusion":
            return ddl.add_constraint(sides, "excl", index.definition)
        return f"{start} {ddl.new_name(sides, 'idx', index.definition)} on {table} using {index.definition}"
    if index.method in ("fulltext", "spatial") and engine == "mysql":
        start, body = (
            f"create {index.method} index",
            f"({ddl.columns(sides, [sides.names[name] for name in index.columns])})",
        )
    elif index.method == "fulltext" and engine == "postgres" and index.parts == index.columns:
        vectors = ", ".join(f"to_tsvector('simple', {part})" for part in parts)
        body = f"using gin ({vectors})"
    elif index.method not in ("btree", "hash") or not all(parts) or index.nulls_are_equal:
        return None
    if index.predicate:
        predicate = None if engine in ("mysql", "duckdb") else ddl.expression(sides, index.predicate)
        if not predicate and index.is_unique:
            return None
        body += f" where {predicate}" if predicate else ""
    if engine == "sqlite":
        table = ddl.quote(engine, sides.target.name.name)
    return f"{start} {ddl.new_name(sides, 'idx', start + body)} on {table} {body}"
