"""Writes the files that a project starts with. It never overwrites one."""

from importlib.resources import files
from pathlib import Path

from platform_assets.core.project import SETTINGS_FILE, Project
from platform_assets.storage.atomic import replacing
from platform_assets.storage.locks import local_lock


def _write(project: Project, path: Path, template: str) -> bool:
    if path.exists():
        return False
    with local_lock(project.work, "starter"), replacing(path) as temp_file:
        temp_file.write_bytes((files(__package__) / "files" / template).read_bytes())
    return True


def write_project(project: Project) -> list[Path]:
    wanted = {
        project.root / SETTINGS_FILE: "platform.yaml",
        project.root / "workspace.yaml": "workspace.yaml",
        project.root / ".gitignore": "gitignore",
    }
    if not any(project.sources.glob("*.py")):
        wanted[project.sources / "orders.py"] = "orders.py.txt"
        wanted[project.data / "samples" / "orders_2026-01.csv"] = "orders.csv"
        if not project.metric_files:
            wanted[project.root / "metrics" / "revenue.yml"] = "revenue.yml"
    project.inbox.mkdir(parents=True, exist_ok=True)
    prepare_instance(project)
    return [path for path, template in wanted.items() if _write(project, path, template)]


def prepare_instance(project: Project) -> Path:
    """The project's own Dagster instance gets our settings. One that DAGSTER_HOME names elsewhere is left as it is."""
    home = project.dagster_home
    home.mkdir(parents=True, exist_ok=True)
    if home == (project.data / "dagster").resolve():
        _write(project, home / "dagster.yaml", "dagster.yaml")
        _write(project, home / ".nux" / "nux.yaml", "nux.yaml")
    return home
