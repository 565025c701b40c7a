"""Times, units and NULL words, staged straight from a file. None means that the row is bad."""

import io
import json
from datetime import date, datetime

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import AwareDatetime, create_model

from platform_assets import CSVSource, JSONSource, Money, ParquetSource, TableModel
from platform_assets.ingestion.inbox.incoming import LocalFile
from platform_assets.ingestion.inference.source_file import infer
from platform_assets.ingestion.staging.stage import stage
from platform_assets.migration.config.endpoint import Endpoint
from platform_assets.migration.connectors.parquet import Parquet
from platform_assets.migration.snapshot.canonical import ColumnReading, normalize


def local(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return LocalFile(path.name, path)


def source(annotation, kind=CSVSource, **options):
    model = create_model("Row", __base__=TableModel, id=(int, ...), value=(annotation, ...))
    return kind(
        file_pattern="*", source_model=model, table_name="t", grain=["id"], validation_error_threshold=1, **options
    )


def staged_values(folder, source, content, name="t.csv"):
    staged = stage(source, local(folder / name, content), "", folder, 50)
    rows = pl.read_parquet(staged.rows).select("id", "value").rows() if staged.is_read_whole else []
    return {id_: "NULL" if value is None else str(value) for id_, value in rows}, staged


def as_csv(texts):
    return "id|value\n" + "".join(f"{number}|{text}\n" for number, text in enumerate(texts))


def as_parquet(values, **options):
    file = io.BytesIO()
    pq.write_table(pa.table({"id": range(len(values)), "value": values}), file, row_group_size=2, **options)
    return file.getvalue()


DAY, NOON = "2026-01-25", "2026-01-25 12:00:00"
CASES = [
    (date, {"date_format": "%d/%m/%y"}, {"25/01/26": DAY, "25/03/85": "1985-03-25", "25/01/26 10:00": None, DAY: DAY}),
    (date, {"date_format": "%d/%m/%y", "latest_year": 1999}, {"25/03/65": "1965-03-25", "29/02/00": None}),
    (date, {"date_format": "%d/%m/%y", "latest_year": 2080}, {"25/03/80": "2080-03-25", "25/03/81": "1981-03-25"}),
    (date, {"date_format": "%a %d %b %Y"}, {"Sun 25 Jan 2026": DAY, "Mon 25 Jan 2026": None, "Mon, Jan 25, 2026": None}),
    (date, {"date_format": "%Y-%m-%d %j"}, {f"{DAY} 025": DAY, f"{DAY} 026": None}),
    (date, {"date_format": "%Y%j"}, {"2026025": DAY, "2026366": None}),
    (date, {"date_format": "%Y%m%d"}, {"20260125": DAY, "2026111": None}),
    (date, {"date_format": "%G-W%V-%u"}, {"2026-W04-7": DAY}),
    (date, {"date_format": "%d %m %b %Y %y"}, {"25 01 Jan 2026 26": DAY, "25 02 Jan 2026 26": None, "25 01 Jan 2026 27": None}),
    (date, {"date_format": "%d/%m/%Y %H:%M"}, {"25/01/2026 00:00": DAY, "25/01/2026 10:00": None, "25/01/2026 10:00 00:00": None}),
    (datetime, {"date_format": "%d/%m/%Y %H:%M %p"}, {"25/01/2026 02:30 PM": f"{DAY} 14:30:00", "25/01/2026 14:30 PM": f"{DAY} 14:30:00", "25/01/2026 12:30 AM": f"{DAY} 00:30:00", "25/01/2026 14:30 AM": None}),
    (datetime, {"date_format": "%Y-%m-%dT%H:%M+03:00"}, {f"{DAY}T15:00+03:00": NOON}),
    (datetime, {"date_format": "%Y%m%d %H%M%S.%f"}, {"20260125 120000.0000000": NOON, "20260125 120000.0000001": None}),
    (datetime, {}, {f"{NOON}.0000000": NOON, f"{NOON}.1234560": f"{NOON}.123456", f"{NOON}.1234567": None, "1880-01-01 08:53:32-03:06:28": "1880-01-01 12:00:00", "1769342400": None}),
    (datetime, {"truncate_nanoseconds": True}, {f"{NOON}.1234567": f"{NOON}.123456"}),
    (AwareDatetime, {"date_format": "epoch"}, {"1769342400": f"{NOON}+00:00", "-0.25": "1969-12-31 23:59:59.750000+00:00", "1769342400000": None}),
    (datetime, {"date_format": "epoch_ms"}, {"1769342400001": f"{NOON}.001000", NOON: NOON}),
    (datetime, {"date_format": "epoch_ns"}, {"1769342400000001000": f"{NOON}.000001", "1769342400000000001": None}),
    (date, {"language": "pt"}, {"domingo, 25 de janeiro de 2026": DAY, "25-fev-2026": "2026-02-25", "1 MARÇO 2026": "2026-03-01", "25 Jan 2026": DAY}),
    (date, {"language": "fr", "date_format": "%d %b %y"}, {"25 janv. 26": DAY, "1er août 2026": "2026-08-01", "25 jui 26": None}),
    (date, {"language": "fi"}, {"25 mar 2026": "2026-11-25"}),
    (Money, {"currency": "$"}, {"$1,234.50": "1234.50", "-$7.5": "-7.50", "$ -7.5": "-7.50", "($7.50)": "-7.50", "$(7.50)": "-7.50", "7.50 $-": "-7.50", "7": "7.00", "R$7": None, "€7": None, "1$2": None, "$$1": None, "-$-1": None, "$": None, "7%": None}),
    (Money, {"currency": "€"}, {"1.250 €": "1250.00", "0,5€": "0.50"}),
    (Money, {"percent": "fraction"}, {"12%": "0.12", "(5 %)": "-0.05", "0.12": "0.12", "12.5%": None}),
    (int, {"percent": "number"}, {"12%": "12"}),
    (str | None, {"null_values": ["NULL", "-"]}, {"NULL": "NULL", " - ": "NULL", "null": "null", "a-b": "a-b"}),
    (int, {"null_values": ["-999"]}, {"-999": None, "999": "999"}),
]  # fmt: skip


@pytest.mark.parametrize(("annotation", "options", "cases"), CASES)
def test_a_cell_is_read_whole_or_not_at_all(tmp_path, annotation, options, cases):
    found, staged = staged_values(tmp_path, source(annotation, **options), as_csv(cases))
    assert {text: found.get(number) for number, text in enumerate(cases)} == cases, staged


@pytest.mark.parametrize(
    ("annotation", "date_format", "text", "advice"),
    [
        (date, "%d/%m/%y", "25/03/65", "1965 or 2065. Set latest_year"),
        (datetime, "%d/%m/%Y %I:%M", "25/01/2026 12:30", "Use %H"),
        (datetime, None, "1769342400", '"epoch"'),
        (datetime, None, f"{NOON}.1234567", "truncate_nanoseconds=True"),
        (date, None, "25 fev 2026", "language="),
        (Money, None, "-R$ 7,50", 'currency="R$"'),
        (Money, None, "7%", 'percent="fraction"'),
    ],
)
def test_the_message_names_the_option(tmp_path, annotation, date_format, text, advice):
    found, staged = staged_values(tmp_path, source(annotation, date_format=date_format), as_csv([text]))
    assert not found
    assert advice in f"{staged.rejection} {staged.error_messages}"


@pytest.mark.parametrize("options", [{"date_format": "%d/%m/%Y %H:%m"}, {"language": "xx"}, {"currency": "."}])
def test_an_option_that_cannot_work_is_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        source(date, **options)


OLD_AND_FAR = [datetime(1, 1, 1), datetime(9999, 12, 31, 23, 59, 59, 999999), None]
FAR = pa.array(OLD_AND_FAR, pa.timestamp("us"))
FINE = pa.array([1769342400 * 10**9, 1769342400 * 10**9 + 1], pa.timestamp("ns"))
LOCAL_MEAN_TIME = pa.array([datetime(1880, 1, 1, 12), datetime(2026, 1, 25, 12)], pa.timestamp("us", "Brazil/East"))


@pytest.mark.parametrize(
    ("annotation", "values", "int96", "wanted"),
    [
        (datetime | None, FAR, True, ["0001-01-01 00:00:00", "9999-12-31 23:59:59.999999", "NULL"]),
        (datetime, FINE, True, [NOON]),
        (list | None, pa.array([None, OLD_AND_FAR[1:]], pa.list_(FAR.type)), True, ["NULL", '["9999-12-31T23:59:59.999999",null]']),
        (dict, pa.array([[("a", OLD_AND_FAR[0])]], pa.map_(pa.string(), FAR.type)), True, ['{"a":"0001-01-01T00:00:00"}']),
        (datetime, LOCAL_MEAN_TIME, False, ["1880-01-01 12:00:00", NOON]),
        (list, pa.ListArray.from_arrays([0, 1], LOCAL_MEAN_TIME), False, ['["1880-01-01T12:00:00Z"]']),
        (float | None, pa.array([float("nan"), 1.5, float("inf")]), False, ["NULL", "1.5"]),
        (float, pa.array([1.5, float("nan")]), False, ["1.5"]),
    ],
)  # fmt: skip
def test_parquet_values_stay_exact(tmp_path, annotation, values, int96, wanted):
    content = as_parquet(values, use_deprecated_int96_timestamps=int96)
    found, staged = staged_values(tmp_path, source(annotation, ParquetSource), content, "t.parquet")
    assert (list(found.values()), staged.rows_invalid) == (wanted, len(values) - len(wanted)), staged


def test_migration_checks_read_int96_exactly(tmp_path):
    found = []
    for values in (FAR, FINE):
        (tmp_path / "t.parquet").write_bytes(as_parquet(values, use_deprecated_int96_timestamps=True))
        connector = Parquet(Endpoint(type="parquet", database=str(tmp_path)))
        table = connector.describe("t", None)
        reading = ColumnReading.unpaired(table.columns[1])
        found += [text for (column,) in connector.batches(table, [reading]) for text in normalize(column, reading)]
    assert found == ["0001-01-01 00:00:00", "9999-12-31 23:59:59.999999", None, NOON, f"{NOON}.000000001"]


RECORDS = [{"id": 0, "value": 1769342400}, {"id": 1, "value": "1769342400"}]
PRETTY = "\n".join(json.dumps(each, indent=2) for each in RECORDS)


@pytest.mark.parametrize(
    ("name", "text", "path", "count"),
    [
        ("t.json", PRETTY, "item", 2),
        ("t.jsonl", f"\n{PRETTY}\n", "item", 2),
        ("t.json", "".join(map(json.dumps, RECORDS)), "item", 2),
        ("t.json", json.dumps(RECORDS[0], indent=2), "item", 1),
        ("t.json", json.dumps({"entries": {"item": RECORDS}}), "entries.item", 2),
        ("t.json", json.dumps({"entries": {"item": RECORDS[0]}}), "entries.item", 1),
        ("t.json", json.dumps({"entries": RECORDS}), "entries.item", 2),
        ("t.jsonl", PRETTY[:-3], "item", 0),
        ("t.json", json.dumps({**RECORDS[0], "rows": RECORDS}, indent=2), "item", 0),
    ],
)
def test_json_records_are_found_however_they_are_framed(tmp_path, name, text, path, count):
    declared = source(datetime, JSONSource, array_path=path, date_format="epoch")
    found, staged = staged_values(tmp_path, declared, text, name)
    assert (list(found.values()), bool(staged.rejection)) == ([NOON] * count, not count), staged


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        (
            "id;day;amount;rate;n\n1;10/22/2025;R$ 12,50;5%;NULL\n2;10/01/2025;-R$ 1,00;7,5%;3\n",
            ['date_format="%m/%d/%Y"', 'decimal=","', 'currency="R$"', 'percent="fraction"', 'null_values=["NULL"]', "n: int | None"],
            [],
        ),
        (
            f"id,created_at,day,seen\n1,1769342400000,25 fev 2026,{NOON}.1234567\n",
            ['date_format="epoch_ms"', 'language="pt"', "truncate_nanoseconds=True", "day: dt.date"],
            [],
        ),
        ("id,born\n1,25/03/65\n", ['date_format="%d/%m/%y"', "    latest_year=", "born: dt.date"], []),
        ("id,due,day\n1,25/03/65,03/04/25\n", ["due: str", "Set latest_year", "day: str"], ["    date_format="]),
        (
            "id,a,b,c,d,country,n\n1,25/01/2026,01/25/2026,$1,€1,NA,NA\n2,25/01/2026,01/25/2026,$1,€1,BR,2\n",
            ["c: Money", "d: str", "country: str\n"],
            ["date_format=", "null_values="],
        ),
    ],
)  # fmt: skip
def test_infer_writes_the_options_that_its_sample_needs_and_proves(tmp_path, text, wanted, unwanted):
    inferred = infer(local(tmp_path / "sales.csv", text), {}, ())
    assert [each for each in [*wanted, *unwanted] if each in inferred.code] == wanted, inferred.code
    assert (inferred.loads, inferred.remarks) == (True, [])
