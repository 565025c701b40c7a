"""Where runs are stored: `migrations/<run id>/`, with `run.json` and a file of differences for each table.

That folder and `reports/` are in the project's `data`, or in a lake that several machines share.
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

RECORD, CHECKPOINT = "run.json", ".checkpoint.json"
_RUN_ID = re.compile(r"\w[\w.:+=-]{0,119}", re.ASCII)
_TEMP_REPORT = re.compile(r"\.(.*)\.(json|pdf|repair\.sql|ddl\.sql)\.draft")
_TABLE_FILE_SUFFIXES = (".parquet", ".repair.json", CHECKPOINT)


class NoSuchRun(ConfigError):
    pass


def _name(run_id: str, file: str = "") -> str:
    if not _RUN_ID.fullmatch(run_id):
        raise NoSuchRun("A run id is up to 120 letters, digits and . _ - : + =, and starts with a letter or a digit.")
    return f"migrations/{run_id}/{file}"


def id_at(timestamp: datetime) -> str:
    return f"run-{timestamp:%Y-%m-%dT%H-%M-%S}"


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
    """With a `shared` lake it writes there, and still reads the runs that are in the project's own folder."""

    def __init__(self, project: Project, shared: LakeFiles | None = None) -> None:
        self._local = LakeFiles(project.data)
        self.files = shared or self._local

    def storage_of(self, run_id: str) -> LakeFiles:
        """The shared lake, unless only this machine has the run."""
        name = _name(run_id, RECORD)
        only_here = (self._local.root / name).exists() and name not in self._shared_names(run_id)
        return self._local if only_here else self.files

    def _shared_names(self, run_id: str) -> list[str]:
        return [] if self.files == self._local else self.files.names(_name(run_id).rstrip("/"))

    def folder(self, run_id: str) -> Path:
        """The run's folder on this machine. Use `file` to fetch one of its files."""
        return self.storage_of(run_id).root / _name(run_id)

    def file(self, run_id: str, file: str) -> Path:
        storage, name = self.storage_of(run_id), _name(run_id, file)
        if file == RECORD:
            return fetch(storage, name)
        storage.ensure_local([name])  # It is named by its content, so it never changes.
        return storage.root / name

    def new_id(self) -> str:
        """Two runs that start in the same second get different ids."""
        stem = id_at(datetime.now(UTC))
        if self.files != self._local:
            return f"{stem}-{secrets.token_hex(4)}"
        for number in count(1):
            run_id = stem if number == 1 else f"{stem}-{number}"
            try:
                self.folder(run_id).mkdir(parents=True)
            except FileExistsError:
                continue
            return run_id
        raise AssertionError

    def archive(self, run_id: str) -> str | None:
        """An id may be used again. The earlier run's record, with its sign-offs, moves to a name that no id can have."""
        if not self.file(run_id, RECORD).exists():
            return None
        storage, folder = self.storage_of(run_id), _name(run_id).rstrip("/")
        candidates = (f"{folder}~{number}" for number in count(1))
        archived = next(name for name in candidates if not storage.names(name))
        if isinstance(storage, CachedLakeFiles):
            storage.refresh(f"{folder}/")
            _copy(storage.root / folder, storage, archived)
            for name in sorted(storage.names(folder), key=lambda name: not name.endswith(RECORD)):
                storage.remove(name)
        else:
            (storage.root / folder).rename(storage.root / archived)
        return f"{storage.location}/{archived}"

    def share(self, run_id: str) -> None:
        """Copies a run that only this machine has to where new runs go."""
        storage = self.storage_of(run_id)
        if storage != self.files:
            _copy(storage.root / _name(run_id), self.files, _name(run_id).rstrip("/"))

    def save(self, run: Run) -> None:
        run.format = FORMAT
        with self.files.writing(_name(run.run_id, RECORD)) as temp_file:
            temp_file.write_text(run.model_dump_json(indent=1), encoding="utf-8")

    def add_table_files(self, run_id: str, folder: Path) -> None:
        """Stores the files of differences and repairs that the checks wrote to `folder`."""
        for path in list(folder.glob("[!.]*")):
            self.files.put(path, _name(run_id, path.name))

    def save_checkpoint(self, run_id: str, file: str, text: str) -> None:
        with self.files.writing(_name(run_id, file)) as temp_file:
            temp_file.write_text(text, encoding="utf-8")

    def checkpoints(self, run_id: str) -> dict[str, Path]:
        """This machine's copies, by file name."""
        names = [name for name in self.files.names(_name(run_id).rstrip("/")) if name.endswith(CHECKPOINT)]
        self.files.ensure_local(names)
        return {name.rpartition("/")[2]: self.files.root / name for name in names}

    def remove_unreferenced_files(self, run: Run) -> None:
        """Checkpoints go first, so that none is left without the files that it names."""
        referenced = {name for table in run.tables.values() for name in (table.file, table.repair)}
        names = self.files.names(_name(run.run_id).rstrip("/"))
        for name in sorted(names, key=lambda name: not name.endswith(CHECKPOINT)):
            if name.endswith(_TABLE_FILE_SUFFIXES) and name.rpartition("/")[2] not in referenced:
                self.files.remove(name)

    def remove(self, run_id: str) -> None:
        """The record goes last, so a removal that was cut short is found again."""
        storage, local = self.storage_of(run_id), self.folder(run_id)
        for name in sorted(storage.names(_name(run_id).rstrip("/")), key=lambda name: name.endswith(RECORD)):
            storage.remove(name)
        shutil.rmtree(local, ignore_errors=True)
        # The console's record of a launch is on this machine. Alone, it would show as a run that could not start.
        if not (self._local.root / _name(run_id, RECORD)).exists():
            shutil.rmtree(self._local.root / _name(run_id), ignore_errors=True)

    def temp_files(self) -> list[tuple[str, Path]]:
        """Records and reports on disk that are being written, or were when their run was killed, each with its id."""
        root = self.files.root
        records = [(path.parent.name, path) for path in root.glob("migrations/*/.*.draft")]
        reports = [(_TEMP_REPORT.sub(r"\1", path.name), path) for path in root.glob("reports/.*.draft")]
        return records + reports

    def read(self, run_id: str) -> Run:
        path = self.file(run_id, RECORD)
        if not path.exists():
            latest = ", ".join(list(self.versions())[:5]) or "none"
            raise NoSuchRun(f"There is no run {run_id} in {self.files.location}/migrations. The latest: {latest}.")
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise NewerFormat(path, stored["format"], FORMAT)
            return Run.model_validate(stored)
        except (ValidationError, ValueError, KeyError, TypeError):
            place = f"{self.storage_of(run_id).location}/{_name(run_id, RECORD)}"
            raise CouldNotRun(f"{place} is damaged. Restore it from a backup, or remove its folder.") from None

    def versions(self) -> dict[str, tuple[int, str]]:
        """By run id, a value that changes whenever the record does. The record that was written last comes first."""
        found = _versions(self._local) | ({} if self.files == self._local else _versions(self.files))
        latest_first = sorted(found.items(), key=lambda each: each[1], reverse=True)
        return {run_id: version for run_id, version in latest_first if _RUN_ID.fullmatch(run_id)}


def _copy(folder: Path, files: LakeFiles, to: str) -> None:
    """The record comes last, so whatever it names is there."""
    for path in [*(path for path in folder.iterdir() if path.name.endswith(_TABLE_FILE_SUFFIXES)), folder / RECORD]:
        with files.writing(f"{to}/{path.name}") as temp_file:
            shutil.copyfile(path, temp_file)
