"""A project folder for a test to work in: through the libraries, which is quick, or through the command line."""

import json
import os
import subprocess
import sys
import uuid
from contextlib import contextmanager
from datetime import date
from itertools import count

from platform_assets.core.project import Project
from platform_assets.core.state import open_state
from platform_assets.ingestion.dlq import dead_letters as dlq
from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.load import load_log, undo
from platform_assets.ingestion.load.loader import Loader
from platform_assets.ingestion.load.stores import Stores
from platform_assets.metrics.days import days_from
from platform_assets.metrics.gold import reading
from platform_assets.metrics.gold.publish import publish
from platform_assets.metrics.history.versions import read_history
from platform_assets.services.folders import folders_of, lake_files
from platform_assets.services.metrics.catalog import open_metric
from platform_assets.services.sources import sources_of
from platform_assets.warehouse.connect import open_warehouse
from platform_assets_tests import warm

HEADER = "id,name,amount,day\n"
FIELDS = "id: int; name: str; amount: Money; day: date"
COMMAND = [sys.executable, "-m", "platform_assets"]

FEED_HEADERS = {
    "purchase": "purchase_id,buyer_id,prod_item_id,order_date,release_date,producer_id,purchase_partition,"
    "prod_item_partition,purchase_total_value,purchase_status,transaction_datetime,transaction_date",
    "product_item": "prod_item_id,prod_item_partition,product_id,item_quantity,purchase_value,"
    "transaction_datetime,transaction_date",
    "purchase_extra_info": "purchase_id,purchase_partition,subsidiary,transaction_datetime,transaction_date",
}
_SOURCE = """\
import enum, re, uuid
from datetime import *
from decimal import Decimal
from typing import *
from pydantic import *
from platform_assets import *

{above}

class Row(TableModel):
    {fields}

T = {kind}(file_pattern="{name}*", source_model=Row, table_name="{name}", grain={grain}, {options})
"""


def _arrival(day):
    return f"2026-01-{day:02} 09:00:00,2026-01-{day:02}"


def purchase(id_, status="APROVADA", amount="100.00", released=10, arrived=10, item=None):
    """An event of the purchase feed. Days are days of January 2026, unless given as dates."""
    release = f"2026-01-{released:02}" if isinstance(released, int) else released or ""
    return f"{id_},7,{item or id_},2026-01-02,{release},9,202601,202601,{amount},{status},{_arrival(arrived)}"


def extra(id_, subsidiary="nacional", arrived=10):
    return f"{id_},202601,{subsidiary},{_arrival(arrived)}"


def item(id_, quantity=1, value="100.00", arrived=10):
    return f"{id_},202601,5,{quantity},{value},{_arrival(arrived)}"


class Home:
    def __init__(self, root):
        root.mkdir(parents=True, exist_ok=True)
        self.root, self.data, self._files = root, root / "data", count(1)

    @property
    def project(self):
        return Project.open(self.root)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def settings(self, text):
        self.write("platform.yaml", text)

    def variables(self, **values):
        """Adds to `.env`."""
        with (self.root / ".env").open("a") as file:
            file.writelines(f"{name}={value}\n" for name, value in values.items())

    def source(self, fields=FIELDS, options="", kind="CSVSource", name="t", grain=("id",), above=""):
        fields = fields.replace("; ", "\n    ")
        text = _SOURCE.format(fields=fields, options=options, kind=kind, name=name, grain=list(grain), above=above)
        self.write(f"sources/{name}.py", text)

    def drop(self, content, name="t.csv"):
        return self.write(f"data/inbox/{name}", content)

    def names(self, folder):
        return sorted(path.name for path in (self.data / folder).rglob("*") if path.is_file())

    @contextmanager
    def stores(self):
        project = self.project
        with open_warehouse(project) as warehouse:
            yield Stores(lake_files(project), project, warehouse, open_state(project), folders_of(project))

    def ingest(self, force=False, sources=None, run_id=None):
        sources = sources or sources_of(self.project)
        batches, _ = incoming.assign(folders_of(self.project).arrivals(), sources)
        with self.stores() as stores:
            return Loader(stores, run_id or str(uuid.uuid4()), force).load(sources, batches)

    def load(self, content, name="t.csv", force=False):
        """Drops one file and returns what became of it."""
        if not self.project.sources.exists():
            self.source()
        self.drop(content, name)
        outcome = self.ingest(force)
        assert outcome.errors == []
        (load,) = outcome.loads
        return load

    def undo(self, load_id):
        with self.stores() as stores:
            return undo.undo(stores, sources_of(self.project), load_id)

    def _read(self, read):
        with open_warehouse(self.project) as warehouse, warehouse.reading() as session:
            return read(session)

    def sql(self, query):
        return self._read(lambda session: session.execute(query))

    def rows(self, table="t", columns="*"):
        found = self._read(lambda s: s.columns(table) and s.execute(f"select {columns} from {table} order by 1"))
        return ["|".join("NULL" if value is None else str(value) for value in row) for row in found]

    def dlq(self):
        return self._read(dlq.open_rows)

    def dlq_lines(self):
        return [row.file_row_number for row in self.dlq()]

    def log(self):
        return self._read(load_log.loads)

    def drop_feeds(self, purchases=None, extras=None, items=None):
        number = next(self._files)
        for feed, rows in zip(FEED_HEADERS, (purchases, items, extras), strict=True):
            if rows is not None:
                self.drop("\n".join([FEED_HEADERS[feed], *rows, ""]), f"{feed}_{number}.csv")

    def feed(self, purchases=None, extras=None, items=None):
        self.drop_feeds(purchases, extras, items)
        outcome = self.ingest()
        assert outcome.errors == []
        return outcome.loads

    def metric(self, name="gmv"):
        return open_metric(self.project, name)

    def silver(self, name="gmv"):
        with self.metric(name) as metric:
            return metric.build_silver()

    def publish(self, first=date(2026, 1, 8), last=date(2026, 1, 15), name="gmv"):
        with self.metric(name) as metric:
            return publish(metric, days_from(first, last))

    def build(self, name="gmv", **days):
        self.silver(name)
        return self.publish(name=name, **days)

    def gold(self, name):
        with self.metric(name) as metric:
            report = reading.report(metric.lake, read_history(metric.lake), metric.spec.layout)
        return [",".join(map(str, row)) for row in report.rows]

    def gmv(self):
        return self.gold("gmv")

    @property
    def environment(self):
        return {**os.environ, "PATH": f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"}  # noqa: PTH120

    def run(self, *arguments, exits=0, **variables):
        done = subprocess.run(
            [warm.executable(), *map(str, arguments)],
            cwd=self.root,
            env=self.environment | variables,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert done.returncode == exits, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, exits=0):
        return json.loads(self.run(*arguments, "--format", "json", exits=exits).stdout)
