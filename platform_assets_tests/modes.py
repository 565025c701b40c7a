"""What the tests of write modes share: correcting a DLQ export, and the two other readings of a table."""

import csv
import glob
import io
import json

import duckdb

from platform_assets.ingestion.dlq.exports import write_export
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.replay.current_rows import current_rows, row_rules
from platform_assets.services.doctor import loads
from platform_assets.services.sources import sources_of

DMS = 'changes=Changes(order_by="seq", deleted={"Op": "D"})'
# A source of envelopes, which reads them here as the flat rows that a decoder makes of them.
DECODED = {
    "options": "changes=ChangeFormat()",
    "above": "from platform_assets.ingestion.sources.changes import ChangeFormat",
}
MODES = {
    "merge": "",
    "full_replacement": "full_replacement=True",
    "append": "append=True, same_name='replace'",
    "replace_by": "append=True, replace_by=['id']",
    "changes": DMS,
}


def declare(home, mode, options="", fields="id: int; n: int; seq: int"):
    given = filter(None, ["validation_error_threshold=1, max_delete_share=1", MODES[mode], options])
    home.source(fields, ", ".join(given), grain=[] if "append" in MODES[mode] else ["id"])


def source_of(home, name="t"):
    return next(source for source in sources_of(home.project) if source.table_name == name)


def exported(home, name="t", **corrections):
    """The text of an export of the open rows, with these columns' cells replaced."""
    path = write_export(source_of(home, name), home.dlq(), home.data / "exports", "csv")
    rows = [row | corrections for row in csv.DictReader(io.StringIO(path.read_text("utf-8-sig")))]
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def resend(home, text, name="t", force=False):
    return home.load(text, f"dlq-{name}-20260101-000000.csv", force)


def lake_sql(home, load_ids=None, name="t"):
    rules = json.loads(json.dumps(row_rules(source_of(home, name))))
    with home.stores() as stores, stores.warehouse.reading() as session:
        log = load_log.loads(session, [name])
        chosen = [each for each in log if (each.status == "loaded" if load_ids is None else each.load_id in load_ids)]
        return current_rows(rules, chosen, stores.lake.root, session)


def as_text(rows):
    return sorted("|".join("NULL" if value is None else str(value) for value in row) for row in rows)


def lake_rows(home, load_ids=None, columns="* exclude (_load_id, _line)", name="t"):
    """The rows that a metric would read, on a connection that can read nothing but bronze."""
    with duckdb.connect() as connection:
        bronze = str(home.data / "bronze")
        connection.execute("set allowed_directories = [?, ?]", [bronze, glob.escape(bronze)])
        connection.execute("set enable_external_access = false")
        return as_text(connection.execute(f"select {columns} from ({lake_sql(home, load_ids, name)})").fetchall())


def table_rows(home, columns="*"):
    return sorted(home.rows(columns=columns))


def diagnoses(home, status="fault"):
    return [message for found, message in loads.check(home.project, source_of(home)) if found == status]
