"""A folder in a Google Cloud Storage bucket."""

from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path

import requests
import urllib3
from google.api_core import exceptions
from google.auth.credentials import Credentials
from google.auth.exceptions import GoogleAuthError, TransportError
from google.cloud.storage import Client
from google.cloud.storage.exceptions import DataCorruption
from google.cloud.storage.retry import DEFAULT_RETRY

from platform_assets.storage.stores.bucket import PART_BYTES, BucketFolder, ListedObject

# By default the client retries for two minutes, which is too long for a sensor.
_RETRY = DEFAULT_RETRY.with_timeout(2)
_CONNECTION_ERRORS = (
    exceptions.RetryError,
    requests.RequestException,
    urllib3.exceptions.HTTPError,
    ConnectionError,
    TransportError,
    DataCorruption,
)


class GCSFolder(BucketFolder):
    credentials = "GOOGLE_APPLICATION_CREDENTIALS, or the machine's service account"

    def __init__(self, location: str, credentials: Credentials, endpoint: str | None, timeout: float) -> None:
        bucket, _, prefix = location.partition("://")[2].partition("/")
        client = Client(project=None, credentials=credentials, client_options={"api_endpoint": endpoint})
        self._bucket = client.bucket(bucket)
        self._options = {"retry": _RETRY, "timeout": timeout}
        super().__init__(location, prefix)

    def _list(self, prefix: str, deep: bool = False) -> Iterator[ListedObject]:
        for each in self._bucket.list_blobs(prefix=prefix, delimiter=None if deep else "/", **self._options):
            yield each.name, each.updated, each.size, str(each.generation)

    def _subfolders(self, prefix: str) -> Iterator[str]:
        for page in self._bucket.list_blobs(prefix=prefix, delimiter="/", **self._options).pages:
            yield from page.prefixes

    def _download(self, key: str, version: str, path: Path) -> None:
        blob = self._bucket.blob(key)
        blob.download_to_filename(str(path), raw_download=True, if_generation_match=int(version), **self._options)

    def _upload(self, path: Path, key: str) -> None:
        self._bucket.blob(key, chunk_size=PART_BYTES).upload_from_filename(str(path), **self._options)

    def _upload_if_absent(self, path: Path, key: str) -> None:
        blob = self._bucket.blob(key, chunk_size=PART_BYTES)
        blob.upload_from_filename(str(path), if_generation_match=0, **self._options)

    def _delete(self, key: str, version: str) -> None:
        self._bucket.blob(key).delete(if_generation_match=int(version), **self._options)

    def _classify_error(self, error: Exception) -> tuple[int | None, str] | None:
        if isinstance(error, exceptions.GoogleAPICallError):
            return error.code, type(error).__name__
        if isinstance(error, _CONNECTION_ERRORS):
            return None, type(error).__name__
        if isinstance(error, GoogleAuthError):
            return HTTPStatus.UNAUTHORIZED, type(error).__name__
        return None
