import gzip
import io
import uuid
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

MIDNIGHT = 1769299200  # 2026-01-25, UTC


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, row_group_size=2)
    return file.getvalue()


@pytest.mark.parametrize(
    ("annotation", "values", "wanted"),
    [
        ("Money", pa.array([Decimal("900719925474099.310"), Decimal("1.005")]), ["900719925474099.31"]),
        ("Money", pa.array([12.5, 1e12, 1.125, float("nan")]), ["12.50", "1000000000000.00"]),
        ("Money", pa.array([0.1], pa.float32()), ["0.10"]),
        ("Money", pa.array(["1.234,5"]).dictionary_encode(), ["1234.50"]),
        ("int", pa.array([2**53 + 1, 2**63], pa.uint64()), [str(2**53 + 1)]),
        ("int | None", pa.array([42.0, None, 1.5]), ["42", "NULL"]),
        ("str", pa.array([42.0, 5511987654321.0]), ["42", "5511987654321"]),
        ("int", pa.array([1e15, 2e16]), ["1000000000000000"]),
        ("str", pa.array([b"0042", b""]), ["0042", ""]),
        ("str | None", pa.nulls(1), ["NULL"]),
        ("bool", pa.array([True]), ["True"]),
        ("date", pa.array([date(2026, 1, 25)]), ["2026-01-25"]),
        ("date", pa.array([MIDNIGHT, MIDNIGHT + 1], pa.timestamp("s")), ["2026-01-25"]),
        ("datetime", pa.array([MIDNIGHT * 10**9, MIDNIGHT * 10**9 + 1], pa.timestamp("ns")), ["2026-01-25 00:00:00"]),
        ("AwareDatetime", pa.array([MIDNIGHT], pa.timestamp("s", "America/Sao_Paulo")), ["2026-01-25 00:00:00+00:00"]),
        ("timedelta", pa.array([90], pa.duration("s")), ["PT1M30S"]),
        ("uuid.UUID", pa.array([uuid.UUID(int=1).bytes], pa.uuid()), [str(uuid.UUID(int=1))]),
        ("list[int]", pa.array([[1, 2]]), ["[1,2]"]),
        ("dict", pa.array([{"a": Decimal("1.10")}]), ['{"a":1.10}']),
    ],
)
def test_a_stored_value_arrives_exactly_or_is_a_bad_row(home, annotation, values, wanted):
    home.source(f"id: int; value: {annotation}", "validation_error_threshold=1", "ParquetSource")
    home.load(parquet(ID=range(len(values)), value=values, surplus=[b"\xff"] * len(values)), "t.parquet")
    assert [row.partition("|")[2] for row in home.rows()] == wanted
    assert home.dlq_lines() == list(range(len(wanted) + 1, len(values) + 1))


def test_a_gzipped_file_loads_and_a_struct_fills_flat_fields(home):
    home.source("id: int; customer_name: str", kind="ParquetSource")
    home.load(gzip.compress(parquet(id=[1], customer=[{"name": "Ana"}])), "t.parquet.gz")
    assert home.rows() == ["1|Ana"]


@pytest.mark.parametrize(
    ("content", "message"),
    [(parquet(id=[1])[:-5], "cut off"), (b"", "Parquet"), (parquet(key=[1]), 'missing: "id"')],
    ids=["cut", "empty", "other"],
)
def test_what_is_no_whole_parquet_file_is_rejected(home, content, message):
    home.source("id: int", kind="ParquetSource")
    assert message in home.load(content, "t.parquet").message
