"""The state store: small facts that must outlive a crash and have no place in the warehouse or the lake."""

from pathlib import Path
from typing import Any

import sqlalchemy as sa

from platform_assets.core.errors import NewerFormat
from platform_assets.core.queries import query

FORMAT = 1


class StateStore:
    """JSON values by topic and key."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        url = sa.URL.create("sqlite", database=str(path))
        self._engine = sa.create_engine(url, poolclass=sa.NullPool, connect_args={"timeout": 60})
        self._facts = sa.table("facts", sa.column("topic"), sa.column("key"), sa.column("value", sa.JSON))
        with self._engine.begin() as connection:
            connection.exec_driver_sql(query("state/facts"))
            connection.execute(sa.text(query("state/stamp_format")), {"format": f'{{"version": {FORMAT}}}'})
        if (found := self.read("format")["state"]["version"]) > FORMAT:
            raise NewerFormat(path, found, FORMAT)

    def read(self, topic: str) -> dict[str, Any]:
        with self._engine.connect() as connection:
            rows = connection.execute(sa.select(self._facts).where(self._facts.c.topic == topic))
            return {key: value for _, key, value in rows}

    def write(self, topic: str, key: str, value: dict[str, Any] | None) -> None:
        """Sets one fact. None forgets it."""
        with self._engine.begin() as connection:
            connection.execute(self._facts.delete().where(self._facts.c.topic == topic, self._facts.c.key == key))
            if value is not None:
                connection.execute(self._facts.insert().values(topic=topic, key=key, value=value))
