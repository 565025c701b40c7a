"""A folder in an Azure Blob Storage container."""

from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from azure.core import MatchConditions, exceptions
from azure.storage.blob import BlobProperties, BlobServiceClient

from platform_assets.core import identity
from platform_assets.core.config.deployment import Deployment
from platform_assets.core.errors import ConfigError
from platform_assets.storage.stores.bucket import PART_BYTES, BucketFolder, ListedObject

# The client's default first backoff is 15 s, which is too long for a sensor.
_OPTIONS: dict[str, Any] = {
    "retry_total": 1,
    "initial_backoff": 1,
    "random_jitter_range": 1,
    "max_single_put_size": PART_BYTES,
}
_HOSTS = (".blob.core.windows.net", ".blob.core.usgovcloudapi.net", ".blob.core.chinacloudapi.cn")
_SAME_VERSION: dict[str, Any] = {"match_condition": MatchConditions.IfNotModified}


class AzureFolder(BucketFolder):
    credentials = "AZURE_STORAGE_CONNECTION_STRING or AZURE_STORAGE_ACCOUNT_KEY, or the machine's identity"

    def __init__(self, location: str, deployment: Deployment) -> None:
        service = _service(location, deployment)
        account = service.url.partition("?")[0].rstrip("/")
        if location.startswith("azure://"):
            path = location.removeprefix("azure://")
        elif location.lower().startswith(f"{account}/".lower()):
            path = unquote(location[len(account) + 1 :])
        else:
            raise ConfigError(f"{location} is not in {account}, the account that the AZURE_STORAGE_ settings are for.")
        container, _, prefix = path.partition("/")
        if not container:
            raise ConfigError(f"{location} names no container. Add it, like {account}/container/folder.")
        self._container = service.get_container_client(container)
        super().__init__(location, prefix)

    def _list(self, prefix: str, deep: bool = False) -> Iterator[ListedObject]:
        list_blobs = self._container.list_blobs if deep else self._container.walk_blobs
        for each in list_blobs(prefix or None, include=["metadata"]):
            if isinstance(each, BlobProperties) and not _is_folder(each):
                yield each.name, each.last_modified, each.size, each.etag

    def _subfolders(self, prefix: str) -> Iterator[str]:
        for each in self._container.walk_blobs(prefix or None):
            if not isinstance(each, BlobProperties):
                yield each.name

    def _download(self, key: str, version: str, path: Path) -> None:
        with path.open("wb") as file:
            self._container.download_blob(key, etag=version, decompress=False, **_SAME_VERSION).readinto(file)

    def _upload(self, path: Path, key: str) -> None:
        with path.open("rb") as file:
            self._container.upload_blob(key, file, overwrite=True, validate_content=True)

    def _upload_if_absent(self, path: Path, key: str) -> None:
        with path.open("rb") as file:
            self._container.upload_blob(key, file, overwrite=False, validate_content=True)

    def _delete(self, key: str, version: str) -> None:
        self._container.delete_blob(key, delete_snapshots="include", etag=version, **_SAME_VERSION)

    def _classify_error(self, error: Exception) -> tuple[int | None, str] | None:
        if not isinstance(error, exceptions.AzureError):
            return None
        status, code = getattr(error, "status_code", None), getattr(error, "error_code", None)
        if isinstance(error, exceptions.ClientAuthenticationError):
            status = HTTPStatus.UNAUTHORIZED
        failed = status and status >= HTTPStatus.BAD_REQUEST  # A download can break after its 200.
        return status if failed else None, getattr(code, "value", code) or type(error).__name__


def _is_folder(blob: BlobProperties) -> bool:
    """With a hierarchical namespace, each folder is listed as an empty blob. Tools differ in the mark's letter case."""
    return any(
        (name.lower(), str(value).lower()) == ("hdi_isfolder", "true") for name, value in (blob.metadata or {}).items()
    )


def _service(location: str, deployment: Deployment) -> BlobServiceClient:
    timeout = deployment.store_timeout_seconds
    options: dict[str, Any] = _OPTIONS | {"connection_timeout": timeout, "read_timeout": timeout}
    if given := deployment.azure_storage_connection_string:
        try:
            return BlobServiceClient.from_connection_string(given.get_secret_value(), **options)
        except (ValueError, KeyError):
            raise ConfigError(
                "AZURE_STORAGE_CONNECTION_STRING cannot be read. Copy it again from the storage account's access keys."
            ) from None
    account, url = deployment.azure_storage_account_url, urlsplit(location)
    # The machine's token is sent to this host, so it must look like Azure's.
    if not account and not (url.scheme == "https" and (url.hostname or "").endswith(_HOSTS)):
        raise ConfigError(
            f"{location} is not like https://account.blob.core.windows.net/container/folder. "
            "Write it so, or set AZURE_STORAGE_CONNECTION_STRING."
        )
    key = deployment.azure_storage_account_key
    credential = key.get_secret_value() if key else identity.for_azure(deployment)
    return BlobServiceClient(account or f"https://{url.netloc}", credential, **options)
