"""Leads a run through its stages, and decides at the gate after each of the first two whether it goes on."""

import logging
from collections.abc import Callable, Collection

from platform_assets.core.wording import counted
from platform_assets.migration.config.families import STAGES
from platform_assets.migration.llm.questions import Adviser
from platform_assets.migration.run import sign_off
from platform_assets.migration.run.record import Gate, Run

log = logging.getLogger(__name__)

GATED_STAGES = (1, 2)
MAX_HIGH_FOR_A_MODEL = 5


def lead_through(run: Run, check: Callable[[int], None], adviser: Adviser) -> None:
    """`check` adds a stage's results to the run. Stage 0 is what a resumed run checks again."""
    check(0)
    sign_off.lapse_approvals(run)
    run.gates, run.state = [], "finished"
    for number, families in enumerate(STAGES, 1):
        planned = [family for family in families if family in run.plan.families]
        if planned:
            log.info("Stage %d: %s.", number, ", ".join(planned))
        check(number)
        if number in GATED_STAGES:
            run.gates.append(assess(run, number, adviser))
            if run.gates[-1].decision == "blocked":
                run.state = "paused"
                break


def assess(run: Run, stage: int, adviser: Adviser) -> Gate:
    rules = {(each.table, each.rule) for each in run.results if each.family in STAGES[stage - 1]}
    unresolved = [each for each in run.unresolved() if (each.table, each.rule) in rules]
    found = [each.severity for each in unresolved]
    high, medium = found.count("HIGH"), found.count("MEDIUM")
    if not high:
        accepted = sum(each.severity == "HIGH" and (each.table, each.rule) in rules for each in run.findings)
        reason = f"No HIGH finding is unresolved, and {counted(medium, 'MEDIUM one')}."
        if accepted:
            reason = f"An approval accepted {counted(accepted, 'HIGH finding')}. {reason}"
        return Gate(stage=stage, decision="warn" if medium else "proceed", reason=reason)
    if run.request.force:
        return Gate(stage=stage, decision="forced", reason=f"--force went past {counted(high, 'HIGH finding')}.")
    # A model can let later stages run. The findings are still unresolved at the end.
    advice = adviser.gate_advice(unresolved) if high <= MAX_HIGH_FOR_A_MODEL else None
    if advice:
        reason = f"With {counted(high, 'HIGH finding')}, the model said: {advice.reason}"
        return Gate(stage=stage, decision=advice.decision, reason=reason)
    return Gate(stage=stage, decision="blocked", reason=f"{counted(high, 'HIGH finding')} must be fixed or approved.")


def blocks_without_a_model(run: Run, stage: int, tables: Collection[str]) -> bool:
    """Whether these tables alone close the gate, whatever is found in the others."""
    if stage not in GATED_STAGES or run.request.force:
        return False
    results = [each for each in run.results if each.table in tables and each.family in STAGES[stage - 1]]
    return any(each.severity == "HIGH" and not run.accepted_by(each) for result in results for each in result.findings)
