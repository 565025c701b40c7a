"""Files that are more than a header and rows. Each case is staged, which is all that a layout can affect."""

from datetime import date

import polars as pl
import pytest
from pydantic import create_model

from platform_assets import CSVSource, Money, TableModel
from platform_assets.ingestion.inbox.incoming import LocalFile
from platform_assets.ingestion.inference.sample import read_sample
from platform_assets.ingestion.inference.source_file import infer
from platform_assets.ingestion.readers import text as text_module
from platform_assets.ingestion.staging.stage import stage

SALES = create_model("Sales", __base__=TableModel, name=str, amount=Money)
PARTS = create_model("Parts", __base__=TableModel, sku=str, name=str | None, qty=int)
WORDS = create_model("Words", __base__=TableModel, code=str, name=str)
DAYS = create_model("Days", __base__=TableModel, day=date, name=str, amount=Money)
H, ROWS, CLEAN = "name,amount\n", "Ana,10.00\nBia,20.50\n", ["Ana|10.00", "Bia|20.50"]
P = "sku,name,qty\n"


@pytest.fixture
def staged(tmp_path_factory):
    def run(text, model=SALES, name="t.csv", **options):
        folder = tmp_path_factory.mktemp("layout")
        (folder / name).write_bytes(text.encode())
        source = CSVSource(file_pattern="*", source_model=model, table_name="t", append=True, **options)
        result = stage(source, LocalFile(name, folder / name), "0" * 64, folder)
        message = " ".join([result.rejection or "", *result.error_messages, *result.notes])
        if result.rejection:
            return None, message
        rows = pl.read_parquet(result.rows).select(list(model.model_fields)).rows()
        return ["|".join(map(str, row)) for row in rows], message

    return run


@pytest.mark.parametrize(
    ("text", "options", "note"),
    [
        (H + ROWS + "Total,30.50\n", {"totals_row": "Total"}, "Left out 1 totals row"),
        (
            H + "Ana,10.00\nAna Total,10.00\nBia,20.50\nSubtotal,20.50\nGrand Total,30.50",
            {"totals_row": "Total"},
            "3 totals",
        ),
        (H + "Total,30.50\n" + ROWS, {"totals_row": "Total"}, "1 totals row"),
        (H + ROWS + "Total,30.50\nAverage,15.25\n", {"skip_footer": 2}, "Average"),
        (ROWS, {"header": False}, ""),
        ("Ana;10,00;\nBia;20,50;\n", {"header": False}, ""),
        ("Sales\n" + ROWS, {"header": False, "skip_rows": 1}, "first 1 line"),
        ("amount,name\n10.00,Ana\n20.50,Bia\n", {"header": False}, "has a header"),
        (H + ",EUR\n" + ROWS, {"header_rows": 2}, '"EUR"'),
        ("Sales\nWho,What\n" + H + ROWS, {"header_rows": 2}, "1 line above"),
        ("Sales\n" + H + "text,EUR\n" + ROWS, {"header_rows": 2}, "EUR"),
        ("na,amount\nme,\n" + ROWS, {"header_rows": 2}, ""),
        (H + ROWS + "\n(2 rows)\nMade by Eva", {"skip_footer": 2}, '"(2 rows)", "Made by Eva"'),
        (H + "Customer,In euros\n" + ROWS, {"skip_rows": 1}, "1 row after the header"),
        ('5" disks\n"Title\n' + H + ROWS, {}, "2 lines above"),
        ("x\n" * 150 + H + ROWS, {"skip_rows": 150}, ""),
        (H + ROWS.replace("\n", ",\n"), {}, ""),
        ((H + ROWS).replace("\n", ",\n"), {}, ""),
    ],
)
def test_a_declared_or_plain_layout_gives_the_clean_rows(staged, text, options, note):
    rows, message = staged(text, **options)
    assert (rows, note in message) == (CLEAN, True), message


