"""Past a limit a file is refused, and below it read, both under a cap on memory and CPU time."""

import gzip
from functools import reduce

import pyarrow as pa
import pytest

from platform_assets.core import limits
from platform_assets.core.limits import COLUMNS, MB, NESTING, ROW_SIZE
from platform_assets_tests.limits import jobs
from platform_assets_tests.limits.capped import capped
from platform_assets_tests.limits.files import (
    SHEET,
    STRINGS,
    STYLES,
    old_workbook,
    padding,
    parquet,
    repeated,
    rows,
    shared,
    swelling_gzip,
    workbook,
)

KINDS = {"csv": "CSV", "json": "JSON", "jsonl": "JSON", "xlsx": "Excel", "xls": "Excel", "parquet": "Parquet"}
FIELDS = "id: int; name: str | None = None; day: date | None = None; tags: list | None = None"
HEAD = "id,name\n" + "".join(f"{number},a\n" for number in range(200))  # Longer than the search for the header.
SWELLS, WIDE, MANY, DEEP = "over 200 times its size", "limit of 16 MB", "more than 16,384 columns", "more than 100 deep"
SHARED_CELL = '<c t="s"><v>2</v></c>'


def header(width):
    return ",".join(["id", *(f"c{number}" for number in range(1, width))]) + "\n"


def numbered(count, cells=""):
    return rows("".join(f"<row><c><v>{number}</v></c>{cells}</row>" for number in range(count)))


PAST = {
    "gzip.csv.gz": (lambda: swelling_gzip(5000), SWELLS),
    "line.csv": (lambda: HEAD + "1," + "x" * ROW_SIZE + "\n", WIDE),
    "endless line.csv.gz": (lambda: gzip.compress(b"x" * MB) * 200, WIDE),
    "quoted value.csv": (
        lambda: HEAD + '1,"' + ("x" * 99 + "\n") * 200_000 + '"\n',
        f"line 202: a row or record is over the {WIDE}",
    ),
    "quoted values.csv": (lambda: HEAD + ('"' + "x" * 99 + '\n",') * 200_000, WIDE),
    "columns.csv": (lambda: header(COLUMNS + 1), MANY),
    "separators.csv": (lambda: "," * (15 * MB), "columns"),
    "header.csv": (lambda: "id," + "x" * (15 * MB), "limit of 1 MB"),
    "short rows.csv": (lambda: "id" + "," * 999 + "\n" + "1\n" * 200_000, "lack over 10,000,000 cells"),
    "line.jsonl": (lambda: '{"id": 1, "name": "' + "x" * ROW_SIZE + '"}\n', WIDE),
    "value.json.gz": (lambda: gzip.compress(b'[{"id": 1, "name": "') + gzip.compress(b"x" * MB) * 200, WIDE),
    "values.json": (lambda: "[[" + "1," * 2_000_000 + "1]]", "more than 1,000,000 keys and values"),
    "number.json": (lambda: '[{"id": ' + "1" * MB + "}]", "limit of 4,300 digits"),
    "nesting.json": (lambda: "[" * MB, DEEP),
    "nesting outside the array.json": (lambda: '{"a":' * MB, DEEP),
    "nesting.jsonl": (lambda: '{"a":' * (NESTING + 1) + "1" + "}" * (NESTING + 1) + "\n", DEEP),
    "endless nesting.jsonl": (lambda: '{"a":' * MB + "\n", DEEP),
    "nesting in a cell.csv": (lambda: "id,tags\n1," + "[" * 600 + "]" * 600, DEEP),
    "size.xlsx": (lambda: workbook(stated=(SHEET, limits.XLSX_SIZE)), "2,048 MB"),
    "zip.xlsx": (lambda: workbook(stated=(SHEET, 1024 * MB)), SWELLS),
    "strings.xlsx": (lambda: workbook(padding(2), stated=(STRINGS, 257 * MB)), "shared strings may have 256 MB"),
    "styles.xlsx": (lambda: workbook(stated=(STYLES, 33 * MB)), "may have 32 MB"),
    "cell.xlsx": (lambda: workbook(rows(f'<row><c t="str"><v>{"x" * (20 * MB)}</v></c></row>')), WIDE),
    "shared cells.xlsx": (lambda: workbook(shared("x" * MB), numbered(1, SHARED_CELL * 9000)), WIDE),
    "columns.xlsx": (lambda: workbook(numbered(1, "<c><v>1</v></c>" * COLUMNS)), MANY),
    "number format.xlsx": (
        lambda: workbook((STYLES, "<fonts", f'<numFmts><numFmt numFmtId="164" formatCode="{"[" * MB}"/></numFmts>')),
        "a number format is thousands of characters long",
    ),
    "entities.xlsx": (lambda: workbook((SHEET, "<worksheet", '<!DOCTYPE a [<!ENTITY b "c">]>')), "cannot be read"),
    "size.xls.gz": (lambda: gzip.compress(bytes(MB)) * 129, "128 MB"),
    "far rows.xls": (lambda: old_workbook(500, [65_535], 0), "more than 2,000,000 rows"),
    "far cells.xls": (lambda: old_workbook(2, range(60_000), 255), "30,000,000 cells"),
    "columns.parquet": (lambda: parquet({f"c{n}": pa.nulls(0) for n in range(COLUMNS + 1)}), MANY),
    "value.parquet": (lambda: parquet({"id": [1], "name": ["x" * (ROW_SIZE + 1)]}), WIDE),
    "lists.parquet": (
        lambda: parquet({"id": [1], "tags": pa.ListArray.from_arrays([0, 40_000_000], pa.nulls(40_000_000))}),
        SWELLS,
    ),
    "list of texts.parquet": (
        lambda: parquet({"id": [1], "tags": pa.ListArray.from_arrays([0, 4000], repeated("x" * MB, 4000))}),
        WIDE,
    ),
    "nesting.parquet": (
        lambda: parquet({"id": [1], "a": [reduce(lambda inner, _: {"a": inner}, range(101), 1)]}),
        DEEP,
    ),
}

