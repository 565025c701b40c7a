"""What a model is asked: to read an instruction, to advise at a gate, and to explain a run. Each has a fallback."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from platform_assets.migration.config.families import FAMILIES
from platform_assets.migration.findings import Finding
from platform_assets.migration.llm.client import Model, NoAnswer, Reply
from platform_assets.migration.llm.keywords import Intent, by_keywords, refuse_misspelt_tables
from platform_assets.migration.run.record import Explanation, Run

MAX_FINDINGS = 100


class GateAdvice(BaseModel):
    model_config = ConfigDict(title="Judgement")  # The schema is part of the prompt.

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
            if not found.tables:
                refuse_misspelt_tables(instruction, tables)
            self.notes.append("The model read the instruction.")
            return found
        if found:
            self.notes.append(
                "The model was not used for the instruction: it named a table or an agent that is not there."
            )
        return by_keywords(instruction, tables)

    def gate_advice(self, findings: Sequence[Finding]) -> GateAdvice | None:
        """It is shown no name and no value, only our own words and numbers, so nothing in a database can steer it."""
        tables = list(dict.fromkeys(each.table for each in findings))
        facts = [
            {"table": tables.index(f.table), "rule": f.rule, "severity": f.severity, "count": f.count} for f in findings
        ]
        task = (
            "These findings come from an early stage of checking a database migration. Decide whether the later, slower stages "
            "are worth running (proceed or warn), or whether a person should look first (blocked)."
        )
        return self._ask("a gate", task, facts[:MAX_FINDINGS], GateAdvice)

    def explanation(self, run: Run) -> Explanation | None:
        if not self.model or not run.findings:
            return None
        send_values = self.model.config.send_row_values
        shown = {"table", "column", "rule", "severity", "count"}
        if send_values:
            shown |= {"message", "samples"}
        causes = [
            {
                "table": name,
                "column": each.column,
                "count": each.count,
                "cause": each.description if send_values else each.without_values,
            }
            for name, table in run.tables.items()
            for each in table.causes
        ]
        facts = {
            "findings": [each.model_dump(include=shown) for each in run.findings[:MAX_FINDINGS]],
            "causes": causes[:MAX_FINDINGS],
        }
        task = "Explain these findings from checking a database migration to an engineer and their manager. Claim nothing that they do not show."
        return self._ask("the root cause", task, facts, Explanation)