@pytest.mark.parametrize(
    ("text", "model", "options", "advice"),
    [
        (H + ROWS + "Total,30.50\n", SALES, {}, 'totals_row="Total"'),
        (H + ROWS + "North total,30.50\nEva,1.00\n", SALES, {}, 'totals_row="total"'),
        (H + "Total,30.50\n" + ROWS, SALES, {}, "rows under it"),
        (H + "A,33.3\nB,33.3\nC,33.3\nTotal,100\n", SALES, {}, 'totals_row="Total"'),
        (H + "A,10\nB,-10\nTotal,0\n", SALES, {}, 'totals_row="Total"'),
        (H + "A,1\nB,3\nAll,4\n", SALES, {}, "sums of the rows above"),
        (H + ROWS + "Total,30.50\nAverage,15.25\n", SALES, {"totals_row": "Total"}, "summary of the rows"),
        ("name;amount\nA;1.200,50\nB;-0,25\nSumme;1.200,25\nC;1,00\n", SALES, {}, 'totals_row="Summe"'),
        ("x,name,amount\n,A,1.00\n,B,2.00\nTotal,-,3.00\n,C,5.00\n", SALES, {}, "totals_row"),
        (H + ROWS + "Eva,1.25\nAll,31.75\n", SALES, {}, "sums of the rows above"),
        (
            "day,name,amount\n2026-01-25,A,1\n2026-01-25,B,2\n2026-01-25,Total,3\n2026-01-26,A,1\n",
            DAYS,
            {},
            "totals_row",
        ),
        (H + ROWS + "\nRefunds\nreason,cost\nLate,5.00\n", SALES, {"validation_error_threshold": 1}, "second table"),
        ("code,name\na,Ana\nname,code\nBia,b\n", WORDS, {}, "second table"),
        ("code,name\n1,Ana\n2,Bia\n\ncity,country\nRio,Brazil\n", WORDS, {}, "second table"),
        ("code,name\na,Ana\nCODE,Name\nb,Bia\n", WORDS, {}, "repeats the header"),
        ("code,name\na,Ana\nGenerated on 5 March,by Eva\n(1 row)", WORDS, {}, "skip_footer=1"),
        (H + ROWS + "Made by Eva\n", SALES, {}, "skip_footer"),
        (H + ROWS, SALES, {"skip_footer": 1}, "line 3: skip_footer=1 would skip this row"),
        (H + ROWS, SALES, {"header_rows": 2}, "line 2: header_rows=2"),
        (H + ROWS, SALES, {"skip_rows": 1}, "line 2: skip_rows=1"),
        (ROWS, SALES, {}, "header=False"),
        ("name,\n,amount\n" + ROWS, SALES, {}, "header_rows=2"),
        (H + "text,EUR\n" + ROWS, SALES, {}, "header_rows=2"),
        (P + 'A,Steel,5\nB,",6\nC,",7\n', PARTS, {}, "quoting=False"),
        (P + 'A,"Bolt,5\nB,Nut 5",6\n', PARTS, {}, "quoting=False"),
        ('code,name\na,Ana\nb,"\nc,"\n', WORDS, {}, "quoting=False"),
        (P + 'A,"a \\"b\\" c",5\n', PARTS, {}, 'escape="\\\\"'),
        (P + "A,a\\,b,5\n", PARTS, {}, 'escape="\\\\"'),
        ("code,name\na,Lima, Ana,\n", WORDS, {}, "Put quotes"),
    ],
)
def test_what_is_no_data_never_loads_and_the_way_out_is_named(staged, text, model, options, advice):
    rows, message = staged(text, model, **options)
    assert (rows, advice in message) == (None, True), message


