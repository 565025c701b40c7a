"""The loader's sources, its log and its DLQ, in the form that metrics ask for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from platform_assets.core.project import Project
from platform_assets.core.state import has_state, open_state
from platform_assets.ingestion.dlq import dead_letters
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.rejections import unresolved
from platform_assets.ingestion.rejections.messages import PULL_AGAIN, how_to_resolve
from platform_assets.ingestion.sources.database_source import pull_name
from platform_assets.ingestion.sources.source import Source
from platform_assets.metrics.loads import LoadLog, SourceLoad
from platform_assets.metrics.monitors.observation import DeadLetters
from platform_assets.storage.lake_files import LakeFiles
from platform_assets.warehouse.connect import open_warehouse

MOST_DLQ_ROWS = 100_000


def read_load_log(project: Project, sources: Collection[str], wait_seconds: float | None = None) -> LoadLog:
    in_flight: list[str] = []
    changed: tuple[SourceLoad, ...] = ()
    if has_state(project):  # Read before the log: a load that ends in between is then in one or the other.
        from platform_assets.ingestion.load.commit.intents import bronze_in_flight
        from platform_assets.services.changed_files import inspect_archived

        state = open_state(project)
        in_flight = bronze_in_flight(state)
        archived = inspect_archived(project, sources)
        # One file stands for all that are unchecked for the same reason.
        unchecked = {reason: file for file, reason in archived.unchecked.items()}
        changed = tuple(
            SourceLoad(file.load_id, file.source, file.name, bronze_path="", rows=0, advice=reason)
            for reason, file in [*(("", each.watched) for each in archived.changed), *unchecked.items()]
        )
    with open_warehouse(project, wait_seconds) as warehouse, warehouse.reading() as session:
        log = load_log.summaries(session, list(sources))

    def with_status(loads: Sequence[load_log.LoadSummary], status: str) -> tuple[SourceLoad, ...]:
        return tuple(
            SourceLoad(
                load_id=load.load_id,
                source=load.source,
                file=load.source_filename,
                bronze_path=load.bronze_path or "",
                rows=load.rows_read - load.rows_invalid,
                loaded_at=load.finished_at,
                deletes=load.deleted,
            )
            for load in loads
            if load.status == status
        )

    rejections = unresolved.unresolved_rejections(log)
    advice = {load.load_id: how_to_resolve(load.load_id, unresolved.name_repeats(load, log)) for load in rejections}
    advice |= {load.load_id: PULL_AGAIN for load in rejections if load.source_filename == pull_name(load.source)}
    rejected = tuple(replace(load, advice=advice[load.load_id]) for load in with_status(rejections, "rejected"))
    return LoadLog(with_status(log, "loaded"), with_status(log, "undone"), rejected, tuple(in_flight), changed)


def may_have_loads(project: Project, sources: Collection[str]) -> bool:
    """False only if no file of these can have loaded. It asks no warehouse, since some bill for each query."""
    return project.variables.is_set("LAKE_PATH") or any((project.data / "bronze" / name).exists() for name in sources)


def open_dlq_rows(project: Project, sources: Collection[str], wait_seconds: float | None = None) -> DeadLetters:
    def cells(source: str, field: str) -> list[str | None]:
        with open_warehouse(project) as warehouse, warehouse.reading() as session:
            return [row.resend_data.get(field) for row in dead_letters.open_rows(session, source, MOST_DLQ_ROWS)]

    with open_warehouse(project, wait_seconds) as warehouse, warehouse.reading() as session:
        return DeadLetters({source: dead_letters.count_open(session, source) for source in sources}, cells)


def with_rows_outside_bronze(
    project: Project, sources: Collection[str], wait_seconds: float | None = None
) -> list[str]:
    """The sources whose table had rows before its first load."""
    with open_warehouse(project, wait_seconds) as warehouse, warehouse.reading() as session:
        log = load_log.summaries(session, list(sources))
        first = {each.source: each.load_id for each in reversed(log) if each.bronze_path}
        return [name for name, load_id in first.items() if load_log.loads(session, load_id=load_id)[0].rows_before]


@dataclass(frozen=True)
class DeclaredSources:
    """A `SourceCatalog`."""

    sources: Sequence[Source]

    def names(self) -> list[str]:
        return [source.table_name for source in self.sources]

    def rules(self, source: str) -> dict[str, Any]:
        from platform_assets.ingestion.load.replay.current_rows import row_rules

        return row_rules(next(each for each in self.sources if each.table_name == source))

    def no_rows(self, source: str) -> str:
        from platform_assets.ingestion.load.replay.current_rows import no_rows

        return no_rows(self.rules(source))


@dataclass(frozen=True)
class LakeTables:
    """A `SourceTables`."""

    project: Project
    files: LakeFiles

    def log(self, sources: Collection[str]) -> LoadLog:
        return read_load_log(self.project, sources)

    def rows(self, source: str, rules: Mapping[str, Any], loads: Collection[int]) -> str:
        from platform_assets.ingestion.load.replay.current_rows import current_rows

        return str(self._select(current_rows, source, rules, loads))

    def incomplete_rows(self, source: str, rules: Mapping[str, Any], loads: Collection[int]) -> str | None:
        from platform_assets.ingestion.load.replay.current_rows import held_back_rows

        return self._select(held_back_rows, source, rules, loads)

    def _select(self, select: Any, source: str, rules: Mapping[str, Any], loads: Collection[int]) -> str | None:
        with open_warehouse(self.project) as warehouse, warehouse.reading() as session:
            chosen = [load for load in load_log.loads(session, [source]) if load.load_id in loads]
            self.files.ensure_local(str(load.bronze_path) for load in chosen)
            sql: str | None = select(rules, chosen, self.files.root, session)
        return sql

    def identity(self, rules: Mapping[str, Any]) -> list[str]:
        return list(rules["grain"] or rules.get("replace_by", ()))
