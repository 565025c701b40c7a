"""Finds the source objects at the top level of `sources/*.py`."""

import builtins
import sys
import threading
import traceback
import types
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import describe_errors
from platform_assets.ingestion.sources.source import Source

# The folder is a package, so one file can import another: `from .shared import Row` or `from sources.shared import Row`.
# It is not registered as `sources`, since a project that embeds ours may have a package of that name.
_PACKAGE, _ALIAS = "_platform_assets_sources", "sources"

_lock = threading.Lock()


def discover(folder: Path) -> list[Source]:
    found: dict[str, tuple[Source, Path]] = {}
    with _lock:
        _reset_package(folder)
        for file in sorted(folder.glob("[!.]*.py")):
            for source in vars(_run(file)).values():
                if isinstance(source, Source):
                    first, first_file = found.setdefault(source.table_name.lower(), (source, file))
                    if first is not source:
                        raise ConfigError(
                            f"sources/{first_file.name} and sources/{file.name} declare two sources with the "
                            f"table_name {source.table_name}. Give each its own."
                        )
    return [source for source, _ in found.values()]


def _reset_package(folder: Path) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == _PACKAGE]:
        del sys.modules[name]
    sys.modules[_PACKAGE] = types.ModuleType(_PACKAGE)
    sys.modules[_PACKAGE].__path__ = [str(folder)]
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def _import(name: str, scope: Any = None, local: Any = None, fromlist: Sequence[str] = (), level: int = 0) -> Any:
    """`__import__` for the folder's files. `sources` means the folder, unless only another package has that module."""
    package, dot, module = name.partition(".")
    if level == 0 and package == _ALIAS:
        wanted = [module.partition(".")[0]] if module else fromlist or ()
        if all(PathFinder.find_spec(each, sys.modules[_PACKAGE].__path__) for each in wanted):
            name = f"{_PACKAGE}{dot}{module}"
    return builtins.__import__(name, scope, local, fromlist, level)


class _Loader(SourceFileLoader):
    def exec_module(self, module: types.ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": _import}
        # From the text each time: cached bytecode misses an edit of the same size within the same second.
        exec(self.source_to_code(self.get_data(self.path), self.path), vars(module))


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{_PACKAGE}.") else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


_FINDER = _Finder()


def _run(file: Path) -> types.ModuleType:
    name = f"{_PACKAGE}.{file.stem}"
    if name in sys.modules:
        return sys.modules[name]
    loader = _Loader(name, str(file))
    spec = spec_from_file_location(name, file, loader=loader, submodule_search_locations=None)
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    setattr(sys.modules[_PACKAGE], file.stem, module)
    try:
        loader.exec_module(module)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        line = f", line {lines[-1]}" if lines else ""
        cause = describe_errors(error) if isinstance(error, ValidationError) else f"{type(error).__name__}: {error}"
        raise ConfigError(f"sources/{file.name}{line}: {cause.replace(_PACKAGE, _ALIAS)}") from error
    return module
