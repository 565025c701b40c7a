"""Where runs are kept: `migrations/<run id>/`, with `run.json` and a file of differences for each table.

That folder and `reports/` lie in the project's `data`, or in a lake that several machines share.
"""

import json
import re
import secrets
import shutil
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from pydantic import ValidationError

from platform_assets.core.errors import ConfigError, CouldNotRun, NewerFormat
from platform_assets.core.project import Project
from platform_assets.migration.run.record import FORMAT, Run
from platform_assets.storage.lake_files import CachedLakeFiles, LakeFiles

RECORD = "run.json"
_RUN_ID = re.compile(r"\w[\w.:+=-]{0,119}", re.ASCII)
_REPORT_DRAFT = re.compile(r"\.(.*)\.(json|pdf|repair\.sql)\.draft")
_OF_TABLES = (".parquet", ".repair.json")


class NoSuchRun(ConfigError):
    pass


def _name(run_id: str, file: str = "") -> str:
    if not _RUN_ID.fullmatch(run_id):
        raise NoSuchRun("A run id is up to 120 letters, digits and . _ - : + =, and starts with a letter or a digit.")
    return f"migrations/{run_id}/{file}"


def id_at(moment: datetime) -> str:
    return f"run-{moment:%Y-%m-%dT%H-%M-%S}"


def fetch(files: LakeFiles, name: str) -> Path:
    """This machine's copy of a file that can change. There is none if another machine has removed the file."""
    if isinstance(files, CachedLakeFiles) and not files.store.stat(name):
        (files.root / name).unlink(missing_ok=True)
    else:
        files.refresh(name)
    return files.root / name


def _versions(files: LakeFiles) -> dict[str, tuple[int, str]]:
    if isinstance(files, CachedLakeFiles):
        stored = [(file.name.split("/")[1:], file) for file in files.store.walk("migrations/")]
        return {parts[0]: (file.modified_ns, file.etag) for parts, file in stored if parts[1:] == [RECORD]}
    found = {path.parent.name: path.stat() for path in (files.root / "migrations").glob(f"*/{RECORD}")}
    return {run_id: (stat.st_mtime_ns, str(stat.st_size)) for run_id, stat in found.items()}


class RunStore:
    """With a `shared` lake it writes there, and still reads the runs that lie in the project's own folder."""

    def __init__(self, project: Project, shared: LakeFiles | None = None) -> None:
        self._own = LakeFiles(project.data)
        self.files = shared or self._own

    def home_of(self, run_id: str) -> LakeFiles:
        name = _name(run_id, RECORD)
        only_here = (self._own.root / name).exists() and name not in self._shared_names(run_id)
        return self._own if only_here else self.files

    def _shared_names(self, run_id: str) -> list[str]:
        return [] if self.files == self._own else self.files.names(_name(run_id).rstrip("/"))

    def folder(self, run_id: str) -> Path:
        """On this machine. `file` makes sure that one of its files is there."""
        return self.home_of(run_id).root / _name(run_id)

    def file(self, run_id: str, file: str) -> Path:
        home, name = self.home_of(run_id), _name(run_id, file)
        if file == RECORD:
            return fetch(home, name)
        home.ensure_local([name])  # It is named by its content.
        return home.root / name

    def new_id(self) -> str:
        """Two runs that start in one second get one each."""
        stem = id_at(datetime.now(UTC))
        if self.files != self._own:
            return f"{stem}-{secrets.token_hex(4)}"
        for number in count(1):
            try:
                self.folder(run_id := f"{stem}{f'-{number}' * (number > 1)}").mkdir(parents=True)
            except FileExistsError:
                continue
            return run_id
        raise AssertionError

    def archive(self, run_id: str) -> str | None:
        """An id may be used again. The earlier run's record, with its sign-offs, is kept under a name that no id has."""
        if not self.file(run_id, RECORD).exists():
            return None
        home, folder = self.home_of(run_id), _name(run_id).rstrip("/")
        kept = next(name for n in count(1) if not home.names(name := f"{folder}~{n}"))
        if isinstance(home, CachedLakeFiles):
            home.refresh(f"{folder}/")
            _copy(home.root / folder, home, kept)
            for name in sorted(home.names(folder), key=lambda name: not name.endswith(RECORD)):
                home.remove(name)
        else:
            (home.root / folder).rename(home.root / kept)
        return f"{home.location}/{kept}"

    def share(self, run_id: str) -> None:
        """Copies a run that only this machine has to where new runs go."""
        if (home := self.home_of(run_id)) != self.files:
            _copy(home.root / _name(run_id), self.files, _name(run_id).rstrip("/"))

    def save(self, run: Run) -> None:
        with self.files.writing(_name(run.run_id, RECORD)) as draft:
            draft.write_text(run.model_dump_json(indent=1), encoding="utf-8")

    def add_table_files(self, run_id: str, made: Path) -> None:
        """Takes the tables' files from the folder `made`."""
        for path in list(made.glob("[!.]*")):
            self.files.put(path, _name(run_id, path.name))

    def remove_unreferenced_files(self, run: Run) -> None:
        named = {name for table in run.tables.values() for name in (table.file, table.repair)}
        for name in self.files.names(_name(run.run_id).rstrip("/")):
            if name.endswith(_OF_TABLES) and name.rpartition("/")[2] not in named:
                self.files.remove(name)

    def temp_files(self) -> list[tuple[str, Path]]:
        """Records and reports on disk that are being written, or were when their run was killed, each with its id."""
        root = self.files.root
        records = [(path.parent.name, path) for path in root.glob("migrations/*/.*.draft")]
        reports = [(_REPORT_DRAFT.sub(r"\1", path.name), path) for path in root.glob("reports/.*.draft")]
        return records + reports

    def read(self, run_id: str) -> Run:
        if not (path := self.file(run_id, RECORD)).exists():
            latest = ", ".join(list(self.versions())[:5]) or "none"
            raise NoSuchRun(f"There is no run {run_id} in {self.files.location}/migrations. The latest: {latest}.")
        try:
            if (stored := json.loads(path.read_bytes()))["format"] > FORMAT:
                raise NewerFormat(path, stored["format"], FORMAT)
            return Run.model_validate(stored)
        except (ValidationError, ValueError, KeyError, TypeError):
            place = f"{self.home_of(run_id).location}/{_name(run_id, RECORD)}"
            raise CouldNotRun(f"{place} is damaged. Restore it from a backup, or remove its folder.") from None

    def versions(self) -> dict[str, tuple[int, str]]:
        """By run id, the last to be written first: something that changes whenever its record does."""
        found = _versions(self._own) | ({} if self.files == self._own else _versions(self.files))
        latest_first = sorted(found.items(), key=lambda each: each[1], reverse=True)
        return {run_id: stamp for run_id, stamp in latest_first if _RUN_ID.fullmatch(run_id)}


def _copy(folder: Path, files: LakeFiles, to: str) -> None:
    """The record comes last, so whatever it names is there."""
    for path in [*(path for path in folder.iterdir() if path.name.endswith(_OF_TABLES)), folder / RECORD]:
        with files.writing(f"{to}/{path.name}") as draft:
            shutil.copyfile(path, draft)
