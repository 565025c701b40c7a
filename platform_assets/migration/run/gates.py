"""The gate after each of the first two stages, and what an approval is worth."""

from collections.abc import Collection

from platform_assets.core.wording import counted
from platform_assets.migration.config.families import STAGES
from platform_assets.migration.llm.questions import Adviser
from platform_assets.migration.run.record import Gate, Run

GATED_STAGES = (1, 2)
MOST_FOR_A_MODEL = 5


def assess(run: Run, stage: int, adviser: Adviser) -> Gate:
    rules = {(each.table, each.rule) for each in run.results if each.family in STAGES[stage - 1]}
    standing = [each for each in run.standing() if (each.table, each.rule) in rules]
    found = [each.severity for each in standing]
    high, medium = found.count("HIGH"), found.count("MEDIUM")
    if not high:
        accepted = sum(each.severity == "HIGH" and (each.table, each.rule) in rules for each in run.findings)
        reason = f"An approval accepted {counted(accepted, 'HIGH finding')}. " * bool(accepted)
        reason += f"No HIGH finding stands, and {counted(medium, 'MEDIUM one')}."
        return Gate(stage=stage, decision="warn" if medium else "proceed", reason=reason)
    if run.request.force:
        return Gate(stage=stage, decision="forced", reason=f"--force went past {counted(high, 'HIGH finding')}.")
    # A model can let later stages run. The findings still stand at the end.
    if high <= MOST_FOR_A_MODEL and (judged := adviser.judgement(standing)):
        return Gate(
            stage=stage,
            decision=judged.decision,
            reason=f"With {counted(high, 'HIGH finding')}, the model said: {judged.reason}",
        )
    return Gate(stage=stage, decision="blocked", reason=f"{counted(high, 'HIGH finding')} must be fixed or approved.")


def blocks_without_a_model(run: Run, stage: int, tables: Collection[str]) -> bool:
    """Whether these tables alone close the gate, whatever is found in the others."""
    if stage not in GATED_STAGES or run.request.force:
        return False
    results = [each for each in run.results if each.table in tables and each.family in STAGES[stage - 1]]
    return any(each.severity == "HIGH" and not run.accepted_by(each) for result in results for each in result.findings)


def lapse(run: Run) -> None:
    """An approval is for one config and for the findings as they were shown. If either has changed, it counts for nothing."""
    found = {finding.fingerprint for finding in run.findings}
    for decision in run.decisions:
        if decision.decision == "approved" and not decision.lapsed:
            if decision.config_fingerprint != run.config_fingerprint:
                decision.lapsed = "the config has changed since"
            elif any(severity == "HIGH" and shown not in found for shown, severity in decision.findings.items()):
                decision.lapsed = "the data behind its findings has changed since"
