"""Opens the inbox, the folders where files end and the lake, each on the store that its path names."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platform_assets.core import identity
from platform_assets.core.config.deployment import Sftp, read_variables
from platform_assets.core.errors import ConfigError, MissingExtra
from platform_assets.core.project import Project
from platform_assets.storage.atomic import replacing
from platform_assets.storage.lake_files import CachedLakeFiles, LakeFiles
from platform_assets.storage.locks import local_lock
from platform_assets.storage.stores.bucket import BucketFolder
from platform_assets.storage.stores.disk import DiskFolder
from platform_assets.storage.stores.folder import Folder

if TYPE_CHECKING:
    from platform_assets.ingestion.inbox.archiving import Folders

_SCHEME = re.compile(r"^([A-Za-z][A-Za-z0-9+]+)://")
_SHARED_MARK = "shared.txt"
_OWN_FOLDERS = ("archive", "duplicates", "rejected", "bronze", "silver", "gold", "gold_history", "metrics")


@dataclass(frozen=True)
class Paths:
    """For one run, in place of the variables of the same names."""

    directory_path: str | None = None
    archive_path: str | None = None
    duplicate_files_path: str | None = None


def absolute(location: str, start: Path) -> str:
    scheme = _SCHEME.match(location)
    if not scheme:
        return str(start / Path(location).expanduser())
    rest = location[scheme.end() :]
    # A location is printed and stored.
    if scheme[1].lower() == "sftp":
        if not re.fullmatch(r"[^:]+@[\w.-]+(:\d+)?", rest.partition("/")[0]):
            raise ConfigError("Write an SFTP path like sftp://user@host:22/folder. A password goes in SFTP_PASSWORD.")
        return f"sftp://{rest.rstrip('/')}"
    if not re.fullmatch(r"[\w.-]*(:\d+)?", rest.partition("/")[0]) or re.search(r"\?.*=|^[^/]*:.*@", rest):
        raise ConfigError(
            f"A {scheme[0]} path holds a user or a token. Take that out, and give it in its own variable, "
            "such as AWS_SECRET_ACCESS_KEY or AZURE_STORAGE_CONNECTION_STRING."
        )
    return scheme[0].lower() + rest.rstrip("/")


def folders_of(project: Project, paths: Paths | None = None) -> "Folders":
    from platform_assets.ingestion.inbox.archiving import Folders
    from platform_assets.ingestion.inbox.zip_members import Zips

    def chosen(name: str) -> str | None:
        given = getattr(paths, name, None) or getattr(project.deployment, name)
        return absolute(given, project.root) if given else None

    archive = chosen("archive_path")
    folders = Folders(
        open=cache(partial(_open, project, project.overrides.inbox_s3_client)),
        data=project.data,
        inbox=chosen("directory_path") or str(project.inbox),
        destinations={
            "loaded": archive or str(project.data / "archive"),
            "duplicate": chosen("duplicate_files_path") or str(project.data / "duplicates"),
            "rejected": f"{archive or project.data}/rejected",
        },
        zips=Zips(project),
        reserved=[str(project.data), *(str(project.data / name) for name in _OWN_FOLDERS), chosen("lake_path") or ""],
    )
    if folders.inbox in folders.destinations.values():
        raise ConfigError(
            f"{folders.inbox} is the inbox, so files cannot also end there. Give each folder its own path."
        )
    return folders


def lake_files(project: Project) -> LakeFiles:
    # Unless it is set, no secret is fetched for it.
    location = absolute(project.variables["LAKE_PATH"], project.root) if project.variables.is_set("LAKE_PATH") else ""
    # One command without the variable would otherwise start a second history, in the lake that was left behind.
    noted = project.data / "lake.txt"
    last = noted.read_text(encoding="utf-8") if noted.exists() else location
    if last != location:
        raise ConfigError(
            f"This project's lake is {last}. Set LAKE_PATH to that or, if you have moved it, delete {noted}."
        )
    if not location:
        return LakeFiles(project.data)
    if location.startswith("sftp://"):
        raise ConfigError("The lake cannot be on SFTP. Set LAKE_PATH to a folder on disk or on S3.")
    store = _open(project, project.overrides.lake_s3_client, location)

    @cache
    def permit() -> None:
        """Only a write notes the lake, so that a reader with a mistyped path leaves no trace."""
        _agree_on_locks(project, store)
        if not noted.exists():
            with local_lock(project.work, "lake location"), replacing(noted) as temporary:
                temporary.write_text(location, encoding="utf-8")

    if not isinstance(store, BucketFolder):
        return LakeFiles(Path(location), permit=permit)
    copy = project.work / f"lake-{hashlib.sha256(location.encode()).hexdigest()[:12]}"
    return CachedLakeFiles(copy, store, permit=permit)


def _agree_on_locks(project: Project, lake: Folder) -> None:
    """A machine that has only LAKE_PATH may read a shared lake. Its writes would not take the other machines' locks."""
    is_shared, is_marked = project.variables.is_set("STATE_DATABASE_URL"), lake.stat(_SHARED_MARK)
    if is_marked and not is_shared:
        raise ConfigError(
            f"Several machines write to {lake.location}. Set STATE_DATABASE_URL as they do or, if they no longer do, "
            f"delete {_SHARED_MARK} there."
        )
    if is_shared and not is_marked:
        with local_lock(project.work, "lake location") as scratch:
            mark = scratch / _SHARED_MARK
            mark.write_text("Writers share their locks through STATE_DATABASE_URL.\n", "utf-8")
            lake.put(mark, _SHARED_MARK)


