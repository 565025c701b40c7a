"""`validate`."""

import json
import shlex
import signal
from itertools import count
from pathlib import Path
from typing import Any

import click

from platform_assets.cli import findings, logs
from platform_assets.cli.output import STOPPED, say
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project, project_root


def _names(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return [name.strip() for each in given for name in each.split(",") if name.strip()]


def _choice(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


_SEVERAL: dict[str, Any] = {"multiple": True, "callback": _names}


@click.command()
@click.option(
    "-c", "--config", type=click.Path(path_type=Path), help="The YAML file. Default: the only one in migrations/."
)
@click.option(
    "-i", "--instruction", metavar="TEXT", help="Chooses tables and agents, such as: check freshness of orders."
)
@click.option("--auto", is_flag=True, help="Discover a config from SOURCE_DB_* and TARGET_DB_*, and run it.")
@click.option("--discover", is_flag=True, help="Print that config, and run nothing.")
@click.option("--auto-config-out", type=click.Path(dir_okay=False, path_type=Path), help="Where to save it.")
@click.option("-o", "--report-dir", type=click.Path(file_okay=False, path_type=Path), help="Default: data/reports.")
@click.option("--env", metavar="NAME", help="Read .env.NAME on top of .env.")
@click.option("--run-id", metavar="ID", help="Default: one made from the time.")
@click.option("--started-by", metavar="WHO", help="A name to record with the run.")
@click.option("--ci", is_flag=True, help="Print a JSON summary. A blocked gate exits 2, and does not pause.")
@click.option("--fail-on", type=_choice("HIGH", "MEDIUM", "LOW"), help="The least severity that fails. Default: HIGH.")
@click.option("--force", is_flag=True, help="Go past the gates. A HIGH finding still blocks go-live.")
@click.option("--schema", "target_schema", help="The target's schema, for every table.")
@click.option("-t", "--table", "tables", metavar="TABLE", help="Only this one.", **_SEVERAL)
@click.option("--include", metavar="TABLES", help="Only these, with commas.", **_SEVERAL)
@click.option("--exclude", metavar="TABLES", help="All but these.", **_SEVERAL)
@click.option(
    "-a", "--agent", "--agents", "agents", metavar="AGENTS", help="Only these families of checks.", **_SEVERAL
)
@click.option(
    "--log-level", type=_choice("DEBUG", "INFO", "WARN", "WARNING", "ERROR"), help="Default: $LOG_LEVEL, or INFO."
)
@click.option("--no-checkpoint", is_flag=True, help="A blocked gate or a stop ends the run, which cannot be resumed.")
@click.option("--skip-reports", is_flag=True, help="Write no report files.")
@click.option("--recheck", metavar="RUN_ID", help="Compare only the keys that differed in that run.")
@click.option("--max-rows-per-second", type=click.IntRange(min=1), metavar="N", help="Read no faster than this.")
@click.option("--resume", is_flag=True, help="Go on with the run that --run-id names. A blocked one needs --approve.")
@click.option("--approve", type=_choice("approved", "rejected"))
@click.option("--approved-by", metavar="WHO", default="")
@click.option("--approval-reason", metavar="WHY", default="")
@click.option(
    "--findings-digest", metavar="DIGEST", help="From the report: decide only if the findings are still those."
)
@click.pass_context
def validate(context: click.Context, /, config: Path | None, log_level: str | None, resume: bool, **flags: Any) -> None:
    """Compare a migration's target with its source, down to the cell.

    Exit codes: 0 passed, 1 failed, 2 go-live is blocked, 3 paused for review, 4 could not run.
    """
    from platform_assets.migration.reports import report
    from platform_assets.services.migration.configs import find_config
    from platform_assets.services.migration.validate import open_run_store

    if log_level:
        logs.set_level(log_level)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    project = Project.open(context.obj)
    auto, discover, saved, include = (flags.pop(name) for name in ("auto", "discover", "auto_config_out", "include"))
    if auto or discover:
        if config or resume:
            raise ConfigError("--auto and --discover write a config, so they go with neither -c nor --resume.")
        config = _discovered(project, flags, include, saved, to_run=not discover)
        if discover:
            return
        flags["exclude"] = []
    elif saved:
        raise ConfigError("--auto-config-out goes with --auto or --discover.")
    else:
        flags["tables"] += include
    from platform_assets.defs.launch import Stopped, open_launcher

    if flags["approve"] and not (resume and flags["run_id"]):
        raise ConfigError("To decide on a run, give --resume, --run-id, --approve and --approved-by together.")
    if resume and not flags["run_id"]:
        raise ConfigError("--resume needs the --run-id of the run to go on with.")
    if resume:
        flags["resume"] = flags.pop("run_id")
        config = config or project.root / open_run_store(project).read(flags["resume"]).request.config
    elif flags["recheck"]:
        config = config or project.root / open_run_store(project).read(flags["recheck"]).request.config
    if flags["report_dir"]:
        flags["report_dir"] = str(flags["report_dir"].absolute())
    path = find_config(project, config, must_exist=not resume)
    with open_launcher(project, path) as launcher:
        try:
            run = launcher.validate(path, {name: value for name, value in flags.items() if value})
        except Stopped as stopped:
            say(f"Stopped. {_how_to_go_on(project, stopped.validation, flags)}")
            context.exit(STOPPED)
    if flags["ci"]:
        click.echo(json.dumps(report.summary(run), separators=(",", ":")))
    findings.show_run(project, run, to_stderr=flags["ci"])
    context.exit(run.exit_code)


def _how_to_go_on(project: Project, run_id: str | None, flags: dict[str, Any]) -> str:
    if not run_id or flags["approve"] or flags["no_checkpoint"]:
        return "To go on, give the same command again."
    folder = "" if project.root == project_root() else f" --project {shlex.quote(str(project.root))}"
    ci = " --ci" if flags["ci"] else ""
    return f"To go on from the finished tables: platform-assets{folder} validate --resume --run-id {run_id}{ci}"


def _discovered(
    project: Project, flags: dict[str, Any], include: list[str], path: Path | None, to_run: bool
) -> Path | None:
    from platform_assets.migration.config.auto_config import discover
    from platform_assets.storage.atomic import replacing

    variables = Project.open(project.root, flags["env"]).variables
    text, flags["not_discovered"] = discover(variables, flags["target_schema"], include, flags["exclude"], project.root)
    if not to_run:
        click.echo(text, nl=False)
    elif not path:
        path = project.data / "discovered" / "auto.yml"
    if path:
        if path.exists() and path.read_bytes() != text.encode():  # Someone may have corrected it by hand.
            backups = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
            backup = next(each for each in backups if not each.exists())
            say(f"What was in {path.name} is now in {path.rename(backup)}.")
        with replacing(path) as temporary:
            temporary.write_bytes(text.encode())
        say(f"The config is in {path}.")
    return path
