"""`Platform`. Each method imports its service when it is called, so that importing the package stays quick."""

import uuid
from collections.abc import Sequence
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from platform_assets.api.errors import plain_errors
from platform_assets.api.frames import frame_of
from platform_assets.api.metric import PlatformMetric
from platform_assets.api.results import IncompleteIngest, LoadResult, ValidationResult
from platform_assets.core.errors import BadData, ConfigError
from platform_assets.core.project import Project

if TYPE_CHECKING:
    import polars as pl

    from platform_assets.ingestion.load.load_log import Load

PathText = str | PathLike[str]


def _names(given: Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _result_of(load: "Load") -> LoadResult:
    return LoadResult(
        file=load.source_filename,
        source=load.source or None,
        status=load.status,
        load_id=load.load_id or None,
        rows_read=load.rows_read,
        rows_invalid=load.rows_invalid,
        inserted=load.inserted,
        updated=load.updated,
        deleted=load.deleted,
        message=load.message,
    )


class Platform:
    """A project folder: by default `$PLATFORM_ASSETS_PROJECT`, or else the current one. Its settings are read once.

    It does the same work as the command line, under the same locks, but starts no Dagster run. Whatever could not run
    raises `CouldNotRun`, with the message that the command line would print.
    """

    @plain_errors()
    def __init__(self, project: PathText | None = None) -> None:
        self._project = Project.open(None if project is None else Path(project))

    @classmethod
    def _of(cls, project: Project) -> Self:
        platform = cls.__new__(cls)
        platform._project = project
        return platform

    def __repr__(self) -> str:
        return f"Platform({str(self._project.root)!r})"

    @plain_errors()
    def ingest(self, files: Sequence[PathText] | PathText | None = None, force: bool = False) -> list[LoadResult]:
        """Loads the inbox, or the named files, which stay where they are. A rejected file is a result, not an error.

        A relative path is from the current folder. `force` loads a duplicate again.
        """
        from platform_assets.services import ingest
        from platform_assets.services.folders import absolute
        from platform_assets.services.sources import current_sources

        given = [files] if isinstance(files, str | PathLike) else files
        if given is not None and not given:
            return []  # An empty list, as from a glob that matched nothing, does not mean the inbox.
        named = [absolute(fspath(file), Path.cwd()) for file in given or ()]
        sources = current_sources(self._project)
        queue = ingest.wait_until_quiet(
            lambda: ingest.find_files(self._project, sources, named),
            self._project.settings.ingest.quiet_seconds,
            only_sftp=True,
        )
        outcome = ingest.load_files(self._project, queue, str(uuid.uuid4()), force)
        results = [_result_of(load) for load in outcome.loads + outcome.waiting + queue.unmatched]
        if outcome.errors:
            raise IncompleteIngest(outcome.errors, results)
        return results

    @plain_errors()
    def pull(self, source: str | None = None, full: bool = False) -> list[LoadResult]:
        """Loads what has changed in the database sources, or in the named one. A source with no change has no result.

        `full` compares every row, even if the source has a cursor. A table that then differs raises `BadData`.
        """
        from platform_assets.services.pull import run
        from platform_assets.services.sources import current_sources

        sources = current_sources(self._project)
        outcome = run.pull(self._project, sources, run.database_sources(sources, source), str(uuid.uuid4()), full)
        results = list(map(_result_of, outcome.loads))
        if outcome.errors:
            raise IncompleteIngest(outcome.errors, results)
        for pulled in outcome.pulls:
            is_rejected = pulled.load is not None and pulled.load.status == "rejected"
            if pulled.check and pulled.check.differs and not is_rejected:
                raise BadData(pulled.check.message)
        return results

    @plain_errors()
    def sql(self, query: str, lake: bool = False) -> "pl.DataFrame":
        """Runs a read-only query on the warehouse or, with `lake`, on views of bronze, silver, gold and history."""
        from platform_assets.services.query import run_query

        with run_query(self._project, query, lake, "lake=True") as result:
            return frame_of(result.columns, result.rows)

    def metric(self, name: str) -> PlatformMetric:
        """The metric that `metrics/<name>.yml` defines, or `gmv`."""
        return PlatformMetric(self._project, name)

    @plain_errors()
    def validate(
        self,
        config: PathText | None = None,
        *,
        force: bool = False,
        tables: Sequence[str] = (),
        exclude: Sequence[str] = (),
        agents: Sequence[str] = (),
        fail_on: Literal["HIGH", "MEDIUM", "LOW"] = "HIGH",
        run_id: str | None = None,
        recheck: str | None = None,
        max_rows_per_second: int | None = None,
    ) -> ValidationResult:
        """Compares a migration's target with its source, and writes the reports. The options are those of `validate`.

        Without `force`, a run that a gate blocks is returned as paused. Decide on it with `validate --resume`.
        """
        from platform_assets.migration.reports import report
        from platform_assets.migration.run.record import Request
        from platform_assets.services.migration import validate
        from platform_assets.services.migration.configs import find_config

        if fail_on not in ("HIGH", "MEDIUM", "LOW"):
            raise ConfigError("`fail_on` is HIGH, MEDIUM or LOW.")
        if max_rows_per_second is not None and max_rows_per_second < 1:
            raise ConfigError("`max_rows_per_second` is 1 or more.")
        if recheck and config is None:
            config = self._project.root / validate.open_run_store(self._project).read(recheck).request.config
        path = find_config(self._project, None if config is None else Path(config))
        validation = validate.open_validation(self._project, path)
        request = Request(
            config=str(path),
            force=force,
            tables=_names(tables),
            exclude=_names(exclude),
            agents=_names(agents),
            fail_on=fail_on,
            recheck=recheck,
            max_rows_per_second=max_rows_per_second,
        )
        run = validate.finish(validation, validation.starting(request, run_id))
        document = report.document(run)
        return ValidationResult(
            run_id=run.run_id,
            overall_status=document["overall_status"],
            go_live_blocked=document["go_live_blocked"],
            verdict=document["verdict"],
            exit_code=run.exit_code,
            report=document,
            _uncompared=run.unreconciled,
            _read_differences=partial(validate.differences, validate.open_run_store(self._project), run),
        )
