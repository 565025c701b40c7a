"""Imports the files of a `sources/` folder as a package, so that one can import another.

The package is not registered as `sources`: a program that embeds the project may have a package of that name, or open
a second project. Its files can still write `from .shared import Row` or `from sources.shared import Row`.
"""

import builtins
import hashlib
import sys
import types
from collections.abc import Sequence
from functools import partial
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

_PREFIX, _ALIAS = "_platform_assets_sources_", "sources"


class SourcePackage:
    """Making one forgets what was imported from that folder before."""

    def __init__(self, folder: Path) -> None:
        self.name = _PREFIX + hashlib.sha256(bytes(folder)).hexdigest()[:12]
        _forget(self.name)
        if list(getattr(sys.modules.get(_ALIAS), "__path__", ())) == [_FALLBACK.folder]:
            _forget(_ALIAS)
        _FALLBACK.folder = str(folder)
        sys.modules[self.name] = types.ModuleType(self.name)
        sys.modules[self.name].__path__ = [str(folder)]
        if _FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _FINDER)
            sys.meta_path.append(_FALLBACK)

    def load(self, file: Path) -> types.ModuleType:
        """Unlike an import, this takes any file name."""
        name = f"{self.name}.{file.stem}"
        if name not in sys.modules:
            loader = _Loader(name, str(file))
            module = sys.modules[name] = module_from_spec(ModuleSpec(name, loader))
            module.__file__, module.__package__ = str(file), self.name
            setattr(sys.modules[self.name], file.stem, module)
            loader.exec_module(module)
        return sys.modules[name]

    def as_users_know_it(self, message: str) -> str:
        return message.replace(self.name, _ALIAS)


def _forget(package: str) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]


def _import(
    package: str, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
) -> Any:
    """`__import__` for the package's files. `sources` means their folder, if that has the module."""
    first, dot, module = name.partition(".")
    if level == 0 and first == _ALIAS:
        wanted = [module.partition(".")[0]] if module else fromlist or ()
        if all(PathFinder.find_spec(each, sys.modules[package].__path__) for each in wanted):
            name = f"{package}{dot}{module}"
    return builtins.__import__(name, globals, locals, fromlist, level)


class _Loader(SourceFileLoader):
    def exec_module(self, module: types.ModuleType) -> None:
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": partial(_import, self.name.partition(".")[0])}
        # From the text each time: cached bytecode misses an edit of the same size within the same second.
        exec(self.source_to_code(self.get_data(self.path), self.path), vars(module))


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(_PREFIX) else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Fallback(MetaPathFinder):
    """For code outside the folder, and `importlib`: where nothing else is named `sources`, the latest folder is."""

    folder = ""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name != _ALIAS:
            return None
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [self.folder]
        return spec


_FINDER, _FALLBACK = _Finder(), _Fallback()
