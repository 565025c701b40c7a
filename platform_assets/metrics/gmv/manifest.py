"""Silver's manifest. Replacing it is what commits a build."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from platform_assets.core.errors import NewerFormat
from platform_assets.metrics.lake import Lake
from platform_assets.storage.lake_files import LakeFiles

FORMAT = 2  # Format 1 has a file for each month, and no `events`.


@dataclass(frozen=True)
class Manifest:
    version: int = 0  # 0 before the first build.
    rules: dict[str, Any] = field(default_factory=dict)
    bronze: list[str] = field(default_factory=list)  # What it was built from.
    files: dict[str, int] = field(default_factory=dict)  # Name and size of each file in purchase_clean/.
    # Of each bronze file. After a lost warehouse, a file can load again under its old name and give other rows.
    events: list[int] = field(default_factory=list)
    format: int = FORMAT

    @classmethod
    def read(cls, silver: Path) -> Self:
        """Silver can always be built again, so a manifest that cannot be read counts as none."""
        try:
            stored = json.loads((silver / "manifest.json").read_bytes())
            if stored["format"] > FORMAT:
                raise NewerFormat(silver, stored["format"], FORMAT)
            return cls(**stored)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return cls()

    def write(self, files: LakeFiles) -> None:
        with files.writing("silver/manifest.json") as temp_file:
            temp_file.write_text(json.dumps(asdict(self), indent=1), encoding="utf-8")

    def paths(self, silver: Path) -> list[Path]:
        return [silver / "purchase_clean" / name for name in self.files]

    def is_whole(self, silver: Path) -> bool:
        sizes = zip(self.paths(silver), self.files.values(), strict=True)
        return all(path.is_file() and path.stat().st_size == size for path, size in sizes)


def week_of(file_name: str) -> str:
    """Its Monday."""
    return file_name.partition(".")[0]


def folder(lake: Lake) -> Path:
    return lake.data / "silver"


def manifest_of(lake: Lake) -> Manifest:
    lake.files.refresh("silver/")
    return Manifest.read(folder(lake))
