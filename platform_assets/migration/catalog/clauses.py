"""Splits a CREATE statement into its clauses, for engines whose catalog has some facts only as that text.

sqlglot's tokenizer knows each dialect's quoting. Its parser would refuse a whole table for one option that it lacks.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import sqlglot
from sqlglot import TokenType


class Term(NamedTuple):
    """A word, a name, a literal, or all of a pair of parentheses."""

    text: str
    value: str  # Without its quotes.
    start: int
    end: int

    @property
    def word(self) -> str:
        return " ".join(self.text.upper().split())

    @property
    def is_group(self) -> bool:
        return self.text.startswith("(")


@dataclass(frozen=True)
class Clause:
    sql: str
    dialect: str
    terms: list[Term]

    @classmethod
    def parse(cls, sql: str, dialect: str) -> Self:
        terms, depth, opened = [], 0, 0
        for token in sqlglot.tokenize(sql, dialect):
            if token.token_type == TokenType.L_PAREN:
                opened = opened if depth else token.start
                depth += 1
            elif token.token_type == TokenType.R_PAREN:
                depth -= 1
                if not depth:
                    terms.append(Term(sql[opened : token.end + 1], sql[opened + 1 : token.end], opened, token.end + 1))
            elif not depth:
                terms.append(Term(sql[token.start : token.end + 1], token.text, token.start, token.end + 1))
        return cls(sql, dialect, terms)

    @property
    def text(self) -> str:
        return self.sql[self.terms[0].start : self.terms[-1].end] if self.terms else ""

    @property
    def words(self) -> list[str]:
        return [each.word for each in self.terms]

    def after(self, *words: str) -> "Clause":
        """What follows these words, which is nothing if they are not there."""
        own = self.words
        ends = (at + len(words) for at in range(len(own)) if tuple(own[at : at + len(words)]) == words)
        return Clause(self.sql, self.dialect, self.terms[next(ends, len(own)) :])

    def before(self, *words: str) -> "Clause":
        """What comes before the first of any of these words."""
        end = next((at for at, word in enumerate(self.words) if word in words), len(self.terms))
        return Clause(self.sql, self.dialect, self.terms[:end])

    def items(self) -> list["Clause"]:
        """What the first pair of parentheses lists."""
        inside = next((each.value for each in self.terms if each.is_group), "")
        items: list[list[Term]] = [[]]
        for term in self.parse(inside, self.dialect).terms:
            if term.text == ",":
                items.append([])
            else:
                items[-1].append(term)
        return [Clause(inside, self.dialect, terms) for terms in items if terms]

    def names(self) -> tuple[str, ...]:
        return tuple(item.terms[0].value for item in self.items())

    def checks(self) -> list[str]:
        pairs = zip(self.terms, self.terms[1:], strict=False)
        return [group.value.strip() for word, group in pairs if word.word == "CHECK" and group.is_group]


def columns_in(parts: tuple[str, ...], columns: list[str], dialect: str) -> tuple[str, ...]:
    """The columns that an index's parts name."""
    by_folded, found = {name.casefold(): name for name in columns}, []
    for part in parts:
        if part in columns:
            found.append(part)
        else:
            words = [each.text for each in sqlglot.tokenize(part, dialect) if each.token_type != TokenType.STRING]
            found += [by_folded[word.casefold()] for word in words if word.casefold() in by_folded]
    return tuple(dict.fromkeys(found))
