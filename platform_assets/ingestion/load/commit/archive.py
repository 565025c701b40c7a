"""The step after the commit, which moves the file out of the inbox and clears the intent record."""

from dataclasses import replace
from pathlib import Path

from platform_assets import telemetry
from platform_assets.core.errors import CouldNotRun, Dropped, is_transient
from platform_assets.ingestion.inbox import archiving
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.outcome import IN_FLIGHT
from platform_assets.ingestion.load.stores import Stores


def finish(stores: Stores, load: Load, location: str, version: str, scratch: Path, is_retry: bool = False) -> Load:
    """Returns the load with the location that its file really has, which may differ from the committed one."""

    def record(destination: str | None) -> None:
        nonlocal load
        if destination == load.kept_path:
            return
        message = load.message
        if not destination:
            lost = f"{load.source_filename} was replaced or removed before it could be moved, so no copy is kept."
            message = f"{message or ''}\n{lost}".strip()
        load = replace(load, kept_path=destination, message=message)
        with stores.warehouse.writing() as session:
            load_log.record_move(session, load)

    if load.kept_path:
        try:
            with telemetry.span("move"):
                archiving.move_file(stores.folders, load, location, version, scratch, record, is_retry)
        except (CouldNotRun, OSError) as error:
            message = f"Load {load.load_id} is committed, and the next run moves {load.source_filename}. {error}"
            if is_transient(error):
                raise Dropped(message) from None
            raise CouldNotRun(message) from None
    stores.state.write(IN_FLIGHT, load.source, None)
    return load
