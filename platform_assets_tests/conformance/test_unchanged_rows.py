"""PostgreSQL is sent only the rows that differ. The outcome must be that of sending them all."""

import csv
import io
import random

import pytest
import sqlalchemy as sa

from platform_assets.ingestion.load.table import unchanged_rows
from platform_assets.warehouse.dialects.postgresql import stored_rows
from platform_assets_tests.home import Home

FIELDS = (
    "id: int; a: str; b: str | None; amount: Money; ratio: float | None; ok: bool; day: date; at: datetime | None; "
    "instant: AwareDatetime; clock: time"
)
VALUES = {
    "a": ["x", "X", "x ", "é", "=", "tab\there", "\\N", "two\nlines"],
    "b": ["", "=", "y", "\\"],
    "amount": ["0", "-1.50", "100"],
    "ratio": ["", "1", "0.1", "0.10000000000000002"],
    "ok": ["true", "false"],
    "day": ["2026-01-10", "2026-10-01"],
    "at": ["", "2026-01-10 10:00:00", "2026-01-10 10:00:00.250"],
    "instant": ["2026-01-10 10:00:10Z", "2026-01-10 10:00:10.000001+02:00"],
    "clock": ["10:00:00", "10:00:00.5"],
}


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows([["id", *VALUES], *([key, *row.values()] for key, row in rows.items())])
    return text.getvalue()


@pytest.fixture
def backend():
    return "postgresql"


def by_hand(url, *statements):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


@pytest.fixture
def left_out(monkeypatch):
    """How many rows each load did not send."""
    counts, find = [], stored_rows.find

    def counting(*arguments):
        found = find(*arguments)
        counts.append(found.sum())
        return found

    monkeypatch.setattr(stored_rows, "find", counting)
    monkeypatch.setattr(stored_rows, "_PAGES_AT_ONCE", 2)
    monkeypatch.setattr(unchanged_rows, "MIN_ROWS", 1)
    return counts


@pytest.mark.parametrize(
    "options",
    [
        "lineage_columns=True, audit_query='select (count(*) > 250)::int as whole from {table}'",
        "full_replacement=True, max_delete_share=1",
    ],
)
def test_a_resend_has_the_outcome_of_sending_every_row(tmp_path, running, monkeypatch, left_out, options):
    def story(folder):
        home, url, chance, seen = Home(tmp_path / folder), running("postgresql").new_database(), random.Random(0), []
        by_hand(url, f"alter role loader in database {sa.make_url(url).database} set extra_float_digits = 0")
        home.variables(DATABASE_URL=url, BATCH_SIZE=70)
        home.source(FIELDS, f"{options}, validation_error_threshold=0.5")
        rows = {key: {name: chance.choice(given) for name, given in VALUES.items()} for key in range(300)}
        rows[7]["ratio"] = "0.1"

        def send(**changed):
            load = home.load(as_csv(rows | {int(key[1:]): row for key, row in changed.items()}), force=True)
            columns = ", ".join(["id", *VALUES, *(["_source_load_id"] if "lineage" in options else [])])
            seen.append((load.status, load.inserted, load.updated, load.deleted, home.dlq_lines()))
            seen.append(home.rows(columns=columns.replace("ratio", "float8send(ratio)")))
            return load

        send()
        send()
        for key in chance.sample(range(10, 300), 60):
            name = chance.choice(list(VALUES))
            rows[key][name] = chance.choice(VALUES[name])
        del rows[3]
        send(_5=rows[5] | {"day": "never"}, _300=rows[0])
        by_hand(
            url,
            "delete from t where id = 1",
            "update t set b = case when b is null then '' end where id = 2",
            "update t set ratio = 0.10000000000000002 where id = 7",
        )
        repaired = send()
        assert (repaired.inserted, repaired.updated) == (1, 2)
        home.undo(send(_8=rows[8] | {"a": "new"}).load_id)
        send(_8=rows[8] | {"a": "new"})
        home.source(f"{FIELDS}; more: int = 4", f"{options}, validation_error_threshold=0.5")
        assert send().updated == 299
        return seen

    quick = story("quick")
    assert (left_out[0], left_out[2:]) == (300, [296, 298, 298])
    monkeypatch.setattr(unchanged_rows, "MIN_ROWS", 1000)
    assert quick == story("plain")


def test_a_value_that_holds_the_separator_cannot_pass_for_another_row(home, left_out):
    home.source("id: int; a: str; b: str")
    home.load("id,a,b\n1,x,y\x1fz\n")
    assert home.load("id,a,b\n1,x\x1fy,z\n").updated == 1
    assert left_out == [0]


def test_a_nul_that_a_validator_makes_rejects_the_file(home):
    home.source("id: int; a: Annotated[str, AfterValidator(lambda a: a.replace('?', chr(0)))]")
    load = home.load("id,a\n1,fine\n2,what?\n")
    assert (load.status, "row 3" in load.message, "a holds a NUL" in load.message) == ("rejected", True, True)
