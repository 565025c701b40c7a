"""Finds the source objects at the top level of `sources/*.py`."""

import sys
import traceback
import types
from pathlib import Path

from pydantic import ValidationError

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import describe_errors
from platform_assets.ingestion.sources.source import Source

# The folder is a package under this name, so one file can import another: `from .shared import Row`.
_PACKAGE = "sources"


def discover(folder: Path) -> list[Source]:
    for name in [name for name in sys.modules if name.partition(".")[0] == _PACKAGE]:
        del sys.modules[name]
    package = sys.modules[_PACKAGE] = types.ModuleType(_PACKAGE)
    package.__path__ = [str(folder)]
    found: dict[str, tuple[Source, Path]] = {}
    for file in sorted(folder.glob("[!.]*.py")):
        for source in vars(_run(file)).values():
            if isinstance(source, Source):
                first, home = found.setdefault(source.table_name.lower(), (source, file))
                if first is not source:
                    raise ConfigError(
                        f"sources/{home.name} and sources/{file.name} declare two sources with the table_name "
                        f"{source.table_name}. Give each its own."
                    )
    return [source for source, _ in found.values()]


def _run(file: Path) -> types.ModuleType:
    name = f"{_PACKAGE}.{file.stem}"
    if name in sys.modules:
        return sys.modules[name]
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__, module.__package__ = str(file), _PACKAGE
    try:
        # Not imported: cached bytecode misses an edit of the same size within the same second.
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        line = f", line {lines[-1]}" if lines else ""
        cause = describe_errors(error) if isinstance(error, ValidationError) else f"{type(error).__name__}: {error}"
        raise ConfigError(f"sources/{file.name}{line}: {cause}") from error
    return module
