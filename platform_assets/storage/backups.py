"""Backs files up before their format is upgraded."""

import logging
import shutil
from collections.abc import Iterable

from platform_assets.storage.lake_files import LakeFiles

log = logging.getLogger(__name__)


def back_up(files: LakeFiles, names: Iterable[str], what: str, version: int) -> None:
    """Call this before the first write in the new format. After a crash, the backup is simply made again."""
    folder = f"backups/{what}-format-{version}"
    for name in names:
        with files.writing(f"{folder}/{name}") as temp_file:
            shutil.copyfile(files.root / name, temp_file)
    log.info("Upgrading %s. Its files of format %d are kept in %s/%s.", what, version, files.location, folder)
