"""The manifest of a custom metric's silver. Replacing it is what commits a build."""

import json
from pathlib import Path

from pydantic import BaseModel

from platform_assets.core.errors import NewerFormat
from platform_assets.core.wording import counted
from platform_assets.metrics.caches import sha256_of
from platform_assets.metrics.checks import CheckResult
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog
from platform_assets.metrics.metric import MetricSpec

FORMAT = 1
_NAME = "silver/manifest.json"


class SilverManifest(BaseModel, frozen=True):
    version: int = 0  # 0 before the first build.
    rules: str = ""  # All that silver and its checks depend on besides bronze.
    bronze: dict[str, int] = {}  # What it was built from, with the rows of each file.
    bronze_hashes: dict[str, str] = {}
    file: str = ""
    size: int = 0
    sha256: str = ""  # The checks hold for exactly this file.
    entries: int = 0
    checks: list[CheckResult] = []
    format: int = FORMAT

    def path(self, lake: Lake) -> Path:
        return lake.data / lake.name(f"silver/{self.file}")

    def is_unchanged(self, lake: Lake) -> bool:
        return self.path(lake).is_file() and sha256_of(self.path(lake)) == self.sha256

    def write(self, lake: Lake) -> None:
        with lake.files.writing(lake.name(_NAME)) as temp_file:
            temp_file.write_text(self.model_dump_json(indent=1), encoding="utf-8")


def read_manifest(lake: Lake) -> SilverManifest:
    """Silver can always be built again, so a manifest that cannot be read counts as none."""
    lake.files.refresh(lake.name("silver/"))
    try:
        stored = json.loads((lake.data / lake.name(_NAME)).read_bytes())
        if stored["format"] > FORMAT:
            raise NewerFormat(lake.name(_NAME), stored["format"], FORMAT)
        return SilverManifest.model_validate(stored)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return SilverManifest()


def rules_of(spec: MetricSpec) -> str:
    return f"{spec.rules.code_version} from {spec.calendar.start_date} on {spec.settings.engine}"


def bronze_of(log: LoadLog) -> dict[str, int]:
    return {load.bronze_path: load.rows for load in log.active}


def why_behind(lake: Lake, spec: MetricSpec, manifest: SilverManifest, log: LoadLog) -> str | None:
    if not manifest.version:
        return "it has not been built"
    if not manifest.path(lake).is_file() or manifest.path(lake).stat().st_size != manifest.size:
        return "its file is missing or was changed"
    if manifest.rules != rules_of(spec):
        return "the rules have changed"
    changed = {path for path, _ in manifest.bronze.items() ^ bronze_of(log).items()}
    return f"{counted(len(changed), 'load')} came or went since it was built" if changed else None
