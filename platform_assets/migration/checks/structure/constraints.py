"""The check of CHECK constraints."""

from sqlglot import exp

from platform_assets.migration.catalog.clauses import columns_in
from platform_assets.migration.catalog.structure import CheckConstraint
from platform_assets.migration.checks.rule import CheckOutput
from platform_assets.migration.checks.structure import ddl
from platform_assets.migration.checks.structure.meaning.counterexamples import search
from platform_assets.migration.checks.structure.meaning.expressions import canonical_test, columns_of, conjuncts, parse
from platform_assets.migration.checks.structure.sides import Sides, structure_rule
from platform_assets.migration.findings import NotCompared


def _names(check: CheckConstraint, names: dict[str, str]) -> dict[str, str]:
    return names | {"VALUE": names[check.column]} if check.column else names


@structure_rule()
def check_constraints(sides: Sides) -> CheckOutput:
    """The target refuses each row that a CHECK of the source refuses."""
    trees = {
        each: parse(each.expression, sides.target.engine, _names(each, sides.own_names)) for each in sides.target.checks
    }
    enforced = [part for tree in trees.values() if tree for part in conjuncts(tree)]
    enforced += [
        exp.column(each.name, quoted=True).is_(exp.null()).not_() for each in sides.target.columns if not each.nullable
    ]
    unread = tuple(each.expression for each, tree in trees.items() if tree is None)
    in_unread = set(columns_in(unread, list(sides.own_names), sides.target.engine))
    for check in sides.source.checks:
        own = [each.name for each in sides.source.columns]
        used = (check.column,) if check.column else columns_in((check.expression,), own, sides.source.engine)
        unpaired = sides.unpaired(f"the check {check.expression}", used)
        yield from unpaired
        if unpaired or check.expression in unread:
            continue
        names, columns = _names(check, sides.names), [sides.names[name] for name in used]
        tree = parse(check.expression, sides.source.engine, names)
        if tree is None:
            is_alone = not any(set(columns_of(each)) & set(columns) for each in trees.values() if each)
            outcomes: list[str | bool | None] = ["" if is_alone else None]
        else:
            outcomes = [_outcome(sides, part, enforced) for part in conjuncts(tree)]
        example = next((each for each in outcomes if isinstance(each, str)), None)
        if example is not None and not in_unread & set(columns):
            written = ddl.expression(sides, check.expression, names)
            offered = ddl.add_constraint(sides, "check", f"check ({written})") if written else None
            if not offered and tree and _is_json_test(tree) and len(columns) == 1:
                offered = ddl.as_json(sides, columns[0])
            message = f"The target does not enforce the check {check.expression}"
            yield sides.finding(
                "HIGH",
                f"{message}: it would take {example}." if example else f"{message}.",
                "Add it, or the target will take rows that the source refuses.",
                ", ".join(columns) or None,
                offered,
            )
        elif any(each is not True for each in outcomes):
            yield NotCompared(f"the check {check.expression}, which the target words otherwise")


def _outcome(sides: Sides, wanted: exp.Expr, enforced: list[exp.Expr]) -> str | bool | None:
    """True if the target enforces it, and None if that is not known. Text if it does not: a row that shows so, or empty."""
    if canonical_test(wanted) in map(canonical_test, enforced):
        return True
    names, columns = set(columns_of(wanted)), {each.name: each for each in sides.target.columns}
    if _is_json_test(wanted) and all(sides.kind("target", columns[name]) == "json" for name in names):
        return True
    related = [each for each in enforced if names & set(columns_of(each)) and not _is_null_test(each)]
    found = search(wanted, related, columns, sides.target.engine)
    if found.counterexample:
        return found.counterexample
    if found.is_complete:
        return True
    return None if related else ""


def _is_json_test(tree: exp.Expr) -> bool:
    return any(word in tree.sql().lower() for word in ("json_valid(", "isjson(", " is json"))


def _is_null_test(tree: exp.Expr) -> bool:
    return isinstance(tree, exp.Not) and isinstance(tree.this, exp.Is) and isinstance(tree.this.this, exp.Column)
