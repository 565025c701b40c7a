"""SQL expressions from a config. What reaches a database is written anew from the parsed tree, so it is one expression."""

import logging
from collections.abc import Mapping

import sqlglot
from sqlglot import exp

from platform_assets.core import limits
from platform_assets.core.errors import ConfigError

logging.getLogger("sqlglot").setLevel(logging.ERROR)

_NOT_A_READ = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Lock, exp.NextValueFor, exp.PropertyEQ, exp.Placeholder)


def _parse(text: str, dialect: str, owner: str) -> exp.Expr | None:
    """None unless it is one statement or expression that only reads."""
    if len(text) > limits.EXPRESSION_LENGTH:
        raise ConfigError(f"{owner} is over the limit of {limits.EXPRESSION_LENGTH:,} characters. Split it.")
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
    if len(trees) != 1 or trees[0].find(*_NOT_A_READ):
        return None
    # Not every engine has now(), and every one has current_timestamp.
    return trees[0].transform(
        lambda node: exp.CurrentTimestamp() if isinstance(node, exp.Anonymous) and node.name.lower() == "now" else node
    )


def _written(tree: exp.Expr, dialect: str, owner: str) -> str:
    try:
        return tree.sql(dialect, comments=False)
    except Exception:
        raise ConfigError(f"{owner} cannot be written for {dialect}. Correct it, or simplify it.") from None


def parse_rule(text: str, dialect: str, owner: str) -> "Expression | Query":
    """A business rule: a condition on each row, or a SELECT that must give the same row on both sides."""
    tree = _parse(text, dialect, owner)
    return Query(tree, owner) if isinstance(tree, exp.Select) else Expression(text, dialect, owner)


def require_select(text: str, dialect: str, owner: str) -> str:
    """Returns a whole query as it was written, ready to be a subquery."""
    if not isinstance(_parse(text, dialect, owner), exp.Query):
        raise ConfigError(f"{owner} must be one SELECT that only reads. Correct it.")
    return text.strip().rstrip("; \n") + "\n"  # The last line may be a comment.


class Query:
    """A SELECT over the target's tables, in which letter case does not matter."""

    def __init__(self, tree: exp.Select, owner: str) -> None:
        self._tree, self._owner = tree, owner
        for name in tree.find_all(exp.Identifier):
            name.set("this", name.name.lower())
            name.set("quoted", True)
        for column in tree.find_all(exp.Column):
            column.set("db", None)
        if not self.tables or not all(name for _, name in self.tables):
            raise ConfigError(f"{owner} must select from the migration's tables. Correct it.")

    @property
    def tables(self) -> list[tuple[str, str]]:
        """Each table's schema, which may be empty, and its name."""
        return list(dict.fromkeys((table.db, table.name) for table in _stored_tables(self._tree)))

    @property
    def labels(self) -> list[str]:
        """What to call each of its results."""
        return [each.alias or each.sql().replace('"', "") for each in self._tree.selects]

    def uses(self, column: str) -> bool:
        selects_all = any(not isinstance(star.parent, exp.Count) for star in self._tree.find_all(exp.Star))
        return selects_all or any(name.name == column.lower() for name in self._tree.find_all(exp.Identifier))

    def sql(self, dialect: str, subqueries: Mapping[tuple[str, str], str]) -> str:
        """Each of its `tables` is replaced by a subquery. Two rows are enough to show that there is not just one."""
        tree = self._tree.copy() if self._tree.args.get("limit") else self._tree.limit(2)
        for table in _stored_tables(tree):
            alias = exp.TableAlias(this=exp.to_identifier(table.alias_or_name, quoted=True))
            table.replace(exp.Subquery(this=exp.var(subqueries[table.db, table.name]), alias=alias))
        return _written(tree, dialect, self._owner)


def _stored_tables(tree: exp.Expr) -> list[exp.Table]:
    defined = {each.alias for each in tree.find_all(exp.CTE)}
    return [table for table in tree.find_all(exp.Table) if table.db or table.name not in defined]


class Expression:
    def __init__(self, text: str, dialect: str, owner: str) -> None:
        """`owner` names the rule or transformation that it belongs to, for error messages."""
        tree = _parse(text, dialect, owner)
        if not isinstance(tree, exp.Condition | exp.Subquery | exp.AtTimeZone):
            raise ConfigError(f"{owner} must be one SQL expression that only reads, like `amount >= 0`. Correct it.")
        self._tree, self._owner = exp.paren(tree), owner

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
        return _written(tree, dialect, self._owner)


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
