"""Finds the source objects at the top level of `sources/*.py`."""

import threading
import traceback
import types
from pathlib import Path

from pydantic import ValidationError

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import describe_errors
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_package import SourcePackage

_lock = threading.Lock()


def discover(folder: Path) -> list[Source]:
    found: dict[str, tuple[Source, Path]] = {}
    with _lock:
        package = SourcePackage(folder)
        for file in sorted(folder.glob("[!.]*.py")):
            for source in vars(_run(package, file)).values():
                if isinstance(source, Source):
                    first, first_file = found.setdefault(source.table_name.lower(), (source, file))
                    if first is not source:
                        raise ConfigError(
                            f"sources/{first_file.name} and sources/{file.name} declare two sources with the "
                            f"table_name {source.table_name}. Give each its own."
                        )
    return [source for source, _ in found.values()]


def _run(package: SourcePackage, file: Path) -> types.ModuleType:
    try:
        return package.load(file)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        line = f", line {lines[-1]}" if lines else ""
        cause = describe_errors(error) if isinstance(error, ValidationError) else f"{type(error).__name__}: {error}"
        raise ConfigError(f"sources/{file.name}{line}: {package.as_users_know_it(cause)}") from error
