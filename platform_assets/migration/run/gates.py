"""Leads a run through its stages, and decides at the gate after each of the first two whether it goes on."""

from collections.abc import Iterable, Mapping, Sequence

from platform_assets.core.wording import counted
from platform_assets.migration.config.families import STAGES
from platform_assets.migration.findings import Result
from platform_assets.migration.llm.questions import Adviser
from platform_assets.migration.run import sign_off
from platform_assets.migration.run.attempts import Schedule, StageResults, not_run
from platform_assets.migration.run.record import Gate, Run

GATED_STAGES = (1, 2)
MAX_HIGH_FOR_A_MODEL = 5


def lead_through(
    run: Run, due: Mapping[str, Schedule], found: Mapping[str, Sequence[StageResults]], adviser: Adviser
) -> None:
    """Adds what was found in the tables to the run, stage by stage. What was found past a blocked gate is never used."""
    names = [name for name in run.plan.subjects if name in due]

    def replay(stage: int) -> None:
        for name in names:
            stages = found.get(name, ())
            if stage >= len(stages):
                run.results += not_run(name, due[name][stage], f"the step that checks {name} did not report")
                continue
            run.results += stages[stage].results
            record = stages[stage].record
            if record:
                run.tables[name] = record

    replay(0)
    sign_off.lapse_approvals(run)
    run.gates, run.state = [], "finished"
    for number in range(1, len(STAGES) + 1):
        replay(number)
        if number in GATED_STAGES:
            run.gates.append(assess(run, number, adviser))
            if run.gates[-1].decision == "blocked":
                run.state = "paused"
                break
    run.tables = {name: run.tables[name] for name in run.plan.tables if name in run.tables}


def assess(run: Run, stage: int, adviser: Adviser) -> Gate:
    rules = {(each.table, each.rule) for each in run.results if each.family in STAGES[stage - 1]}
    unresolved = [each for each in run.unresolved() if (each.table, each.rule) in rules]
    found = [each.severity for each in unresolved]
    high, medium = found.count("HIGH"), found.count("MEDIUM")
    if not high:
        resolved = [each for each in run.findings if each.severity == "HIGH" and (each.table, each.rule) in rules]
        waived = sum(bool(each.waived) for each in resolved)
        accepted = len(resolved) - waived
        reason = f"No HIGH finding is unresolved, and {counted(medium, 'MEDIUM one')}."
        if waived:
            reason = f"The config waives {counted(waived, 'HIGH finding')}. {reason}"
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


def last_stage(run: Run, results: Iterable[Result], has_model: bool) -> int:
    """The first stage whose gate these results alone close, whatever else is found. If there is none, the last stage."""
    high = [
        result.family
        for result in results
        for each in result.findings
        if each.severity == "HIGH" and not run.is_resolved(each)
    ]
    passable = MAX_HIGH_FOR_A_MODEL if has_model else 0
    for stage in GATED_STAGES:
        if not run.request.force and sum(family in STAGES[stage - 1] for family in high) > passable:
            return stage
    return len(STAGES)
