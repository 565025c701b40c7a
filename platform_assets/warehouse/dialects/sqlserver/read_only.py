"""Distinguishes a query from T-SQL that may write.

SQL Server has no read-only transaction, and needs no semicolon between statements, so every word is checked.
A function cannot write there, which leaves only statements to find.
"""

import re
from collections.abc import Iterator

from platform_assets.warehouse.session import NotAQuery

# A number ends where the server ends it: `select 1delete from t` is two statements.
_TOKEN = re.compile(
    r"""--[^\r\n]*|/\*|'(?:[^']|'')*'|"(?:[^"]|"")*"|\[(?:[^]]|]])*]"""
    r"|0x[0-9a-f]*|[0-9]+\.?[0-9]*(?:e[+-]?[0-9]*)?|[@#]*\w+|\S",
    re.I,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_NOT_IN_A_QUERY = re.compile(
    r"add|alter|backup|begin|bulk|checkpoint|commit|conversation|create|dbcc|declare|delete|deny|drop|exec|execute"
    r"|grant|insert|into|kill|merge|opendatasource|openquery|openrowset|receive|reconfigure|restore|revert|revoke"
    r"|rollback|save|set|setuser|shutdown|trigger|truncate|update|updatetext|use|waitfor|writetext"
)


def _tokens(sql: str) -> Iterator[str]:
    at = 0
    while token := _TOKEN.search(sql, at):
        at = token.end()
        if token[0] == "/*":
            depth = 1  # Comments nest.
            for edge in _COMMENT_EDGE.finditer(sql, at):
                at = edge.end()
                depth += 1 if edge[0] == "/*" else -1
                if not depth:
                    break
        elif not token[0].startswith("--"):
            yield token[0].lower()


def require_query(sql: str) -> None:
    tokens = list(_tokens(sql))
    first = next((token for token in tokens if token not in ("(", ";")), None)
    if first not in ("select", "with") or ";" in tokens[tokens.index(first) : -1]:
        raise NotAQuery
    word = next(filter(_NOT_IN_A_QUERY.fullmatch, tokens), None)
    if word:
        raise NotAQuery(f"If {word} is a name, write [{word}].")
    if ("next", "value", "for") in zip(tokens, tokens[1:], tokens[2:], strict=False):  # It advances a sequence.
        raise NotAQuery
