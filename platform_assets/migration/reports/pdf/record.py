"""The sections on how the verdict was reached: tables, checks, gates, decisions, and what identifies the run."""

from collections import defaultdict

from platform_assets.core.wording import counted, listed
from platform_assets.migration.reports.pdf import facts
from platform_assets.migration.reports.pdf.blocks import (
    Blocks,
    badge,
    grid,
    heading,
    labelled,
    number_cell,
    truncation_note,
)
from platform_assets.migration.reports.pdf.facts import Document, Part
from platform_assets.migration.reports.pdf.style import GREY, STATUS_COLOURS, SUBHEADING, Style
from platform_assets.migration.reports.pdf.text import Text

_TABLES, _REMARKS, _DECISIONS = 60, 20, 20
_KEY = {
    True: "An approver's key proved the name.",
    False: "No key was used, so the name is not authenticated.",
    None: "Whether a key was used is unknown.",
}


def sections(document: Document) -> Blocks:
    for section in (_tables, _checks, _gates, _decisions, _run):
        yield from section(document)


def _tables(document: Document) -> Blocks:
    """Tables with differences come first, and then those that were not compared."""
    unread = dict.fromkeys(("source_rows", "target_rows", "differences"))
    tables = [(name, document["tables"].get(name, unread)) for name in document["execution_plan"]["tables"]]
    tables.sort(key=lambda table: (-(table[1]["differences"] or 0), table[1]["differences"] is not None))
    rows = [
        (
            name,
            number_cell(each["source_rows"], "unknown"),
            number_cell(each["target_rows"], "unknown"),
            number_cell(each["differences"], "not compared"),
        )
        for name, each in tables[:_TABLES]
    ]
    if rows:
        yield from heading("Tables")
        yield grid([("Table", 3), ("Source rows", 1), ("Target rows", 1), ("Differences", 1)], rows, lines=3)
        yield from truncation_note(len(tables), _TABLES, "tables")


def _checks(document: Document) -> Blocks:
    yield from heading("Checks", room=190)
    rows = [
        (
            facts.titled(family),
            badge(each["status"]),
            each["rules_checked"],
            each["rules_failed"],
            len(each["failures"]),
            len(each["errors"]),
        )
        for family, each in document["agents"].items()
    ]
    yield grid(
        [("Family", 2), ("Status", 1), ("Checks", 1), ("Not passed", 1), ("Findings", 1), ("Could not run", 1)], rows
    )
    for key, title in (("error", "checks that could not run"), ("note", "notes")):
        for family, agent in document["agents"].items():
            yield from _remarks(f"{facts.titled(family)}: {title}", agent[f"{key}s"], key)


def _remarks(title: str, remarks: list[Part], key: str) -> Blocks:
    """An error or a note that many tables share is printed once."""
    tables = defaultdict(list)
    for remark in remarks:
        tables[remark["rule"], remark[key]].append(remark["table"])
    rows = [(rule, listed(names, 3), message) for (rule, message), names in tables.items()]
    if rows:
        yield from heading(title, SUBHEADING, 90)
        yield grid([("Rule", 1.2), ("Tables", 1.5), (key.capitalize(), 4)], rows[:_REMARKS], lines=6)
        yield from truncation_note(len(rows), _REMARKS, f"different {key}s")


def _gates(document: Document) -> Blocks:
    plan = document["execution_plan"]
    gates = {gate["stage"]: gate for gate in plan["gates"]}
    blocked = [stage for stage, gate in gates.items() if gate["decision"] == "blocked"]
    last_reached = min(blocked, default=len(plan["stages"]))
    rows = []
    for stage, families in enumerate(plan["stages"], 1):
        why_no_gate = "Not reached." if stage > last_reached else "No gate follows it."
        gate = gates.get(stage, {"decision": "", "reason": why_no_gate})
        checks = ", ".join(map(facts.titled, families)) or "None"
        rows.append((str(stage), checks, badge(gate["decision"]), gate["reason"]))
    yield from heading("Stages and gates", room=150)
    yield grid([("Stage", 0.7), ("Checks", 3), ("Gate", 1), ("Why", 4)], rows)
    if plan["left_out"]:
        yield Text(f"Left out of this run: {listed(plan['left_out'], 30)}.")
    if plan["switched_off"]:
        yield Text(f"Switched off in the config: {listed(plan['switched_off'])}.")


def _decisions(document: Document) -> Blocks:
    yield from heading("Sign-off", room=140)
    decisions = document["human_review_history"]
    if not decisions:
        yield Text(facts.sign_off(document))
        return
    for each in decisions[::-1][:_DECISIONS]:
        status = f"Lapsed: {each['lapsed']}." if each["lapsed"] else "In force."
        title = Style(10, GREY if each["lapsed"] else STATUS_COLOURS[each["decision"]], bold=True, before=4, after=3)
        details = {
            "Who": each["approved_by"],
            "Key": _KEY[each.get("authenticated")],
            "When": facts.format_timestamp(each["timestamp"]),
            "Why": each["reason"] or "No reason was given.",
            "Covers": counted(len(each["findings"]), "finding"),
        }
        yield from heading(f"{facts.titled(each['decision'])}. {status}", title, 90)
        yield labelled(details, lines=20)
    yield from truncation_note(len(decisions), _DECISIONS, "decisions")


def _run(document: Document) -> Blocks:
    yield from heading("About this run", room=220)
    outcome = "{overall_status}, {go_live_recommendation}, {state}, exit code {exit_code}".format_map(document)
    yield labelled(
        {
            "Run": document["run_id"],
            "Outcome": outcome,
            "Risk": document["risk_assessment"],
            "Analysis": document["root_cause_analysis"],
            "Impact": document["business_impact"],
            "Started": f"{facts.format_timestamp(document['timestamp'])}, and took {document['duration_ms'] / 1000:,.1f} s",
            "Config": document["config"],
            "Config fingerprint": document["config_fingerprint"],
            "Migration run": document["migration_run_id"],
            "Dagster run": document["dagster_run_id"],
            "JSON report": f"{document['run_id']}.json, schema version {document['schema_version']}",
        }
    )
