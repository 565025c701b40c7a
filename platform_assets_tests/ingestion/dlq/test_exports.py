import csv
import gzip
from dataclasses import replace

import openpyxl
import pytest

from platform_assets.ingestion.dlq.exports import write_export
from platform_assets.services.sources import sources_of
from platform_assets_tests.ingestion.readers.test_excel import workbook

TEXTS = [
    "0042",
    "=1+1",
    "+55 11",
    "-x",
    "@a",
    "'quoted",
    "1e5",
    "TRUE",
    "Mar 1",
    " padded",
    "a\r\nb",
    "_x000D_",
    "João",
]


def export(home, form):
    return write_export(sources_of(home.project)[-1], home.dlq(), home.data / "exports", form)


def corrected(path, **cells):
    """The export's bytes after someone types these values into every row."""
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [header, *([cells.get(n, c) for n, c in zip(header, row, strict=True)] for row in rows)]
            )
    else:
        book = openpyxl.load_workbook(path)
        for top, *column in book.active.columns:
            for cell in column if top.value in cells else ():
                cell.value = cells[top.value]
        book.save(path)
    return path.read_bytes()


@pytest.mark.parametrize("form", ["xlsx", "csv"])
def test_text_stays_text_and_survives_the_round_trip(home, form):
    home.source("id: int; text: str; n: int", "validation_error_threshold=1")
    home.load("id,text,n\n" + "".join(f'{number},"{text}",{10**17 + 1}x\n' for number, text in enumerate(TEXTS)))
    path = export(home, form)
    if form == "xlsx":
        cells = [cell for row in openpyxl.load_workbook(path).active for cell in row if cell.value]
        assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}
    else:
        with path.open(encoding="utf-8-sig", newline="") as file:
            assert [row[1][0] for row in csv.reader(file)][1:11] == ["'"] * 10
    home.source("id: int; text: str; n: str")
    assert home.load(path.read_bytes(), path.name).rows_invalid == 0
    assert (home.sql("select text, n from t order by id"), home.dlq()) == (
        [(text, f"{10**17 + 1}x") for text in TEXTS],
        [],
    )


@pytest.mark.parametrize("form", ["xlsx", "csv"])
def test_formats_that_their_file_settled_keep_their_meaning(home, form):
    home.source(
        "id: int; size: Decimal; day: date; n: int", "validation_error_threshold=0.9, encoding='utf-16', skip_rows=1"
    )
    home.load(
        "title\nid;size;day;n\n1;0,5;25/01/2026;1\n2;1.250;03/04/2026;x\nthree;1,250;04/03/2026;x\n".encode("utf-16")
    )
    path = export(home, form)
    home.load(corrected(path, n="7"), path.name)
    assert (home.rows()[1], len(home.dlq())) == ("2|1250.000000000|2026-04-03|7", 1)
    path = export(home, form)
    home.load(corrected(path, id="3"), path.name)
    assert (home.rows()[2], home.dlq()) == ("3|1.250000000|2026-03-04|7", [])


def test_a_damaged_row_loads_only_once_someone_has_checked_it(home):
    home.source("id: int; name: str; city: str", "validation_error_threshold=1")
    home.load("id,name,city\n1,Lima, Ana,Rio\n")
    path = export(home, "xlsx")
    home.load(path.read_bytes(), path.name)
    assert (home.rows(), [row.resend_data["_dlq_clear_when_checked"] for row in home.dlq()]) == (
        [],
        ["1 | Lima |  Ana | Rio"],
    )
    path = export(home, "xlsx")
    home.load(corrected(path, name="Lima, Ana", city="Rio", _dlq_clear_when_checked=None), path.name)
    assert (home.rows(), home.dlq()) == (["1|Lima, Ana|Rio"], [])


