"""What a model is asked: to read an instruction, to judge a gate, and to explain a run. Each has a way without it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field

from platform_assets.migration.config.families import FAMILIES
from platform_assets.migration.connectors.metadata import folded
from platform_assets.migration.findings import Finding
from platform_assets.migration.llm.client import Model, NoAnswer, Reply
from platform_assets.migration.run.record import Explanation, Run

MOST_FINDINGS = 100

_KEYWORDS = {
    "table_profiling": r"row counts?|counts?|volume|structur\w*|primary keys?|table.profil\w*",
    "column_profiling": r"columns?|schema|types?|nulls?|cardinality|distribution|drift",
    "pattern_analysis": r"patterns?|formats?|fuzzy|near.duplicates?|encoding|typos?",
    "reconciliation": r"reconcil\w*|orphan\w*|missing|extra|duplicat\w*|hash\w*|cells?|values?|diff\w*|lag|cdc",
    "semantic_validation": r"semantic\w*|business|rules?",
    "freshness": r"fresh\w*|stale\w*|sla|up.to.date",
}
_EVERYTHING = r"full|complete\w*|everything|critical|audit|cutover|go.live|all (checks|agents)"
_NEGATION = r"\b(?:except|skip\w*|without|exclud\w*|ignor\w*|but not|not|don't)\b"


class Intent(BaseModel):
    agents: list[str] = Field(description="The families of checks to run. Empty for all.")
    tables: list[str] = Field(description="The tables to check. Empty for all.")


class Judgement(BaseModel):
    decision: Literal["proceed", "warn", "blocked"]
    reason: str = Field(max_length=1000)


@dataclass
class Adviser:
    model: Model | None
    notes: list[str] = field(default_factory=list)

    def _ask(self, about: str, task: str, facts: object, shape: type[Reply]) -> Reply | None:
        if not self.model:
            return None
        try:
            return self.model.ask(task, facts, shape)
        except NoAnswer as why:
            self.notes.append(f"The model was not used for {about}: {why}. The built-in rules were.")
            return None

    def intent(self, instruction: str, tables: Sequence[str]) -> Intent:
        task = "Choose which checks of a database migration the instruction asks for, from those listed."
        found = self._ask(
            "the instruction", task, {"instruction": instruction, "agents": FAMILIES, "tables": tables}, Intent
        )
        if found and set(found.agents) <= set(FAMILIES) and set(found.tables) <= set(tables):
            self.notes.append("The model read the instruction.")
            return found
        if found:
            self.notes.append(
                "The model was not used for the instruction: it named a table or an agent that is not there."
            )
        return _by_keywords(instruction, tables)

    def judgement(self, findings: Sequence[Finding]) -> Judgement | None:
        """It is shown no name and no value, only our own words and numbers, so nothing in a database can steer it."""
        tables = list(dict.fromkeys(each.table for each in findings))
        facts = [
            {"table": tables.index(f.table), "rule": f.rule, "severity": f.severity, "count": f.count} for f in findings
        ]
        task = (
            "These findings come from an early stage of checking a database migration. Decide whether the later, slower stages "
            "are worth running (proceed or warn), or whether a person should look first (blocked)."
        )
        return self._ask("a gate", task, facts[:MOST_FINDINGS], Judgement)

    def explanation(self, run: Run) -> Explanation | None:
        if not self.model or not run.findings:
            return None
        rows = self.model.config.send_row_values
        shown = {"table", "column", "rule", "severity", "count", *(("message", "samples") if rows else ())}
        causes = [
            {
                "table": name,
                "column": each.column,
                "count": each.count,
                "cause": each.description if rows else each.without_values,
            }
            for name, table in run.tables.items()
            for each in table.causes
        ]
        facts = {
            "findings": [each.model_dump(include=shown) for each in run.findings[:MOST_FINDINGS]],
            "causes": causes[:MOST_FINDINGS],
        }
        task = "Explain these findings from checking a database migration to an engineer and their manager. Claim nothing that they do not show."
        return self._ask("the root cause", task, facts, Explanation)


def _by_keywords(instruction: str, tables: Sequence[str]) -> Intent:
    asked, refused = (*re.split(_NEGATION, instruction.lower(), maxsplit=1), "")[:2]

    def named(text: str) -> tuple[list[str], list[str]]:
        words = re.findall(r"[\w.]*\w", text)
        spellings = {folded("".join(words[at : at + size])) for at in range(len(words)) for size in (1, 2, 3)}
        rest = " ".join(word for word in words if folded(word) not in map(folded, tables)).replace("_", " ")
        return [f for f, said in _KEYWORDS.items() if re.search(rf"\b({said})\b", rest)], [
            t for t in tables if folded(t) in spellings
        ]

    (families, some), (not_families, not_tables) = named(asked), named(refused)
    families = [] if re.search(rf"\b({_EVERYTHING})\b", asked) else families
    return Intent(
        agents=[each for each in families or FAMILIES if each not in not_families] if families or not_families else [],
        tables=[each for each in some or tables if each not in not_tables],
    )
