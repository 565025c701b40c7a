"""The first page, which is enough to decide on. Every text has a line limit, so that it needs little shrinking to fit."""

from reportlab.platypus import Flowable, Table

from platform_assets.core.wording import counted
from platform_assets.migration.reports.pdf import facts
from platform_assets.migration.reports.pdf.blocks import Blocks, grid, labelled
from platform_assets.migration.reports.pdf.evidence import in_brief
from platform_assets.migration.reports.pdf.facts import Document, Part
from platform_assets.migration.reports.pdf.style import (
    AMBER,
    BLUE,
    CELL,
    FOOTNOTE,
    GREY,
    INK,
    PAPER,
    RED,
    STATUS_COLOURS,
    STRONG,
    WHITE,
    WIDTH,
    Style,
)
from platform_assets.migration.reports.pdf.text import Text

_MAIN = 3
_ROW_RULES = (*facts.KINDS, "row_count")
_HEADING = Style(12, bold=True, before=11, after=3)
_HEADLINES = {
    "PROCEED": "Ready to go live",
    "PROCEED_WITH_CAUTION": "Ready to go live, with caution",
    "BLOCK": "Do not go live yet",
}
_MODES = {"cutover": "a cutover", "live_sync": "a live sync"}


def page(document: Document) -> Blocks:
    yield Text("Migration report", Style(18, bold=True))
    yield Text(
        f"{facts.format_timestamp(document['timestamp'])}  ·  {document['config']}", Style(9, GREY, after=8), lines=1
    )
    yield _verdict(document)
    yield _counts(document)
    yield Text("What was compared", _HEADING)
    extent = document["verdict_parts"]
    compared = {
        "Source": document["source"],
        "Target": document["target"],
        "Checked": f"As {_MODES[document['validation_mode']]}: {extent['checked']}.",
        "Rows": document["business_impact"],
    }
    yield labelled(compared, lines=2)
    if extent["not_checked"]:
        yield labelled({"Not checked": f"{extent['not_checked']}."}, lines=6)
    yield from _causes(document)
    yield Text("What to do", _HEADING)
    for number, step in enumerate(_steps(document), 1):
        yield Text(f"{number}.  {step}", Style(9, after=2), lines=2)
    yield Text("Sign-off", _HEADING)
    yield Text(facts.sign_off(document), Style(9), lines=3)


def _verdict(document: Document) -> Flowable:
    recommendation = document["go_live_recommendation"]
    texts = [
        Text(_HEADLINES[recommendation], Style(20, WHITE, bold=True)),
        Text(document["verdict_parts"]["outcome"], Style(11, WHITE), 2),
    ]
    padding = [(f"{side}PADDING", (0, 0), (0, 0), 11) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    return Table(
        [[texts]],
        [WIDTH],
        style=[("BACKGROUND", (0, 0), (0, 0), STATUS_COLOURS[recommendation]), *padding],
        spaceAfter=6,
    )


def _counts(document: Document) -> Flowable:
    # A run that compared no rows must not read as one that found no difference.
    compared = any(table["differences"] is not None for table in document["tables"].values())
    counts = [
        (document["differences"] if compared else None, "Differences" if compared else "Rows not compared", RED),
        (document["findings"]["HIGH"], "Open HIGH findings", RED),
        (document["findings"]["MEDIUM"], "Open MEDIUM findings", AMBER),
        (document["findings"]["LOW"], "Open LOW findings", BLUE),
        (document["errors"], "Checks that could not run", RED),
    ]
    tiles = [
        [
            Text("–" if number is None else f"{number:,}", Style(14, colour if number else INK, bold=True)),
            Text(label, Style(7.2, GREY)),
        ]
        for number, label, colour in counts
    ]
    return Table(
        [tiles],
        [WIDTH / len(tiles)] * len(tiles),
        style=[
            ("BACKGROUND", (0, 0), (-1, 0), PAPER),
            ("INNERGRID", (0, 0), (-1, 0), 4, WHITE),
            ("BOTTOMPADDING", (0, 0), (-1, 0), 6),
        ],
    )


def _causes(document: Document) -> Blocks:
    """The main causes or, if none was identified, the main findings."""
    causes, found = facts.causes(document), facts.findings(document)
    if causes:
        yield Text("Main causes", _HEADING)
        rows = [
            ([Text(each["description"], STRONG, 2), Text(facts.locations(each, 3), CELL, 1)], each["count"])
            for each in causes[:_MAIN]
        ]
        yield grid([("Cause, and where", 6), ("Differences", 1)], rows)
        total, noun = len(causes), "cause"
    elif found:
        yield Text("Main findings", _HEADING)
        yield in_brief(found[:_MAIN])
        total, noun = len(found), "finding"
    else:
        return
    if total > _MAIN:
        yield Text(f"And {counted(total - _MAIN, f'more {noun}')}: see the next pages.", FOOTNOTE)


def _advice(unresolved: list[Part], causes: list[Part]) -> list[str]:
    advice = [f"{facts.locations(each, 1)}: {each['advice']}" for each in causes[:_MAIN]]
    if causes:
        # Causes explain only differences in rows, and something else, such as a lost column, may block as well.
        findings = [each for each in unresolved if each["severity"] == "HIGH" and each["rule"] not in _ROW_RULES][:1]
    else:
        findings = unresolved[:_MAIN]
    advice += [f"{facts.location(each)}: {each['message']} {each['advice']}" for each in findings]
    return list(dict.fromkeys(advice))


def _steps(document: Document) -> list[str]:
    unresolved = [each for each in facts.findings(document) if not facts.is_resolved(each)]
    steps = _advice(unresolved, facts.causes(document)) if unresolved else []
    if document["errors"]:
        steps.insert(0, f"Fix {counted(document['errors'], 'check')} that could not run. The reasons are under Checks.")
    scripts = " and ".join(filter(None, (document.get("repair_script"), document.get("ddl_script"))))
    if unresolved and scripts:
        steps.append(f"Have an engineer review the repair SQL in {scripts}. It has not been run.")
    if document["awaits_decision"]:
        return [*steps, "Run the validation again once that is done, or sign off to accept the findings as they are."]
    if document["go_live_blocked"]:
        return [*steps, "Run the whole validation again before going live."]
    high = sum(each["severity"] == "HIGH" for each in facts.findings(document))
    if high:
        return [
            *steps,
            f"Go ahead only if you accept what was signed off or waived: {counted(high, 'HIGH finding')}, not fixed.",
        ]
    if document["verdict_parts"]["not_checked"]:
        return [*steps, "Go ahead if what was not checked does not matter. It is listed under Coverage."]
    return [*steps, "Go ahead. Nothing in this run stands in the way of going live."]
