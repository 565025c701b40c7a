"""Runs query and load jobs in one dataset, and in one BigQuery session once that is opened."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import count
from typing import IO, Any

import google.cloud.bigquery as bigquery
import requests
from google.api_core import exceptions
from google.auth.exceptions import GoogleAuthError, TransportError
from google.cloud.bigquery.retry import DEFAULT_JOB_RETRY, DEFAULT_RETRY

from platform_assets.warehouse.session import Row

ERRORS = (exceptions.GoogleAPIError, GoogleAuthError, requests.RequestException, ConnectionError, TimeoutError)
# By default the client tries for ten minutes, and waits for a response forever.
REQUEST_OPTIONS: dict[str, Any] = {"retry": DEFAULT_RETRY.with_timeout(60), "timeout": 60}
# BigQuery stops a job after this long, and we wait a little longer to hear of it. Its own limit is six hours or more.
JOB_SECONDS, GRACE_SECONDS = 1800, 60
LOCK_LOST = "another loader took over the lock"

_JOB_RETRY = DEFAULT_JOB_RETRY.with_timeout(120)
_PARAMETER_TYPES = {bool: "BOOL", int: "INT64", float: "FLOAT64", str: "STRING", date: "DATE", datetime: "DATETIME"}
_UNREACHABLE = (exceptions.ServerError, exceptions.RetryError, exceptions.TooManyRequests, TransportError, OSError)
_BUSY = ("concurrent update", "exceeded rate limits", "has expired", LOCK_LOST)

Statement = tuple[str, Sequence[object]]


def is_transient(error: Exception) -> bool:
    return isinstance(error, _UNREACHABLE) or any(words in str(error).lower() for words in _BUSY)


def cause_of(error: Exception) -> str:
    details = getattr(error, "errors", None)
    message = str(details[0].get("message", error) if details else error)
    return message.partition("\n")[0].rstrip(".") or type(error).__name__


def result_of(job: Any) -> Any:
    """The result of a query job that has finished."""
    return job.result(job_retry=None, **REQUEST_OPTIONS)


def rows_of(job: Any) -> Iterator[Row]:
    return (tuple(row) for row in result_of(job))


class Jobs:
    def __init__(self, client: bigquery.Client, dataset: bigquery.Dataset) -> None:
        self._client, self._dataset = client, dataset
        self._session: str | None = None

    def session(self) -> str:
        """Opens the session on first use. Its temporary tables end with it."""
        self._session = self._session or str(self.run(("select 1", ()), create_session=True).session_info.session_id)
        return self._session

    def close(self) -> None:
        if self._session:
            with suppress(*ERRORS):  # BigQuery ends an idle session after a day.
                self.run(("call BQ.ABORT_SESSION()", ()))
            self._session = None

    def _in_session(self) -> list[bigquery.ConnectionProperty]:
        return [bigquery.ConnectionProperty("session_id", self._session)] if self._session else []

    def run(self, *statements: Statement, **options: bool) -> Any:
        """Runs the statements as one job, and returns it when it is done."""
        parameters: list[bigquery.ScalarQueryParameter] = []
        numbers = count()

        def bound(value: Any) -> str:
            if value is None:
                return "null"  # A parameter needs a type, and the literal does not.
            name = f"p{next(numbers)}"
            parameters.append(bigquery.ScalarQueryParameter(name, _PARAMETER_TYPES[type(value)], value))
            return f"@{name}"

        def with_parameters(sql: str, values: Sequence[object]) -> str:
            if not values:
                return sql
            placeholders = [*map(bound, values), ""]
            return "".join(part + placeholder for part, placeholder in zip(sql.split("?"), placeholders, strict=True))

        script = ";\n".join(with_parameters(sql, values) for sql, values in statements)
        config = bigquery.QueryJobConfig(
            default_dataset=self._dataset.reference,
            query_parameters=parameters,
            connection_properties=self._in_session(),
            use_query_cache=False,
            job_timeout_ms=JOB_SECONDS * 1000,
            **options,
        )
        # With any job_retry here, the client tries to start the job for ten minutes, whatever our timeout.
        job = self._client.query(script, config, location=self._dataset.location, job_retry=None, **REQUEST_OPTIONS)
        if not config.dry_run:
            job.result(retry=REQUEST_OPTIONS["retry"], job_retry=_JOB_RETRY, timeout=JOB_SECONDS + GRACE_SECONDS)
        return job

    def select_in(self, script: Any) -> Any:
        """The job of the script's SELECT. Each statement of a script is a job of its own."""
        children = self._client.list_jobs(parent_job=script, **REQUEST_OPTIONS)
        return next(job for job in children if job.statement_type == "SELECT")

    def load(self, name: str, parquet: IO[bytes], types: dict[str, str]) -> int:
        """Makes a temporary table from the file. Returns how many rows it has."""
        self.session()
        config = bigquery.LoadJobConfig(
            source_format="PARQUET",
            schema=[bigquery.SchemaField(column, type_) for column, type_ in types.items()],
            decimal_target_types=["NUMERIC", "BIGNUMERIC"],  # The first that holds every digit.
            connection_properties=self._in_session(),
            job_timeout_ms=JOB_SECONDS * 1000,
        )
        table = bigquery.DatasetReference(self._dataset.project, "_SESSION").table(name)
        job = self._client.load_table_from_file(
            parquet, table, rewind=True, location=self._dataset.location, job_config=config, timeout=600
        )
        job.result(retry=REQUEST_OPTIONS["retry"], timeout=JOB_SECONDS + GRACE_SECONDS)
        return int(job.output_rows or 0)

    def fields(self, table: str) -> list[bigquery.SchemaField]:
        """The table's fields, or none if there is no such table."""
        try:
            return list(self.table(table).schema)
        except exceptions.NotFound:
            return []

    def table(self, name: str) -> bigquery.Table:
        return self._client.get_table(self._dataset.table(name), **REQUEST_OPTIONS)
