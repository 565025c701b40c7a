"""SQL expressions from a config. What reaches a database is written anew from the parsed tree, so it is one expression."""

import logging
from collections.abc import Mapping

import sqlglot
from sqlglot import exp

from platform_assets.core import limits
from platform_assets.core.errors import ConfigError

logging.getLogger("sqlglot").setLevel(logging.ERROR)

_NOT_A_READ = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock, exp.NextValueFor, exp.PropertyEQ, exp.Placeholder)


class Expression:
    def __init__(self, text: str, dialect: str, owner: str) -> None:
        """`owner` names the rule or transformation that it belongs to, for error messages."""
        if len(text) > limits.EXPRESSION_LENGTH:
            raise ConfigError(f"{owner} is over the limit of {limits.EXPRESSION_LENGTH:,} characters. Split it.")
        self._owner = owner
        try:
            # The parser tries some forms twice at each level of nesting, and every try counts towards the limit.
            parsed = sqlglot.parse(text, dialect, max_nodes=limits.EXPRESSION_NODES)
            trees = [tree for tree in parsed if tree and not isinstance(tree, exp.Semicolon)]
        except Exception as error:  # A function with the wrong arguments shows as nearly any error.
            cause = (getattr(error, "errors", None) or [{}])[0].get("description", "it cannot be parsed")
            if "AST nodes" in cause:  # sqlglot has no error type of its own for this limit.
                most = f"{limits.EXPRESSION_NODES:,} steps"
                raise ConfigError(f"{owner} takes over the limit of {most} to parse. Split it, or nest less.") from None
            raise ConfigError(f"{owner} is not one SQL expression ({cause}). Correct it.") from None
        is_value = len(trees) == 1 and isinstance(trees[0], exp.Condition | exp.Subquery | exp.AtTimeZone)
        if not is_value or trees[0].find(*_NOT_A_READ):
            raise ConfigError(f"{owner} must be one SQL expression that only reads, like `amount >= 0`. Correct it.")
        # Not every engine has now(), and every one has current_timestamp.
        self._tree = exp.paren(trees[0]).transform(
            lambda node: (
                exp.CurrentTimestamp() if isinstance(node, exp.Anonymous) and node.name.lower() == "now" else node
            )
        )

    @property
    def reads_other_rows(self) -> bool:
        return bool(self._tree.find(exp.Select, exp.AggFunc, exp.Window))

    def columns(self, table: str) -> list[str]:
        """The columns of `table` that it uses, as they are written in it."""
        return list(dict.fromkeys(column.name for column in _columns_of(self._tree, table)))

    def sql(self, dialect: str, table: str, names: Mapping[str, str], alias: str | None = None) -> str:
        """`names` gives the real name of each of its `columns`."""
        tree = self._tree.copy()
        for column in _columns_of(tree, table):
            # In place, since `replace` goes through all of a column's siblings.
            name, owner = (exp.to_identifier(each, quoted=True) for each in (names[column.name], alias or table))
            for part, value in {"this": name, "table": owner, "db": None, "catalog": None, "join_mark": None}.items():
                column.set(part, value)
        try:
            return tree.sql(dialect, comments=False)
        except Exception:
            raise ConfigError(f"{self._owner} cannot be written for {dialect}. Correct it, or simplify it.") from None


def _columns_of(tree: exp.Expr, table: str) -> list[exp.Column]:
    shadowed: dict[int, bool] = {}

    def is_own(column: exp.Column) -> bool:
        inner = column.find_ancestor(exp.Select)
        if not inner:
            return True
        if id(inner) not in shadowed:
            shadowed[id(inner)] = any(each.alias_or_name.lower() == table.lower() for each in inner.find_all(exp.Table))
        return column.table.lower() == table.lower() and not shadowed[id(inner)]

    return list(filter(is_own, tree.find_all(exp.Column)))
