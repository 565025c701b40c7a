"""Shows what a validation found, and `differences`."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from platform_assets.cli.output import format_option, say, show
from platform_assets.core.project import Project, project_root
from platform_assets.core.wording import counted, listed, printable

if TYPE_CHECKING:
    from platform_assets.migration.findings import Finding
    from platform_assets.migration.run.record import Run

SHOWN_FINDINGS = 50
_PAGE = 10_000


def show_run(project: Project, run: "Run", to_stderr: bool = False) -> None:
    from platform_assets.migration.reports import report

    rows = []
    for finding in sorted(run.findings, key=run.is_resolved)[:SHOWN_FINDINGS]:
        severity, message = finding.severity, finding.message
        if finding.waived:
            rows.append((f"{severity} waived", *_about(finding), f"{message} Waived: {finding.waived}"))
        else:
            rows.append((f"{severity} accepted" if run.accepted_by(finding) else severity, *_about(finding), message))
    with redirect_stdout(sys.stderr if to_stderr else sys.stdout):
        if rows:
            click.echo()
            show(("severity", "table", "column", "check", "finding"), rows)
        if len(run.findings) > len(rows):
            click.echo(f"The report has {len(run.findings) - len(rows):,} more.")
        click.echo(f"\n{run.status}: {run.run_id}. {printable(report.verdict(run))}")
    say("\n".join([*_diagnosis(run), *_next_steps(project, run)]))


def _about(finding: "Finding") -> tuple[str, str | None, str]:
    return finding.table, finding.column, finding.rule


def _diagnosis(run: "Run") -> Iterator[str]:
    from platform_assets.migration.reports import coverage, report

    has_causes = bool(report.causes_of(run))
    yield report.impact(run)
    if has_causes:
        yield report.root_cause(run, "\n- ")
    yield from run.llm_notes
    unused = coverage.unused_waivers(run)
    if unused:
        yield f"In `accepted`, these match no finding: {listed(unused)}. Correct them, or take them out."
    if not has_causes:
        yield from dict.fromkeys(f"{finding.table}: {finding.advice}" for finding in run.unresolved("HIGH")[:5])
    first_by_message = {result.error: result for result in reversed(run.errors)}
    for result in first_by_message.values():
        yield f"Error: {result.table}: {result.rule} could not run: {result.error}."
    for decision in run.decisions[-1:]:
        if decision.lapsed:
            yield f"The approval by {decision.approved_by} has lapsed: {decision.lapsed}."


def _next_steps(project: Project, run: "Run") -> Iterator[str]:
    from platform_assets.migration.reports import report, report_files
    from platform_assets.services.migration.validate import open_run_store

    command = "platform-assets"
    if project.root != project_root():
        command += f" --project {shlex.quote(str(project.root))}"
    if any(table.differences for table in run.tables.values()):
        yield f"Every difference: {command} differences {run.run_id}"
    if not run.request.skip_reports:
        store = open_run_store(project)
        yield f"Report: {report_files.location(store, run)}, and its .pdf"
        if report.has_repair(run):
            yield f"Repair SQL, to read before you run it: {report_files.location(store, run, report_files.REPAIR)}"
        if report.has_ddl(run):
            yield f"DDL for the missing structure: {report_files.location(store, run, report_files.DDL)}"
    if run.state == "paused":
        yield "To compare every row now, and accept nothing, run it again with --force."
    if run.awaits_decision:
        yield "Fix the data and run again, or accept these findings (or give `rejected`):"
        yield (
            f"  {command} validate --resume --run-id {run.run_id} --approve approved --approved-by NAME "
            f"--approval-reason WHY --findings-digest {run.digest}"
        )


@click.command()
@click.argument("run_id")
@click.option("-t", "--table", "only", metavar="TABLE", help="Only this table's.")
@click.option(
    "--only",
    "explained_as",
    type=click.Choice(["lag", "loss"]),
    help="Under live_sync, only those that lag explains, or only the others.",
)
@format_option
@click.pass_obj
def differences(folder: Path | None, run_id: str, only: str | None, explained_as: str | None, form: str) -> None:
    """List every missing, extra and duplicated row, and every changed cell, that a validation found."""
    from platform_assets.services.migration import validate

    store = validate.open_run_store(Project.open(folder))
    run = store.read(run_id)
    rows = validate.differences(store, run, only, explained_as)
    if form != "table":
        show(validate.DIFFERENCE_COLUMNS, rows, form)
    else:
        # A page at a time, since a table is laid out in memory.
        page = list(islice(_in_quotes(rows), _PAGE))
        compared = {*([only] if only else run.plan.tables)} - {*run.unreconciled}
        if compared and not page:
            say(f"No {explained_as or 'difference'} in {counted(len(compared), 'table')}.")
        while page:
            show(validate.DIFFERENCE_COLUMNS, page)
            page = list(islice(_in_quotes(rows), _PAGE))
    if run.unreconciled:
        say(f"This run did not compare the rows of {listed(run.unreconciled)}. {_why(run)}")


def _why(run: "Run") -> str:
    return (
        "It stopped at a gate first: approve it, or run with --force."
        if run.state != "finished"
        else "Its report says why."
    )


def _in_quotes(rows: Iterator[tuple[str | None, ...]]) -> Iterator[tuple[str | None, ...]]:
    """So that a trailing space shows, and an empty text is not NULL."""
    for row in rows:
        values = ["NULL" if each is None else json.dumps(each, ensure_ascii=False) for each in row[4:]]
        yield (*row[:4], *values) if row[1] == "changed" else row
