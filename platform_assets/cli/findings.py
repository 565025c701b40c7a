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
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project, project_root
from platform_assets.core.wording import counted, listed, printable

if TYPE_CHECKING:
    from platform_assets.migration.run.record import Run

SHOWN_FINDINGS = 50
_PAGE = 10_000
_COLUMNS = ("table", "kind", "key", "column", "source_value", "target_value")


def show_run(project: Project, run: "Run", to_stderr: bool = False) -> None:
    from platform_assets.migration.reports import report, report_files
    from platform_assets.services.migration.run_store import open_run_store

    command = "platform-assets" + f" --project {shlex.quote(str(project.root))}" * (project.root != project_root())
    rows = [
        (
            f"{each.severity}{' accepted' * bool(run.accepted_by(each))}",
            each.table,
            each.column,
            each.rule,
            each.message,
        )
        for each in run.findings[:SHOWN_FINDINGS]
    ]
    with redirect_stdout(sys.stderr if to_stderr else sys.stdout):
        if rows:
            click.echo()
            show(("severity", "table", "column", "check", "finding"), rows)
        if len(run.findings) > len(rows):
            click.echo(f"The report has {len(run.findings) - len(rows):,} more.")
        click.echo(f"\n{run.status}: {run.run_id}. {printable(report.verdict(run))}")
    said = [
        report.impact(run),
        *[report.root_cause(run, "\n- ")] * bool(report.causes_of(run)),
        *run.llm_notes,
        *dict.fromkeys(
            f"{each.table}: {each.advice}" for each in run.unresolved("HIGH")[:5] if not report.causes_of(run)
        ),
    ]
    said += [
        f"Error: {each.table}: {each.rule} could not run: {each.error}."
        for each in {e.error: e for e in run.errors[::-1]}.values()
    ]
    said += [
        f"The approval by {each.approved_by} has lapsed: {each.lapsed}." for each in run.decisions[-1:] if each.lapsed
    ]
    if any(table.differences for table in run.tables.values()):
        said.append(f"Every difference: {command} differences {run.run_id}")
    if not run.request.skip_reports:
        said.append(f"Report: {report_files.location(run_store := open_run_store(project), run)}, and its .pdf")
        if any(table.repair for table in run.tables.values()):
            said.append(
                f"Repair SQL, to read before you run it: {report_files.location(run_store, run, report_files.REPAIR)}"
            )
    if run.state == "paused":
        said.append("To compare every row now, and accept nothing, run it again with --force.")
    if run.awaits_decision:
        decide = f"validate --resume --run-id {run.run_id} --approve approved --approved-by NAME --approval-reason WHY --findings-digest {run.digest}"
        said.append(f"Fix the data and run again, or accept these findings (or give `rejected`):\n  {command} {decide}")
    say("\n".join(said))


@click.command()
@click.argument("run_id")
@click.option("-t", "--table", "only", metavar="TABLE", help="Only this table's.")
@format_option
@click.pass_obj
def differences(folder: Path | None, run_id: str, only: str | None, form: str) -> None:
    """List every missing, extra and duplicated row, and every changed cell, that a validation found."""
    from platform_assets.migration.diff.differences import read
    from platform_assets.services.migration.run_store import open_run_store

    run_store = open_run_store(Project.open(folder))
    run = run_store.read(run_id)
    if only and only not in run.plan.tables:
        raise ConfigError(f"That run has no table {only}. It has {listed(run.plan.tables, 30)}.")
    files = {name: table.file for name in run.plan.tables if (table := run.tables.get(name)) and table.file}
    files = {name: file for name, file in files.items() if only in (None, name)}
    rows = ((name, *row) for name, file in files.items() for row in read(run_store.file(run_id, file)))
    if form != "table":
        show(_COLUMNS, rows, form)
    elif files:
        # A page at a time, since a table is laid out in memory.
        for page in iter(lambda: list(islice(_in_quotes(rows), _PAGE)), []):
            show(_COLUMNS, page)
    elif compared := {*([only] if only else run.plan.tables)} - {*run.unreconciled}:
        say(f"No difference in {counted(len(compared), 'table')}.")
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