@pytest.mark.parametrize(
    ("text", "model", "options", "expected"),
    [
        (H + ROWS + "Total,7.00\n", SALES, {}, [*CLEAN, "Total|7.00"]),
        (P + "A1,Tea,1\nA2,Rice,1\nA3,Dim Sum,2\n", PARTS, {}, ["A1|Tea|1", "A2|Rice|1", "A3|Dim Sum|2"]),
        (P + "1,Total Gas,2\n2,B,1\n3,C,1\n", PARTS, {"totals_row": "Total"}, ["1|Total Gas|2", "2|B|1", "3|C|1"]),
        (P + "1,A,1000\n2,B,200\n3,C,34\n4,D,1234\n", PARTS, {}, ["1|A|1000", "2|B|200", "3|C|34", "4|D|1234"]),
        ("code,name,x,y\nLogin,Ana,,\nCreated by Eva,Bia,,\n", WORDS, {}, ["Login|Ana", "Created by Eva|Bia"]),
        (H + "A,1\nB,2\nC,3\nD,6\n", SALES, {}, ["A|1.00", "B|2.00", "C|3.00", "D|6.00"]),
        (H + "A,1\nTotal,7\nB,2\nTotal,10\n", SALES, {"totals_row": "Total"}, ["A|1.00", "Total|7.00", "B|2.00"]),
        (P + 'A,",5\nB,",6\nC,"x",7\n', PARTS, {"quoting": False}, ['A|"|5', 'B|"|6', 'C|"x"|7']),
        (P + 'A,"one, two\nthree, four",5\n', PARTS, {}, ["A|one, two\nthree, four|5"]),
        (
            "A\t\\N\t1\nB\ta\\\tb\\\nc\\\\N\\n\t2\nC\t\\\\N\t3",
            PARTS,
            {"header": False, "escape": "\\"},
            ["A|None|1", "B|a\tb\nc\\N\n|2", "C|\\N|3"],
        ),
        (P + '"A","a \\"b\\", é",5\n', PARTS, {"escape": "\\"}, ['A|a "b", é|5']),
    ],
)
def test_rows_that_only_look_odd_load_exactly(staged, text, model, options, expected):
    rows, message = staged(text, model, **options)
    assert rows == expected, message


def test_sums_and_footers_span_batches(staged, monkeypatch):
    monkeypatch.setattr(text_module, "BLOCK", 8)
    text = H + "A,1.25\n" * 106 + "Total,132.50\n" + "B,2.00\n" * 3 + "Total,6.00\nMade by\nour system\nat night\n"
    assert "line 108" in staged(text, skip_footer=3)[1]
    assert staged(text, skip_footer=3, totals_row="Total")[0] == ["A|1.25"] * 106 + ["B|2.00"] * 3


@pytest.mark.parametrize("name", ["dlq-t-20260125-101500.csv", "t.csv"])
def test_a_dlq_export_has_its_own_layout_even_when_renamed(staged, name):
    text = "name,amount,_dlq_id\nAna,10.00,L1-R1\nBia,20.50,L1-R2\n"
    assert staged(text, name=name, header=False, skip_rows=1, skip_footer=1)[0] == CLEAN


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (H + ROWS, {}),
        ("name,2025,2026\nAna,1,2\nBia,3,4\n", {}),
        ("name,1990,2000,2010\nAna,1,2,3\nBia,3,4,5\n", {}),
        ("name,age,score\nEva,NA,NA\nAna,1,2\nBia,3,4\n", {"null_values": ["NA"]}),
        ('name,address\nAna,"1 High St\nLeeds, UK"\nBia,"2 Low St\nYork, UK"\n', {}),
        ("name,Q1,Q2\nAna,1,2\nBia,3,4\n", {}),
        ("name,Jan 2026,Feb 2026\nAna,1,2\nBia,3,4\n", {}),
        ("name,0-14,15-64,65+\nAna,1,2,3\nBia,3,4,5\n", {}),
        ("1;Ana;1,50\n2;Bia;2,50\n", {"header": False}),
        ("name,Sales,\n,net,gross\nAna,1,2\nBia,3,4\n", {"header_rows": 2}),
        (H + ROWS + "Total,30.50\n(3 rows)", {"totals_row": "Total", "skip_footer": 1}),
        (P + 'A,Steel,5\nB,",6\nC,",7\n', {"quoting": False}),
        ("1\tAna\t\\N\n2\tBia\tx\n", {"header": False, "escape": "\\"}),
    ],
)
def test_inference_proposes_the_options_that_a_layout_needs(tmp_path, text, options):
    (tmp_path / "t.csv").write_text(text)
    found = read_sample(tmp_path / "t.csv", {}, "t", tmp_path).options
    assert {name: value for name, value in found.items() if name != "decimal"} == options


def test_inference_fails_if_no_row_of_the_sample_loads(tmp_path):
    (tmp_path / "t.csv").write_text('"a" "b"\n"x" 1\n"y" 2\n')
    assert not infer(LocalFile("t.csv", tmp_path / "t.csv"), {}, []).loads
