"""Reads an instruction by its keywords, for when there is no model or it gives no usable answer."""

import re
from collections.abc import Iterator, Sequence

from pydantic import BaseModel, Field
from rapidfuzz import process
from rapidfuzz.distance import OSA

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import quoted
from platform_assets.migration.config.families import FAMILIES
from platform_assets.migration.connectors.metadata import folded

_KEYWORDS = {
    "table_profiling": r"row counts?|counts?|volume|primary keys?|table.profil\w*",
    "column_profiling": r"columns?|schema|types?|nulls?|cardinality|distribution|drift",
    "pattern_analysis": r"patterns?|formats?|fuzzy|near.duplicates?|encoding|typos?",
    "reconciliation": r"reconcil\w*|orphan\w*|missing|extra|duplicat\w*|hash\w*|cells?|values?|diff\w*|lag|cdc",
    "semantic_validation": r"semantic\w*|business|rules?",
    "freshness": r"fresh\w*|stale\w*|sla|up.to.date",
    "structure": r"structur\w*|constraints?|foreign keys?|index\w*|sequences?|defaults?|triggers?|views?|routines?",
}
_EVERYTHING = r"full|complete\w*|everything|critical|audit|cutover|go.live|all (checks|agents)"
_NEGATION = r"\b(?:except|skip\w*|without|exclud\w*|ignor\w*|but not|not|don't)\b"
_ORDINARY = (
    r"check\w*|validat\w*|verif\w*|compar\w*|tables?|rows?|data|only|just|also|then|that|with|from|the|and|for|all"
)
_VOCABULARY = re.compile("|".join([*_KEYWORDS.values(), _EVERYTHING, _NEGATION, _ORDINARY]))


class Intent(BaseModel):
    agents: list[str] = Field(description="The families of checks to run. Empty for all.")
    tables: list[str] = Field(description="The tables to check. Empty for all.")


def _words(text: str) -> list[str]:
    return re.findall(r"[\w.]*\w", text)


def _phrases(words: Sequence[str]) -> Iterator[tuple[range, str]]:
    """Each run of up to three words, with its positions, since "invoice line" names invoice_line."""
    for size in (1, 2, 3):
        for at in range(len(words) - size + 1):
            yield range(at, at + size), folded("".join(words[at : at + size]))


def refuse_misspelt_tables(instruction: str, tables: Sequence[str]) -> None:
    """A word that nearly names a table would otherwise be passed over, and the run would check other tables."""
    words, known = _words(instruction.lower()), {folded(table): table for table in tables}
    phrases = list(_phrases(words))
    understood = {at for span, phrase in phrases if phrase in known for at in span}
    ordinary = {at for at, word in enumerate(words) if _VOCABULARY.fullmatch(word)}
    unnamed = sorted(known.keys() - {phrase for _, phrase in phrases})
    for span, phrase in phrases:
        if len(phrase) < 4 or understood.issuperset(span) or ordinary.issuperset(span):
            continue
        nearest = process.extractOne(phrase, unnamed, scorer=OSA.distance, score_cutoff=1 if len(phrase) < 7 else 2)
        if nearest:
            written = quoted(" ".join(words[at] for at in span))
            raise ConfigError(
                f"The instruction says {written}, and the config has no such table. Did you mean {known[nearest[0]]}? "
                "Correct the name, or take it out."
            )


def by_keywords(instruction: str, tables: Sequence[str]) -> Intent:
    """What follows a word such as "except" is left out."""
    refuse_misspelt_tables(instruction, tables)
    asked, *after_negation = re.split(_NEGATION, instruction.lower(), maxsplit=1)
    refused = "".join(after_negation)

    def named(text: str) -> tuple[list[str], list[str]]:
        words = _words(text)
        phrases = {phrase for _, phrase in _phrases(words)}
        rest = " ".join(word for word in words if folded(word) not in map(folded, tables)).replace("_", " ")
        families = [family for family, keywords in _KEYWORDS.items() if re.search(rf"\b({keywords})\b", rest)]
        return families, [table for table in tables if folded(table) in phrases]

    families, asked_tables = named(asked)
    refused_families, refused_tables = named(refused)
    families = [] if re.search(rf"\b({_EVERYTHING})\b", asked) else families
    return Intent(
        agents=[each for each in families or FAMILIES if each not in refused_families]
        if families or refused_families
        else [],
        tables=[each for each in asked_tables or tables if each not in refused_tables],
    )
