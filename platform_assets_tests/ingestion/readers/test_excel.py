import gzip
import io
from datetime import date, datetime, time

import openpyxl
import pytest
import xlsxwriter
import xlwt

NAMES = ["ID", "Name", "Amount", "Day"]
ROWS = [["Sales"], [], NAMES, [1, "Ana", 0.1 + 0.2, date(2026, 1, 25)], [], [2.0, 42, "1.234,56", "10 Jan 2026"]]
CLEAN = ["1|Ana|0.30|2026-01-25", "2|42|1234.56|2026-01-10"]


def workbook(*sheets, edit=None, **options):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy", **options}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        if edit:
            edit(book, sheet)
    return file.getvalue()


def old_workbook(rows, since_1904=False, edit=None):
    book = xlwt.Workbook()
    book.dates_1904, sheet = since_1904, book.add_sheet("Sheet1")
    for number, row in enumerate(rows):
        for column, value in enumerate(row):
            sheet.write(
                number, column, value, xlwt.easyxf(num_format_str="dd/mm/yy" if isinstance(value, date) else "general")
            )
    if edit:
        edit(sheet)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


@pytest.fixture
def home(home):
    home.source(kind="ExcelSource", options="validation_error_threshold=0.9")
    return home


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("t.xlsx", lambda: workbook(ROWS)),
        ("t.xlsx", lambda: workbook(ROWS, date_1904=True)),
        ("t.xlsx", lambda: workbook(ROWS, constant_memory=True)),
        ("t.xlsx", lambda: workbook([["Read me"]], [[None, *row] for row in ROWS])),
        ("t.xlsx.gz", lambda: gzip.compress(workbook(ROWS))),
        ("t.xls", lambda: old_workbook(ROWS)),
        ("t.xls.gz", lambda: gzip.compress(old_workbook(ROWS, since_1904=True))),
    ],
)
def test_a_workbook_as_people_keep_it_gives_the_clean_result(home, name, make):
    assert (home.load(make(), name).rows_invalid, home.rows()) == (0, CLEAN)


@pytest.mark.parametrize(("since_1904", "serial"), [(False, 46047), (True, 44585)])
def test_a_bare_serial_is_a_date_by_the_workbooks_own_calendar(home, since_1904, serial):
    home.load(workbook([NAMES, [1, "Ana", 1, serial], [2, "Bia", 1, 2026]], date_1904=since_1904), "t.xlsx")
    assert (home.rows(columns="day"), home.dlq_lines()) == (["2026-01-25"], [3])


def test_stored_numbers_are_not_respelled_by_the_sources_decimal_mark(home):
    home.source("id: int; size: Decimal", "decimal=','", "ExcelSource")
    home.load(workbook([["id", "size"], [1, 1.125], [2, "1.125"]]), "t.xlsx")
    assert home.rows() == ["1|1.125000000", "2|1125.000000000"]


def test_cells_in_a_text_column_are_what_the_sheet_shows(home):
    home.source("id: int; code: str", "validation_error_threshold=0.9", "ExcelSource")
    values = [42, 1.5, True, date(2026, 1, 25), "a\r\nb _x000D_", 123456789012345, 1234567890123450000]
    rows = [["id", "code"], *enumerate(values)]
    home.load(
        workbook(rows, edit=lambda book, sheet: sheet.write(1, 1, 42, book.add_format({"num_format": "0000"}))),
        "t.xlsx",
    )
    assert [row[2:] for row in home.rows()] == [
        "0042",
        "1.5",
        "TRUE",
        "2026-01-25",
        "a\r\nb _x000D_",
        "123456789012345",
    ]
    assert "only 15 digits" in home.dlq()[0].causes


def test_times_and_large_amounts_are_exact(home):
    home.source("id: int; seen: datetime; opens: time; amount: Money", kind="ExcelSource")
    rows = [["id", "seen", "opens", "amount"], [1, datetime(2026, 1, 25, 23, 59, 59), time(9, 5), 90071992547409.31]]
    home.load(workbook(rows), "t.xlsx")
    assert home.rows() == ["1|2026-01-25 23:59:59|09:05:00|90071992547409.31"]


def test_errors_and_formulas_with_no_value_are_bad_rows_even_in_an_optional_text_field(home):
    home.source("id: int; note: str | None", "validation_error_threshold=0.9", "ExcelSource")

    def formulas(book, sheet):
        for row, stored in enumerate(["#REF!", 0, "fine"], 1):  # 0 is the writer's placeholder for no value.
            sheet.write_formula(row, 1, "=A1", None, stored)

    home.load(workbook([["id", "note"], [1], [2], [3]], edit=formulas), "t.xlsx")
    book = openpyxl.Workbook()
    for row in (["id", "note"], [4, "=A1"]):
        book.active.append(row)
    file = io.BytesIO()
    book.save(file)
    home.load(file.getvalue(), "t_2.xlsx")
    home.load(
        old_workbook([["id", "note"], [5]], edit=lambda sheet: sheet.row(1).set_cell_error(1, "#DIV/0!")), "t.xls"
    )
    assert (home.rows(), [row.bad_values for row in home.dlq()]) == (["3|fine"], ["#REF!", "=A1", "=A1", "#DIV/0!"])


def test_two_sheets_that_fit_need_a_sheet_name(home):
    both = workbook([NAMES], ROWS)
    assert "Set sheet_name" in home.load(both, "t.xlsx").message
    home.source(kind="ExcelSource", options="sheet_name='absent'")
    assert 'only "Sheet1", "Sheet2"' in home.load(both, "t.xlsx").message
    home.source(kind="ExcelSource", options="sheet_name='sheet2'")
    assert (home.load(both, "t.xlsx").status, home.rows()) == ("loaded", CLEAN)


@pytest.mark.parametrize(
    "make", [lambda: workbook(ROWS)[:-200], lambda: old_workbook(ROWS)[:1500], lambda: b"\x00\x01", bytes]
)
def test_what_is_no_whole_workbook_is_rejected(home, make):
    assert "cannot be read as a workbook" in home.load(make(), "t.xlsx").message


def test_a_duration_fills_a_timedelta(home):
    home.source("id: int; took: timedelta", kind="ExcelSource")
    home.load(
        workbook(
            [["id", "took"], [1]],
            edit=lambda book, sheet: sheet.write(1, 1, 1.5, book.add_format({"num_format": "[h]:mm"})),
        ),
        "t.xlsx",
    )
    assert home.rows() == ["1|P1DT12H"]