def _open(project: Project, given_s3_client: Callable[[], Any] | None, location: str) -> Folder:
    scheme = _SCHEME.match(location)
    if not scheme:
        return DiskFolder(Path(location), optional=Path(location) == project.inbox)
    if scheme[1] not in _STORES:
        raise ConfigError(
            f"{location} is on no store that is known here. Use a path, s3://, gs://, sftp:// or Azure's https://."
        )
    open_store, extra = _STORES[scheme[1]]
    try:
        if scheme[1] == "s3" and given_s3_client:
            return _s3(project, location, given_s3_client())
        return open_store(project, location)
    except ImportError:
        raise MissingExtra(location, extra) from None


def s3_client(project: Project) -> Any:
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError

    # One retry. The loader and the sensor try again themselves.
    timeout = project.deployment.store_timeout_seconds
    config = Config(retries={"max_attempts": 1, "mode": "standard"}, connect_timeout=timeout, read_timeout=timeout)
    try:
        session = identity.for_aws(project.deployment)
        return session.client("s3", endpoint_url=project.deployment.aws_endpoint_url, config=config)
    except (BotoCoreError, ValueError) as error:
        raise ConfigError(f"S3 cannot be opened ({type(error).__name__}). Check the AWS_ variables.") from None


def _s3(project: Project, location: str, client: Any = None) -> Folder:
    from platform_assets.storage.stores.s3 import S3Folder

    return S3Folder(location, client or s3_client(project))


def _azure(project: Project, location: str) -> Folder:
    from platform_assets.storage.stores.azure import AzureFolder

    return AzureFolder(location, project.deployment)


def _gcs(project: Project, location: str) -> Folder:
    from google.auth.credentials import AnonymousCredentials

    from platform_assets.storage.stores.gcs import GCSFolder

    emulator, timeout = project.deployment.storage_emulator_host, project.deployment.store_timeout_seconds
    if emulator:
        return GCSFolder(location, AnonymousCredentials(), emulator, timeout)  # type: ignore[no-untyped-call]
    return GCSFolder(location, identity.for_google(project.deployment.google_application_credentials), None, timeout)


def _sftp(project: Project, location: str) -> Folder:
    from platform_assets.storage.stores.sftp import SftpFolder

    settings = read_variables(Sftp, project.variables)
    files = {name: getattr(settings, name) for name in ("sftp_private_key_file", "sftp_known_hosts")}
    in_project = {name: str(project.root / Path(path).expanduser()) for name, path in files.items() if path}
    return SftpFolder(location, settings.model_copy(update=in_project), project.deployment.store_timeout_seconds)


# By scheme: what opens it, and the extra that has its library.
_STORES: dict[str, tuple[Callable[[Project, str], Folder], str]] = {
    "s3": (_s3, "aws"),
    "gs": (_gcs, "gcp"),
    "sftp": (_sftp, "sftp"),
    "https": (_azure, "azure"),
    "http": (_azure, "azure"),
    "azure": (_azure, "azure"),
}
