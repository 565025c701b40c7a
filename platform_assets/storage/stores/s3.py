"""A folder on Amazon S3, or on a server that speaks its protocol."""

import base64
import hashlib
import logging
import shutil
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

import urllib3
from boto3.exceptions import S3UploadFailedError
from botocore import exceptions

from platform_assets.storage.stores.bucket import BucketFolder, ListedObject

log = logging.getLogger(__name__)

_LARGEST_SINGLE_UPLOAD = 5 * 10**9
_SMALLEST_IN_PARTS = 8 * 2**20  # boto3's own threshold.
_CONNECTION_ERRORS = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    exceptions.FlexibleChecksumError,
    urllib3.exceptions.HTTPError,
)
# S3 gives these a status of 400 or 409, though the same request can work the next time.
_RETRYABLE_CODES = ("RequestTimeout", "BadDigest", "ConditionalRequestConflict", "OperationAborted")


class S3Folder(BucketFolder):
    credentials = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the machine's role"

    def __init__(self, location: str, client: Any) -> None:
        self._client, self._takes_conditions = client, True
        self._bucket, _, prefix = location.partition("://")[2].partition("/")
        super().__init__(location, prefix)

    def _list(self, prefix: str, deep: bool = False) -> Iterator[ListedObject]:
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self._bucket, Prefix=prefix, **({} if deep else {"Delimiter": "/"})
        )
        for page in pages:
            for each in page.get("Contents", ()):
                yield each["Key"], each["LastModified"], each["Size"], each["ETag"]

    def _subfolders(self, prefix: str) -> Iterator[str]:
        paginator = self._client.get_paginator("list_objects_v2")
        for page in paginator.paginate(Bucket=self._bucket, Prefix=prefix, Delimiter="/"):
            yield from (each["Prefix"] for each in page.get("CommonPrefixes", ()))

    def _download(self, key: str, version: str, path: Path) -> None:
        response = self._client.get_object(Bucket=self._bucket, Key=key, IfMatch=version)
        with path.open("wb") as file:
            shutil.copyfileobj(response["Body"], file, 2**20)

    def _upload(self, path: Path, key: str) -> None:
        if path.stat().st_size < _SMALLEST_IN_PARTS:
            self._put_object(path, key)
        else:
            self._client.upload_file(str(path), self._bucket, key)

    def _put_object(self, path: Path, key: str, **conditions: str) -> None:
        """Without Content-MD5, SeaweedFS stores an empty object when a client dies between its headers and its body."""
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).digest()
            file.seek(0)
            self._client.put_object(
                Bucket=self._bucket, Key=key, Body=file, ContentMD5=base64.b64encode(digest).decode(), **conditions
            )

    def _upload_if_absent(self, path: Path, key: str) -> None:
        """It takes one request, since boto3's upload in parts accepts no condition."""
        if self._takes_conditions and path.stat().st_size <= _LARGEST_SINGLE_UPLOAD:
            try:
                self._put_object(path, key, IfNoneMatch="*")
                return
            except exceptions.ClientError as error:
                if error.response["Error"].get("Code") != "NotImplemented":
                    raise
            self._takes_conditions = False
            log.warning(
                "%s has no conditional writes, so a delayed upload could overwrite a newer file.", self.location
            )
        self._upload(path, key)

    def _delete(self, key: str, version: str) -> None:
        try:
            self._client.delete_object(Bucket=self._bucket, Key=key, IfMatch=version)
        except exceptions.ClientError as error:
            if error.response["Error"]["Code"] != "NotImplemented":  # Conditional deletes are newer than many servers.
                raise
            self._client.delete_object(Bucket=self._bucket, Key=key)

    def _classify_error(self, error: Exception) -> tuple[int | None, str] | None:
        if isinstance(error, S3UploadFailedError) and isinstance(error.__context__, exceptions.ClientError):
            error = error.__context__
        if isinstance(error, exceptions.ClientError):
            code = error.response["Error"].get("Code", "no code")
            if code in _RETRYABLE_CODES:
                return None, code
            return error.response["ResponseMetadata"]["HTTPStatusCode"], code
        if isinstance(error, _CONNECTION_ERRORS):
            return None, type(error).__name__
        if isinstance(error, exceptions.BotoCoreError):  # No credentials, or a name that no bucket can have.
            return HTTPStatus.BAD_REQUEST, type(error).__name__
        return None
