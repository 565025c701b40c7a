"""Brings an expression of any engine into one form, under the target's column names."""

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

_MIRRORED: dict[type[exp.Expr], type[exp.Expr]] = {exp.GT: exp.LT, exp.GTE: exp.LTE}
_OPERATORS = (exp.Binary, exp.Not, exp.In, exp.Between, exp.Neg)
_TEXT_TYPES = (*exp.DataType.TEXT_TYPES, exp.DataType.Type.BPCHAR)


def parse(text: str, engine: str, names: Mapping[str, str]) -> exp.Expr | None:
    """None if sqlglot cannot read it. What an engine adds when it stores an expression is taken off."""
    try:
        tree = sqlglot.parse_one(f"({text})", engine)
    except SqlglotError:
        return None
    by_folded = {old.casefold(): new for old, new in names.items()}
    root = exp.Tuple(expressions=[tree])
    for node in reversed(list(tree.walk())):
        if isinstance(node, exp.Column):
            node.replace(
                exp.column(names.get(node.name) or by_folded.get(node.name.casefold(), node.name), quoted=True)
            )
        elif (plain := _plain(node)) is not node:
            node.replace(plain)
    found: exp.Expr = root.expressions[0].pop()
    return found


def _plain(node: exp.Expr) -> exp.Expr:
    inner: exp.Expr = node.this
    if isinstance(node, exp.Paren):
        return inner
    if isinstance(node, exp.National):
        return exp.Literal.string(node.name)
    if isinstance(node, exp.Introducer):
        return node.args["expression"]  # type: ignore[no-any-return]
    if isinstance(node, exp.Neg) and isinstance(inner, exp.Literal) and inner.is_number:
        return exp.Literal(this=f"-{inner.name}", is_string=False)
    if isinstance(node, exp.Cast):
        is_numeric = node.to.is_type(*exp.DataType.NUMERIC_TYPES) and not node.to.is_type("bit")
        if isinstance(inner, exp.Literal) and is_numeric and number(inner.name) is not None:
            return exp.Literal(this=inner.name, is_string=False)
        if isinstance(inner, exp.Literal | exp.Array | exp.Null | exp.Boolean):
            return inner
        widens = node.to.is_type(*_TEXT_TYPES) or (
            node.to.is_type("decimal", "double") and not node.find_ancestor(exp.Div)
        )
        if widens and not node.to.expressions:
            return inner
    if isinstance(node, exp.EQ | exp.NEQ):
        quantified = node.expression
        is_any = isinstance(node, exp.EQ) and isinstance(quantified, exp.Any)
        is_all = isinstance(node, exp.NEQ) and (isinstance(quantified, exp.All) or quantified.name.upper() == "ALL")
        array = quantified.find(exp.Array)
        if array and (is_any or is_all):
            member = exp.In(this=inner, expressions=array.expressions)
            return member if is_any else exp.Not(this=member)
    return node


def number(text: str) -> Decimal | None:
    try:
        found = Decimal(text)
    except InvalidOperation:
        return None
    return found if found.is_finite() else None


def render(tree: exp.Expr, engine: str) -> str | None:
    """None if the engine has no way to say it."""
    tree = tree.copy()
    for node in list(tree.walk()):
        is_operand = isinstance(node.parent, _OPERATORS) and not isinstance(node.parent, exp.Escape)
        if isinstance(node, _OPERATORS) and is_operand:
            wrapped = exp.Paren()
            node.replace(wrapped)
            wrapped.set("this", node)
    try:
        return tree.sql(engine, unsupported_level=ErrorLevel.RAISE)
    except SqlglotError:
        return None


def canonical(tree: exp.Expr) -> str:
    """A text that is equal for two expressions only if they mean the same."""
    if isinstance(tree, exp.Literal) and not tree.is_string and (value := number(tree.name)) is not None:
        digits = f"{value:f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    if isinstance(tree, exp.Boolean):
        return "1" if tree.this else "0"
    if isinstance(tree, exp.Literal | exp.Column):
        return tree.sql()
    if isinstance(tree, exp.And | exp.Or):
        return f"{tree.key}({', '.join(sorted(map(canonical_test, tree.flatten())))})"
    if isinstance(tree, exp.In) and tree.expressions:
        return f"in({canonical(tree.this)}; {', '.join(sorted(set(map(canonical, tree.expressions))))})"
    if isinstance(tree, exp.EQ | exp.NEQ | exp.Add | exp.Mul):
        return f"{tree.key}({', '.join(sorted([canonical(tree.this), canonical(tree.expression)]))})"
    if type(tree) in _MIRRORED:
        return canonical(_MIRRORED[type(tree)](this=tree.expression.copy(), expression=tree.this.copy()))
    if tree.args.get("negate"):
        positive = tree.copy()
        positive.set("negate", None)
        return canonical(exp.Not(this=positive))
    arguments = []
    for name, given in sorted(tree.args.items()):
        # These flags describe the dialect that it was read in.
        if given and name not in ("typed", "safe", "coalesce", "ignore_nulls", "is_nvl", "is_null", "full_match"):
            values = given if isinstance(given, list) else [given]
            arguments += [
                f"{name}={canonical(each) if isinstance(each, exp.Expr) else str(each).lower()}" for each in values
            ]
    return f"{tree.key}({', '.join(arguments)})"


def canonical_test(tree: exp.Expr) -> str:
    """Like `canonical`, where a boolean column may stand alone."""
    if isinstance(tree, exp.Column):
        return canonical(tree.eq(1))
    if isinstance(tree, exp.Not) and isinstance(tree.this, exp.Column):
        return canonical(tree.this.eq(0))
    return canonical(tree)


def conjuncts(tree: exp.Expr) -> list[exp.Expr]:
    if isinstance(tree, exp.And):
        return [*conjuncts(tree.this), *conjuncts(tree.expression)]
    if isinstance(tree, exp.Between) and not tree.args.get("symmetric"):
        return [
            exp.GTE(this=tree.this.copy(), expression=tree.args["low"].copy()),
            exp.LTE(this=tree.this.copy(), expression=tree.args["high"].copy()),
        ]
    return [tree]


def columns_of(tree: exp.Expr) -> list[str]:
    return sorted({each.name for each in tree.find_all(exp.Column)})