WITHIN = {
    "line.csv": (lambda: HEAD + "200," + "x" * (ROW_SIZE - 4) + "\n", "201 read, 0 bad"),
    "quoted value.csv": (lambda: HEAD + '200,"' + ("x" * 98 + '""\n') * 150_000 + '"\n', "201 read, 0 bad"),
    "columns.csv": (lambda: header(COLUMNS) + "1" + "," * (COLUMNS - 1) + "\n", "1 read, 0 bad"),
    "empty lines.csv": (lambda: header(2000) + "\n" * 300_000, "0 read"),
    "accents.csv": (lambda: "a" + "\u0315\u0300" * 400_000 + "\n" + HEAD, "200 read, 0 bad"),
    "long cells.csv": (lambda: f"id,day\n{'1' * MB},2026-01-01\n2,{'1 ' * MB}\n", "2 read, 2 bad"),
    "value.json": (lambda: '[{"id": 1, "name": "' + "x" * (15 * MB) + '"}]', "1 read, 0 bad"),
    "long key.json": (
        lambda: '[{"id": 1, "' + "k" * MB + '": {' + ",".join(f'"{n}": 1' for n in range(50_000)) + "}}]",
        "1 read, 0 bad",
    ),
    "nesting.jsonl": (lambda: '{"id": 1, "tags": ' + "[" * 99 + "]" * 99 + "}\n", "1 read, 0 bad"),
    "stray cell.xlsx": (
        lambda: workbook((SHEET, "</row>", '<c r="XFD1"><v>1</v></c>'), numbered(5000)),
        "5000 read, 0 bad",
    ),
    "shared cells.xlsx": (lambda: workbook(shared("x" * MB), numbered(50, SHARED_CELL)), "50 read, 0 bad"),
    "links.xlsx": (lambda: workbook(numbered(1), (SHEET, "</worksheet>", "<a/>" * (5 * MB))), "1 read, 0 bad"),
    "serial.xlsx": (
        lambda: workbook((STYLES, "</cellXfs>", '<xf numFmtId="14"/>'), numbered(1, '<c s="1"><v>1e999999999</v></c>')),
        "1 read, 1 bad",
    ),
    "dictionary.parquet": (lambda: parquet({"id": range(2000), "other": repeated("x" * MB, 2000)}), "2000 read, 0 bad"),
    "dictionary in lists.parquet": (
        lambda: parquet(
            {"id": range(2300), "other": pa.ListArray.from_arrays([*[0] * 300, *range(2001)], repeated("x" * MB, 2000))}
        ),
        "2300 read, 0 bad",
    ),
    "long values in two rows.parquet": (
        lambda: parquet({"id": range(100), "a": ["x" * 9 * MB, *"a" * 99], "b": [*"b" * 99, "x" * 9 * MB]}),
        "100 read, 0 bad",
    ),
}


def told(home, name, content):
    home.source(FIELDS, "validation_error_threshold=1", f"{KINDS[name.split('.')[1]]}Source")
    return capped(jobs.read, home.root, home.write(name, content))


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit_the_message_names_it(home, name):
    make, said = PAST[name]
    assert said in told(home, name, make())


@pytest.mark.parametrize("name", WITHIN)
def test_within_the_limits_an_awkward_file_takes_no_more_than_its_share(home, name):
    make, said = WITHIN[name]
    assert said in told(home, name, make())


@pytest.mark.parametrize(
    ("name", "make", "said"),
    [("t.csv", lambda: header(2001), "up to 2,000 columns"), ("t.csv.gz", lambda: swelling_gzip(5000), SWELLS)],
    ids=["columns", "gzip"],
)
def test_a_sample_past_a_limit_gives_no_source(home, name, make, said):
    assert said in capped(jobs.inferred, home.write(name, make()))


def test_a_refused_file_is_kept_whole_and_changes_no_row(home):
    home.source("id: int; name: str")
    home.load("id,name\n1,Ana\n")
    load = home.load(content := swelling_gzip(300), "t.csv.gz")
    assert (load.status, home.rows(), SWELLS in load.message) == ("rejected", ["1|Ana"], True)
    assert [path.read_bytes() for path in home.data.rglob("t.csv.gz")] == [content]


def test_the_cap_holds():
    with pytest.raises(MemoryError):
        capped(bytearray, 2048 * MB)
