"""Takes the arguments of `dagster dev`."""

import warnings
from functools import partial
from pathlib import Path

import dagster as dg
from dagster._cli import dev
from dagster._cli.utils import get_possibly_temporary_instance_for_cli

from platform_assets.core.project import Project
from platform_assets.defs.instance import open_instance, storage_override


def _share_connections(project: Project) -> None:
    """`dagster dev` hands its instance on to each process that it starts, but has no option to be given one."""
    open_instance(project).dispose()  # It creates the tables.
    home = project.dagster_home
    overrides = storage_override(home, "platform_assets.defs.dev.storage", "SharedSqliteStorage")
    with dg.DagsterInstance.local_temp(str(home), overrides=overrides) as instance:
        opener = partial(get_possibly_temporary_instance_for_cli, instance_ref=instance.get_ref())
    vars(dev)["get_possibly_temporary_instance_for_cli"] = opener


def _has_other_environments(workspace: Path) -> bool:
    """A code location with a Python of its own may be unable to import our storage."""
    text = workspace.read_text(encoding="utf-8") if workspace.exists() else ""
    return "executable_path" in text or "grpc_server" in text


if __name__ == "__main__":
    _project = Project.open()
    if not _has_other_environments(_project.root / "workspace.yaml"):
        _share_connections(_project)
    warnings.filterwarnings("ignore", ".*`dev_command` is superseded")  # By `dg dev`, which needs a project of `dg`.
    dev.dev_command(prog_name="dagster dev", auto_envvar_prefix="DAGSTER_CLI_DEV")
