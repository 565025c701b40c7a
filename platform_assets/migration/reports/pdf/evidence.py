"""The sections on what is wrong and why: causes, findings with their samples, repairs, and what was not checked."""

from os.path import commonprefix

from reportlab.platypus import Flowable, KeepTogether

from platform_assets.core.wording import listed
from platform_assets.migration.findings import Sample
from platform_assets.migration.reports.pdf import facts
from platform_assets.migration.reports.pdf.blocks import Blocks, badge, grid, heading, truncation_note
from platform_assets.migration.reports.pdf.facts import Document, Part
from platform_assets.migration.reports.pdf.style import (
    BODY,
    CELL,
    FOOTNOTE,
    GREEN,
    STATUS_COLOURS,
    STRONG,
    SUBHEADING,
    Style,
)
from platform_assets.migration.reports.pdf.text import Text, value

# The most of each that is printed. The JSON report has them all.
_CAUSES, _QUERIES, _NOTES = 20, 20, 10
_IN_FULL, _IN_BRIEF, _GAPS = 25, 75, 100
_SAMPLES, _FIELDS = 5, 6
# Two long values may share this many opening characters before their start is left out.
_LEAD_IN = 30
_HOW_TO_READ = (
    "In samples, a value is in quotes and NULL is not. What is violet is not in the data as printed: a bracket marks a space "
    r"that is easy to miss, \n is a line break, \\ is one backslash, \u{…} is the Unicode number of a character that is "
    "invisible or that no font has, and […] is text left to the JSON report."
)


def sections(document: Document) -> Blocks:
    yield from _causes(document)
    yield from _llm_analysis(document.get("llm") or {})
    yield from _findings(facts.findings(document))
    yield from _repairs(document)
    yield from _coverage(document)


def _causes(document: Document) -> Blocks:
    causes = facts.causes(document)
    if causes:
        yield from heading("Causes")
        rows = [
            ([Text(each["description"], STRONG), Text(facts.locations(each, 8), CELL)], each["count"], each["advice"])
            for each in causes[:_CAUSES]
        ]
        yield grid([("Cause, and where", 4), ("Differences", 1.1), ("What to do", 3)], rows)
        yield from truncation_note(len(causes), _CAUSES, "causes")


def _llm_analysis(llm: Part) -> Blocks:
    cause, notes = llm.get("root_cause"), llm.get("notes") or []
    if cause or notes:
        yield from heading("Language model")
    if cause:
        yield Text(
            "A language model wrote this account of the root cause. It may be wrong.", Style(9.5, bold=True, after=4)
        )
        yield from _paragraphs(cause, BODY)
    if notes:
        yield from heading("Notes on its use, which may quote it", SUBHEADING, 60)
        yield from (Text(note) for note in notes[:_NOTES])
        yield from truncation_note(len(notes), _NOTES, "notes")


def _paragraphs(text: str, style: Style, limit: int = 15) -> Blocks:
    paragraphs = [each for each in text.split("\n") if each.strip()]
    yield from (Text(each, style, lines=20) for each in paragraphs[:limit])
    yield from truncation_note(len(paragraphs), limit, "lines")


def _findings(found: list[Part]) -> Blocks:
    yield from heading("Findings", room=260)
    if not found:
        yield Text("The checks that ran found nothing.")
    if any(each["samples"] for each in found[:_IN_FULL]):
        yield Text(_HOW_TO_READ, FOOTNOTE)
    for finding in found[:_IN_FULL]:
        yield KeepTogether(list(_finding(finding)))
    brief = found[_IN_FULL : _IN_FULL + _IN_BRIEF]
    if brief:
        yield from heading("More findings, without samples", SUBHEADING)
        yield in_brief(brief)
    yield from truncation_note(len(found), _IN_FULL + _IN_BRIEF, "findings")


def in_brief(found: list[Part]) -> Flowable:
    rows = []
    for finding in found:
        message = f"Accepted. {finding['message']}" if finding["accepted_by"] else finding["message"]
        if finding["waived"]:
            message = f"Waived: {finding['waived']}. {finding['message']}"
        rows.append((badge(finding["severity"]), facts.location(finding), message))
    return grid([("Severity", 1), ("Where", 2.5), ("What was found", 5)], rows, lines=3)


def _finding(finding: Part) -> Blocks:
    title = Style(10, STATUS_COLOURS[finding["severity"]], bold=True, before=12)
    yield Text(f"{finding['severity']}  ·  {facts.location(finding)}", title, lines=2)
    samples = finding["samples"]
    subtitle = f"{facts.titled(finding['family'])}, rule {finding['rule']}"
    if len(samples) > _SAMPLES:
        subtitle += f"  ·  {_SAMPLES} of the {len(samples)} samples in the JSON report"
    yield Text(subtitle, FOOTNOTE, lines=2)
    yield Text(finding["message"])
    if finding["accepted_by"]:
        yield Text(f"Accepted by {finding['accepted_by']}.", Style(9.5, GREEN, bold=True, after=4), lines=2)
    if finding["waived"]:
        yield Text(f"Waived by the config: {finding['waived']}", Style(9.5, GREEN, bold=True, after=4))
    yield Text(f"What to do: {finding['advice']}")
    fields = list(dict.fromkeys(field for sample in samples for field in sample))
    if fields:
        columns = [(facts.titled(field), 1 if field == "key" else 2) for field in fields[:_FIELDS]]
        yield grid(columns, [_sample(sample, fields[:_FIELDS]) for sample in samples[:_SAMPLES]])
        yield from truncation_note(len(fields), _FIELDS, "fields")


def _sample(sample: Sample, fields: list[str]) -> list[Flowable]:
    start = _first_shown(sample.get("source_value"), sample.get("target_value"))
    return [value(sample.get(field, ""), start if field in ("source_value", "target_value") else 0) for field in fields]


def _first_shown(source: object, target: object) -> int:
    """Two long values are shown from shortly before they differ, since both could otherwise be cut to the same text."""
    if not isinstance(source, str) or not isinstance(target, str):
        return 0
    shared = len(commonprefix([source, target]))  # noqa: RUF071
    if shared > _LEAD_IN and max(len(source), len(target)) > 2 * _LEAD_IN:
        return shared - _LEAD_IN // 2
    return 0


def _coverage(document: Document) -> Blocks:
    gaps, unused = document["coverage"]["not_checked"], document["unused_waivers"]
    if gaps or unused:
        yield from heading("Coverage")
    if gaps:
        yield grid([("Not checked", 1)], [[each] for each in gaps[:_GAPS]])
        yield from truncation_note(len(gaps), _GAPS, "things that were not checked")
    if unused:
        yield Text(f"These waivers in the config match no finding: {listed(unused, 30)}.")


def _repairs(document: Document) -> Blocks:
    script, ddl = document.get("repair_script"), document.get("ddl_script")
    queries = document.get("schema_remediation_queries") or []
    if script or ddl or queries:
        yield from heading("Repairs")
        yield Text("None of this has been run. An engineer should review it first.")
    if script:
        yield Text(f"The repair script is {script}.")
    if ddl:
        yield Text(f"The statements that would add the missing structure are in {ddl}.")
    if queries:
        yield from heading("Changes to the target's schema", SUBHEADING, 70)
        yield Text("To run them, copy them from the JSON report: here they may be wrapped, escaped or cut.", FOOTNOTE)
        yield grid([("", 1)], [[query] for query in queries[:_QUERIES]])
        yield from truncation_note(len(queries), _QUERIES, "statements")