@pytest.mark.parametrize("rename", [None, "t_fixed.csv.gz"])
def test_a_corrected_export_merges_into_a_full_replacement_under_any_name(home, rename):
    home.source("id: int; n: int", "full_replacement=True, max_delete_share=1, validation_error_threshold=0.5")
    home.load("id,n\n1,1\n2,1\n3,x\n")
    path = export(home, "csv")
    content = corrected(path, n="3")
    home.load(gzip.compress(content) if rename else content, rename or path.name)
    assert (home.rows(), home.dlq()) == (["1|1", "2|1", "3|3"], [])


def test_a_json_sources_rows_come_back_through_a_workbook(home):
    home.source(
        "id: int; customer_name: str; tags: list[str]; amount: Money", "validation_error_threshold=1", "JSONSource"
    )
    home.load('[{"id": 1, "customer": {"name": "Ana"}, "tags": ["a"], "amount": "?"}]', "t.json")
    path = export(home, "xlsx")
    home.load(corrected(path, amount=12.5), path.name)
    assert (home.rows(), home.dlq()) == (['1|Ana|["a"]|12.50'], [])


def test_stored_numbers_and_defaults_of_a_damaged_row_keep_their_meaning(home):
    home.source(
        "id: int; name: str; size: float; land: str | None = 'BR'",
        "decimal=',', validation_error_threshold=1",
        "ExcelSource",
    )
    rows = [["id", "name", "size"], [1, None, 1.234]]
    home.load(workbook(rows, edit=lambda book, sheet: sheet.write_formula(1, 1, "=A1", None, "#REF!")), "t.xlsx")
    path = export(home, "xlsx")
    home.load(corrected(path, name="Ana", _dlq_clear_when_checked=None), path.name)
    assert home.rows() == ["1|Ana|1.234|BR"]


def test_an_export_without_its_own_columns_still_only_merges(home):
    home.source("id: int", "full_replacement=True, max_delete_share=1")
    home.load("id\n1\n")
    home.load("id\n2\n", "dlq-t-20260125-100000.csv")
    assert home.rows() == ["1", "2"]


def test_a_rejected_export_resolves_nothing_and_one_grain_is_exported_once(home):
    home.source("id: int; n: int", "validation_error_threshold=1, audit_query='select min(n) from {table}'")
    home.load("id,n\n1,x\n")
    home.load("id,n\n1,y\n", "t_2.csv")
    path = export(home, "csv")
    assert (home.load(corrected(path, n="2"), path.name).status, len(home.dlq())) == ("rejected", 2)
    assert (home.load(corrected(path, n="1"), path.name).inserted, home.dlq()) == (1, [])


@pytest.mark.parametrize("form", ["xlsx", "csv"])
@pytest.mark.parametrize("then", ["", "decimal=','"])
def test_untouched_amounts_load_beside_one_that_is_typed_with_a_decimal_comma(home, form, then):
    home.source(options="validation_error_threshold=1")
    home.load("id;name;amount;day\n1;Ana;10,00;never\n2;Bia;x;never\n")
    first, second = home.dlq()
    path = write_export(
        sources_of(home.project)[-1],
        [first, replace(second, resend_data=second.resend_data | {"amount": "1.250,00"})],
        home.root,
        form,
    )
    home.source(options=then)
    home.load(corrected(path, day="2026-01-25"), path.name)
    assert (home.rows(columns="amount"), home.dlq()) == (["10.00", "1250.00"], [])


def test_an_amount_of_ours_does_not_settle_one_that_a_person_typed(home):
    home.source(options="validation_error_threshold=1")
    home.load("id;name;amount;day\n1;Ana;10,00;never\n2;Bia;1.250;never\n")
    first, second = home.dlq()
    path = write_export(
        sources_of(home.project)[-1],
        [first, replace(second, resend_data=second.resend_data | {"amount": "1.250"})],
        home.root,
        "csv",
    )
    assert "1.250 could be 1250 or 1.25" in home.load(corrected(path, day="2026-01-25"), path.name).message
