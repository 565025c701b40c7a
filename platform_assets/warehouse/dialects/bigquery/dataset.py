"""A BigQuery dataset as the warehouse."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import google.cloud.bigquery as bigquery
import sqlalchemy as sa
from google.api_core.exceptions import NotFound

from platform_assets.core.errors import ConfigError, CouldNotRun, Dropped
from platform_assets.warehouse.dialects.bigquery.dialect import BigQuerySession
from platform_assets.warehouse.dialects.bigquery.jobs import ERRORS, REQUEST_OPTIONS, Jobs, cause_of, is_transient
from platform_assets.warehouse.dialects.bigquery.lock import Lock
from platform_assets.warehouse.dialects.bigquery.transaction import Transaction
from platform_assets.warehouse.primitives.bigquery import connect
from platform_assets.warehouse.session import Session


class BigQueryWarehouse:
    def __init__(self, url: sa.URL, key_file: str | None, batch_size: int) -> None:
        if not url.host or url.username or url.query:
            raise ConfigError("For BigQuery, write DATABASE_URL as bigquery://project/dataset, with nothing more.")
        self._name, self._batch_size = f"{url.host}.{url.database}", batch_size
        self._client = connect(url.host, key_file)
        self._threads = threading.Lock()  # This process's writers queue here, so that they do not poll BigQuery.

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self._threads, self._jobs() as jobs:
            lock, freed = Lock(jobs), False
            try:
                lock.acquire()
                transaction = Transaction(jobs, lock)
                yield BigQuerySession(jobs, transaction, self._batch_size)
                freed = transaction.commit()
            finally:
                if not freed:
                    jobs.close()  # Otherwise the release could join the transaction of a script that failed.
                    lock.release()

    @contextmanager
    def reading(self, stages: bool = False) -> Iterator[Session]:
        with self._jobs() as jobs:
            yield BigQuerySession(jobs, Transaction(jobs, None), self._batch_size)

    def release(self) -> None:
        """No session stays open between transactions."""

    def _dataset(self) -> bigquery.Dataset:
        try:
            dataset = self._client.get_dataset(self._name, **REQUEST_OPTIONS)
        except (NotFound, ValueError):
            raise ConfigError(f"BigQuery has no dataset {self._name}. Create it, or correct DATABASE_URL.") from None
        if dataset.to_api_repr().get("defaultCollation"):
            raise ConfigError(
                f"Text in the dataset {self._name} ignores letter case. Use one with no default collation."
            )
        return dataset

    @contextmanager
    def _jobs(self) -> Iterator[Jobs]:
        try:
            with closing(Jobs(self._client, self._dataset())) as jobs:
                yield jobs
        except ERRORS as error:
            if is_transient(error):
                raise Dropped(
                    f"The warehouse {self._name} is busy or not answering: {cause_of(error)}. Check it, and DATABASE_URL."
                ) from None
            raise CouldNotRun(f"The warehouse {self._name} refused: {cause_of(error)}.") from None
