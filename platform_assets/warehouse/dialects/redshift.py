"""Amazon Redshift, for serving gold. It speaks PostgreSQL's protocol, and takes rows by COPY from S3."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

import sqlalchemy as sa

from platform_assets.core.queries import literal
from platform_assets.storage.stores.bucket import BucketFolder
from platform_assets.warehouse.dialects.postgresql.dialect import PostgreSQLSession
from platform_assets.warehouse.primitives import postgresql
from platform_assets.warehouse.schema import Column, Table
from platform_assets.warehouse.server_session import Driver, label_of
from platform_assets.warehouse.server_warehouse import ServerWarehouse

PORT = 5439
# Both come with the SQLSTATE of an internal error, where PostgreSQL has one for a conflict.
_CONFLICTS = ("Serializable isolation violation", "conflict with concurrent transaction")


class _RedshiftSession(PostgreSQLSession):
    bucket: ClassVar[BucketFolder]
    role: ClassVar[str | None]
    reusable = False
    stage_options = ""  # It has no ON COMMIT.

    @classmethod
    def driver_for(cls, url: sa.URL) -> Driver:
        import psycopg

        given = url.set(drivername="postgresql", port=url.port or PORT).render_as_string(hide_password=False)

        def connect() -> Any:
            # Parameters are bound in the client, because Redshift takes none in some statements.
            return postgresql.connect(f"the {label_of(url)}", given, cursor_factory=psycopg.ClientCursor)

        return Driver(connect, psycopg.Error)

    def begin(self) -> None:
        """Redshift has no advisory locks and enforces no key. Only serving writes here, and it holds its own lock."""

    @staticmethod
    def is_transient(error: Exception) -> bool:
        return PostgreSQLSession.is_transient(error) or any(words in str(error) for words in _CONFLICTS)

    def columns(self, table: str, schema: str | None = None) -> list[Column]:
        """Only the names are real, since serving needs nothing else."""
        where = "table_schema = coalesce(?, current_schema()) and table_name = ? order by ordinal_position"
        found = self.execute(f"select column_name from information_schema.columns where {where}", [schema, table])
        return [Column(name, "text") for (name,) in found]

    def dependents(self, table: Table, column: str | None = None) -> list[str]:
        return []  # Its catalog lacks what PostgreSQL's query reads.

    def type_of(self, column: Column) -> str:
        if column.kind != "text":
            return super().type_of(column)
        # Redshift's lengths are in bytes, and its `text` holds only 256.
        return f"varchar({column.length * 4 if column.length else 65535})"

    @contextmanager
    def stage(self, table: Table, files: Sequence[Path]) -> Iterator[str]:
        stage = f"_stage_{next(self._stages)}"
        self.execute(self._stage_ddl(stage, table))
        for path in files:
            # COPY reads every key that starts with the one given, so it must not be a prefix of another.
            sent = self.bucket.put(path, f"serving/{uuid.uuid4()}.parquet")
            try:
                role = literal(self.role) if self.role else "default"
                self.execute(
                    f"copy {stage} from {literal(f'{self.bucket.location}/{sent.name}')} iam_role {role} format as parquet"
                )
            finally:
                self.bucket.delete(sent)
        yield stage


def redshift(url: sa.URL, bucket: BucketFolder, role: str | None, batch_size: int) -> ServerWarehouse:
    return ServerWarehouse(
        url, type("RedshiftSession", (_RedshiftSession,), {"bucket": bucket, "role": role}), batch_size
    )
