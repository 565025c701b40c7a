"""Reads an instruction by its keywords, for when there is no model or it gives no usable answer."""

import re
from collections.abc import Sequence

from pydantic import BaseModel, Field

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


class Intent(BaseModel):
    agents: list[str] = Field(description="The families of checks to run. Empty for all.")
    tables: list[str] = Field(description="The tables to check. Empty for all.")


def by_keywords(instruction: str, tables: Sequence[str]) -> Intent:
    """What follows a word such as "except" is left out."""
    asked, *after_negation = re.split(_NEGATION, instruction.lower(), maxsplit=1)
    refused = "".join(after_negation)

    def named(text: str) -> tuple[list[str], list[str]]:
        words = re.findall(r"[\w.]*\w", text)
        phrases = {folded("".join(words[at : at + size])) for at in range(len(words)) for size in (1, 2, 3)}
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
