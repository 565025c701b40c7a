"""The BigQuery dialect. Rows go in by a load job from Parquet, and then by MERGE."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from google.api_core.exceptions import BadRequest, ClientError

from platform_assets.core.errors import ConfigError, CouldNotRun
from platform_assets.warehouse.dialects.bigquery import types
from platform_assets.warehouse.dialects.bigquery.jobs import Jobs, cause_of, is_transient, result_of
from platform_assets.warehouse.dialects.bigquery.transaction import Transaction
from platform_assets.warehouse.parquet import plain_batches, plain_schema
from platform_assets.warehouse.primitives.bigquery import SYNTAX
from platform_assets.warehouse.schema import Column, Table
from platform_assets.warehouse.session import NotAQuery, QueryError, QueryResult, Row, Session, ValueQueryError

_MAX_CLUSTERED, _MAX_KEYED = 4, 16
_UNORDERED = ("float", "time")  # Neither can be clustered on, or be in a primary key.


def _refuse_schema(table: str, schema: str | None) -> None:
    """The writers' lock, the location of jobs and the check on collation all belong to the one dataset."""
    if schema:
        raise ConfigError(
            f"schema_name is not supported on BigQuery, where every table goes in the dataset that DATABASE_URL names. "
            f"Remove schema_name from the source {table}, and create a view of its table in {schema} if you need one."
        )


class BigQuerySession(Session):
    syntax = SYNTAX

    def __init__(self, jobs: Jobs, transaction: Transaction, batch_size: int) -> None:
        self._jobs, self._transaction, self._batch_size, self._stages = jobs, transaction, batch_size, count()

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        return self._transaction.execute(sql, parameters)

    def query(self, sql: str) -> QueryResult:
        try:
            if self._jobs.run((sql, ()), dry_run=True).statement_type != "SELECT":
                raise NotAQuery
        except ClientError as error:
            if is_transient(error):
                raise
            raise QueryError(cause_of(error)) from None
        try:
            result = result_of(self._jobs.run((sql, ())))
        except BadRequest as error:
            # The dry run has found the SQL valid. A query that is too costly has another reason.
            if not error.errors or error.errors[0].get("reason") != "invalidQuery" or is_transient(error):
                raise
            raise ValueQueryError(cause_of(error)) from None
        return QueryResult([field.name for field in result.schema], map(tuple, result))

    def columns(self, table: str, schema: str | None = None) -> list[Column]:
        _refuse_schema(table, schema)
        return [types.column_of(table, field) for field in self._jobs.fields(table)]

    def type_of(self, column: Column) -> str:
        return types.type_of(column)

    def fitted(self, table: Table) -> Table:
        return types.fitted(table)

    def has_key(self, table: Table) -> bool:
        if not table.key:
            return True
        # No key is enforced, so the rows themselves have to show it.
        if not {name.lower() for name in table.key} <= {
            column.name.lower() for column in self.columns(table.name, table.schema)
        }:
            return False
        repeated = f"select 1 as one from {self.quote(table.name)} t group by {self.names(table.key, 't.')} having count(*) > 1"
        return not self.count(f"({repeated}) repeated")

    def create(self, table: Table) -> None:
        if self.columns(table.name, table.schema):
            return
        ordered = [column.name for column in table.keys.columns if column.kind not in _UNORDERED]
        can_declare_key = 0 < len(ordered) == len(table.key) <= _MAX_KEYED
        key = f", primary key ({self.names(ordered)}) not enforced" if can_declare_key else ""
        clustered = (table.indexes[0] if table.indexes else ordered)[:_MAX_CLUSTERED]  # Clustering replaces an index.
        cluster_by = f" cluster by {self.names(clustered)}" if clustered else ""
        self._transaction.define(
            f"create table if not exists {self.quote(table.name)} ({self.definitions(self.fitted(table))}{key}){cluster_by}"
        )

    def drop(self, table: str, schema: str | None = None) -> None:
        _refuse_schema(table, schema)
        if self._jobs.fields(table):
            self._transaction.define(f"drop table if exists {self.quote(table)}")

    def dependents(self, table: Table, column: str | None = None) -> list[str]:
        if column is None:
            return []
        stored = self._jobs.table(table.name)
        key = stored.table_constraints and stored.table_constraints.primary_key
        users = {"its primary key": key.columns if key else (), "its clustering": stored.clustering_fields or ()}
        return [user for user, names in users.items() if column.lower() in map(str.lower, names)]

    def alter(self, table: str, before: Column | None, after: Column, schema: str | None = None) -> None:
        _refuse_schema(table, schema)
        alter, name = f"alter table {self.quote(table)}", self.quote(after.name)
        if before is None:
            self._transaction.define(f"{alter} add column if not exists {self.definition(after)}")
            return
        if before.kind != after.kind and after.kind != "decimal":
            raise ConfigError(
                f"BigQuery cannot change column {after.name} of table {table} from {self.type_of(before)} to "
                f"{self.type_of(after)}. Put the field's type back, or give the source a new table_name and load its "
                "files again from the archive."
            )
        if self.type_of(before) != self.type_of(after):
            self._transaction.define(f"{alter} alter column {name} set data type {self.type_of(after)}")
        if after.nullable and not before.nullable:
            self._transaction.define(f"{alter} alter column {name} drop not null")

    @contextmanager
    def stage(self, table: Table, files: Sequence[Path]) -> Iterator[str]:
        import pyarrow.parquet as pq

        # All rows go in one job, because load jobs have a daily quota. The commit still needs the stage after this
        # block, so it ends with the session.
        name, sent = f"_stage_{next(self._stages)}", 0
        with tempfile.TemporaryFile() as file:
            with pq.ParquetWriter(file, plain_schema(table)) as writer:
                for batch in plain_batches(table, files, self._batch_size):
                    writer.write_batch(batch)
                    sent += len(batch)
            loaded = self._jobs.load(name, file, {column.name: types.bare_type(column) for column in table.columns})
        if loaded != sent:
            raise CouldNotRun(f"The warehouse took {loaded:,} of {sent:,} rows, so nothing was loaded.")
        yield f"_SESSION.{name}"

    def differs(self, was: str, now: str, column: Column) -> str:
        return f"(cast({was} as {types.bare_type(column)}) is distinct from {now})"

    def merge(self, table: Table, stage: str) -> tuple[int, int]:
        target, same_key = self.quote(table.name), self.same_key(table, "t", "s")
        values = [self.quote(name) for name in table.names if name not in table.key]
        compared = {self.quote(column.name): column for column in table.compared}
        differs = " or ".join(self.differs(f"t.{name}", f"s.{name}", column) for name, column in compared.items())
        # Counted beforehand, since the MERGE waits for the commit. The lock keeps other loaders out meanwhile.
        new = f"t.{self.quote(table.key[0])} is null"
        ((inserted, updated),) = self.execute(
            f"select count(case when {new} then 1 end), count(case when not ({new}) and ({differs or 'false'}) then 1 end) "
            f"from {stage} s left join {target} t on {same_key}"
        )
        if inserted or updated:
            changes = ", ".join(f"{name} = s.{name}" for name in values)
            when_matched = f"when matched and ({differs}) then update set {changes} " if compared else ""
            self.execute(
                f"merge into {target} t using {stage} s on {same_key} {when_matched}"
                f"when not matched then insert ({self.names(table.names)}) values ({self.names(table.names, 's.')})"
            )
        return inserted, updated
