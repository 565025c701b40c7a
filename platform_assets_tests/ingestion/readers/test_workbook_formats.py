"""The same sheet in each format gives the same cells. The files that no library here writes are built by hand."""

import io
import re
import struct
import zipfile
from datetime import date, timedelta
from decimal import Decimal

import pytest
import xlwt
from pydantic import create_model

from platform_assets import ExcelSource, Money
from platform_assets.ingestion.readers import classes_by_suffix, reader_for
from platform_assets.ingestion.readers.excel.cell_text import text_of
from platform_assets.ingestion.readers.excel.sheet import Cell
from platform_assets.ingestion.readers.excel.sums import sums_column, sums_column_r1c1
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.warehouse.schema import Column
from platform_assets_tests.ingestion.readers.test_excel import old_workbook, workbook

FIELDS = {"region": str, "code": str, "due": Money, "day": date, "took": timedelta}
NOISY = 1000.10 - 1000.00
FORMATS = ["General", "00000\\-000", "0.00", "dd/mm/yyyy", "[h]:mm"]
STORED = [list(FIELDS), ["Sul", 1310100, NOISY, 46047, 1.5], [None, 2, 20.5, 46048, -0.25]]
SHOWN = [
    ("Sul", "01310-100", "0.1", "2026-01-25", "36:00:00"),
    ("Sul", "00000-002", "20.5", "2026-01-26", "-06:00:00"),
]


@pytest.fixture
def read(tmp_path):
    def read(content, fields=FIELDS, **options):
        """The good rows, the bad rows' error types by line, and the notes."""
        (path := tmp_path / "t.xls").write_bytes(content.encode() if isinstance(content, str) else content)
        model = create_model("Row", **fields)
        source = ExcelSource(file_pattern="*", source_model=model, table_name="t", grain=[*fields][:1], **options)
        reader, good, bad = reader_for(source, path), [], {}
        for batch in reader.batches():
            good += [row for at, row in enumerate(batch.cells.rows()) if at not in batch.damage]
            bad |= {batch.lines[at]: error.error_type for at, error in batch.damage.items()}
        return good, bad, " ".join(reader.notes)

    return read


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def edited(content, *replacements):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    for old, new in replacements:
        assert any(re.search(old, text) for text in parts.values()), old
        parts = {name: re.sub(old, new, text) for name, text in parts.items()}
    return zipped(parts)


def xlsx():
    def fill(book, sheet):
        sheet.merge_range("A2:A3", "Sul")
        for column, code in enumerate(FORMATS[1:], 1):
            sheet.write_column(1, column, [row[column] for row in STORED[1:]], book.add_format({"num_format": code}))
        sheet.write_row(3, 0, ["Total", "-"])
        sheet.write_formula("C4", "=SUM(C2:C3)", None, 20.6)

    return workbook(STORED[:1], edit=fill)


def strict():
    return edited(
        xlsx(),
        ("schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml"),
        ("schemas.openxmlformats.org/officeDocument/2006", "purl.oclc.org/ooxml/officeDocument"),
        ("><v>46047<", ' t="d"><v>2026-01-25T00:00:00<'),
    )


def flawed_styles():
    flaws = [
        ("<fill>.*?</fill>", "<fill/>"),
        ('<family val="2"', '<family val="99"'),
        ('<c r="A1"', '<c r="A1" s="77"'),
    ]
    return edited(xlsx(), *flaws, ("<cellStyles.*</cellStyles>", "<cellStyles><cellStyle/></cellStyles>"))


def xls():
    def fill(sheet):
        sheet.write_merge(1, 2, 0, 0, "Sul")
        for row in (1, 2):
            for column, code in enumerate(FORMATS[1:], 1):
                sheet.write(row, column, STORED[row][column], xlwt.easyxf(num_format_str=code))
        sheet.write(3, 0, "Total")
        sheet.write(3, 2, xlwt.Formula("SUM(C2:C3)"))

    return old_workbook(STORED[:1], edit=fill)


def xlsb():
    def record(kind, data=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(data)]) + data

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def link(kind, target):
        return f'<Relationships><Relationship Id="r1" Type="x/{kind}" Target="{target}"/></Relationships>'

    sheet = b""
    for number, row in enumerate([*STORED, ["Total"]]):
        sheet += record(0, struct.pack("<I", number))
        for at, value in enumerate(row):
            if isinstance(value, str):
                sheet += record(6, struct.pack("<II", at, 0) + text(value))
            elif value:
                sheet += record(5, struct.pack("<IId", at, at, value))
    sheet += record(9, struct.pack("<IIdHIBIIHH", 2, 0, 20.6, 0, 17, 0x25, 1, 2, 2, 2) + b"\x19\x10\0\0" + bytes(4))
    styles = [record(44, struct.pack("<H", 164 + at) + text(code)) for at, code in enumerate(FORMATS)]
    styles += [record(617), *(record(47, struct.pack("<HH", 0, 164 + at)) for at in range(5)), record(618)]
    parts = {
        "_rels/.rels": link("officeDocument", "xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": link("worksheet", "sheet.bin"),
        "xl/workbook.bin": record(156, bytes(8) + text("r1") + text("Data")),
        "xl/styles.bin": b"".join(styles),
        "xl/sheet.bin": sheet + record(146) + record(176, struct.pack("<4I", 1, 2, 0, 0)),
    }
    return zipped(parts)


def ods():
    def cell(kind, value, shown="", more=""):
        stored = {"string": "string-value", "float": "value"}.get(kind, f"{kind}-value")
        return f'<t:table-cell o:value-type="{kind}" o:{stored}="{value}" {more}><x:p>{shown}</x:p></t:table-cell>'

    rows = [
        "".join(cell("string", "", name) for name in FIELDS) + '<t:table-cell t:number-columns-repeated="16379"/>',
        cell("string", "", "<x:span>S</x:span>ul", 't:number-rows-spanned="2"')
        + (cell("float", 1310100, "01310-100") + cell("float", NOISY, "0,10"))
        + (cell("date", "2026-01-25") + cell("time", "PT36H00M00S")),
        "<t:covered-table-cell/>"
        + (cell("float", 2, "00000-002") + cell("float", 20.5, "21"))
        + (cell("date", "2026-01-26") + cell("time", "-PT06H00M00S")),
        cell("string", "Total") * 2 + cell("float", 20.6, "20,60", 't:formula="of:=SUM([.C2:.C3])"'),
    ]
    body = "".join(f"<t:table-row>{row}</t:table-row>" for row in rows)
    body += '<t:table-row t:number-rows-repeated="1048570"><t:table-cell/></t:table-row>'
    prefixes = {"o": "office", "t": "table", "x": "text"}
    spaces = " ".join(f'xmlns:{k}="urn:oasis:names:tc:opendocument:xmlns:{v}:1.0"' for k, v in prefixes.items())
    return zipped(
        {"content.xml": f'<o:document-content {spaces}><t:table t:name="D">{body}</t:table></o:document-content>'}
    )


def xml2003():
    def cell(kind, value, more=""):
        return f'<Cell {more}><Data ss:Type="{kind}">{value}</Data></Cell>'

    rows = [
        "".join(cell("String", name) for name in FIELDS),
        cell("String", "Sul", 'ss:MergeDown="1"')
        + (cell("Number", 1310100) + cell("Number", NOISY) + cell("DateTime", "2026-01-25T00:00:00.000"))
        + cell("DateTime", "1900-01-01T12:00:00.000"),
        cell("Number", 2, 'ss:Index="2"') + "".join(cell("Number", value) for value in STORED[2][2:]),
        cell("String", "Total") + cell("Number", 20.6, 'ss:Index="3" ss:Formula="=SUM(R[-2]C:R[-1]C)"'),
    ]
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    styles = "".join(f'<Style ss:ID="s{n}"><NumberFormat ss:Format="{f}"/></Style>' for n, f in enumerate(FORMATS))
    table = "".join([*(f'<Column ss:StyleID="s{n}"/>' for n in range(5)), *(f"<Row>{row}</Row>" for row in rows)])
    return (
        f'\n<?xml version="1.0"?><Workbook xmlns="{space}" xmlns:ss="{space}"><Styles>{styles}</Styles>'
        f'<Worksheet ss:Name="D"><Table>{table}</Table></Worksheet></Workbook>'
    )


@pytest.mark.parametrize("make", [xlsx, strict, flawed_styles, xls, xlsb, ods, xml2003])
def test_each_format_gives_what_the_sheet_shows(read, make):
    good, bad, notes = read(make())
    assert (good, bad) == (SHOWN, {})
    assert "totals: row 4" in notes
    assert 'repeated in each of their rows, in "region"' in notes


def test_a_web_page_or_text_is_read_by_its_content(read):
    lines = ["\t".join(row) for row in [FIELDS, *SHOWN]]
    page = "<table><tr><th>" + lines[0].replace("\t", "<th>") + "<tr><td rowspan=2>\n <b>Sul</b>&nbsp;"
    page += "<tr>".join(line[3:].replace("\t", "<td>") for line in lines[1:]) + "<script>1</script></table>"
    mail = f"MIME-Version: 1.0\nContent-Type: text/html\n\n{page}"
    for content in (page, page.encode("utf-16"), mail, "\n".join(lines), "\r\n".join(lines).encode("utf-16")):
        assert read(content)[:2] == (SHOWN, {})
    with pytest.raises(FileError, match="cut off"):
        read(page[:-30])
    accented = page.replace("Sul", "São").encode("cp1252")
    with pytest.raises(FileError, match='encoding="cp1252"'):
        read(accented)
    assert read(accented, encoding="cp1252")[0][0][0] == read(b"<meta charset=cp1252>" + accented)[0][0][0] == "São"
    assert {classes_by_suffix()[suffix] for suffix in (".xlsb", ".xltx", ".ods", ".xml")} == {ExcelSource}


def test_a_password_is_named(read):
    wrapped = xls().replace("Workbook".encode("utf-16-le") + bytes(16), "EncryptedPackage".encode("utf-16-le"))
    old = xls().replace(b"\xe1\x00\x02\x00\xb0\x04", b"\x2f\x00\x02\x00\x00\x00")
    for content in (wrapped, old, zipped({"content.xml": "?", "META-INF/manifest.xml": "<encryption-data/>"})):
        with pytest.raises(FileError, match="locked with a password"):
            read(content)


def test_merged_cells_double_nothing(read):
    def merge(book, sheet):
        for area, value in {"A1:C1": "Sales", "A2:A3": "id", "B2:C2": "Amount", "B4:B5": 9, "A6:C6": "North"}.items():
            sheet.merge_range(area, value)
        for area, value in {"A7:A8": 3, "B7:B8": 7, "C7:C8": 8}.items():  # One record, two rows tall.
            sheet.merge_range(area, value)
        for place, value in {"B3": "net", "C3": "gross", "A4": 1, "C4": 5, "A5": 2, "C5": 6}.items():
            sheet.write(place, value)

    expected = ([("1", "9", "5"), ("3", "7", "8")], {5: "merged_cell", 6: "merged_cell"})
    content = workbook([], edit=merge)
    assert read(content, {"id": int, "net": Money, "gross": Money})[:2] == expected
    assert read(content, {"id": int, "amount_net": Money, "amount_gross": Money}, header_rows=2)[:2] == expected


def test_totals_need_more_evidence_than_a_word(read):
    def fill(book, sheet):
        columns = [{"header": "name", "total_string": "All"}, {"header": "due", "total_function": "count"}]
        sheet.add_table(
            "A1:B6", {"total_row": True, "columns": columns, "data": [["Total", 1], ["Ana", 2], ["N"], ["Bia"]]}
        )
        sheet.write_formula("B4", "=SUBTOTAL(9,B2:B3)", None, 3)
        sheet.write_formula("B5", "=SUM(C5:D5)", None, 4)

    good, bad, notes = read(workbook([], edit=fill), {"name": str, "due": Money})
    assert (good, bad) == ([("Total", "1"), ("Ana", "2"), ("Bia", "4")], {4: "totals_row"})
    assert "totals: row 6" in notes
    assert [sums_column(each, 2) for each in ("SUM($C$2,C5)", "SUM(B$2:B5)", "SUM(C4,B5)", "SUM(C2:C4)/3")] == [
        1,
        0,
        0,
        0,
    ]
    assert not sums_column_r1c1("=SUM(RC[-2]:RC[-1])", 2)


def test_a_formula_that_was_never_calculated_has_no_value(read):
    rows, fields = [["id", "due"], [1], [2]], {"id": int, "due": Money | None}
    array = workbook(rows, edit=lambda book, sheet: sheet.write_array_formula("B2:B3", "{=A2:A3}"))
    old = old_workbook(rows, edit=lambda sheet: [sheet.write(row, 1, xlwt.Formula("1+1")) for row in (1, 2)])
    for content in (array, edited(array, ('fullCalcOnLoad="1"', 'fullCalcOnLoad="true"')), old):
        assert read(content, fields)[:2] == ([], {2: "no_value", 3: "no_value"})
    assert read(edited(array, ('fullCalcOnLoad="1"', "")), fields)[0] == [("1", "0"), ("2", "0")]
    one_calculated = old.replace(b"\x03\0\0\0\0\0\xff\xff", struct.pack("<d", 2), 1)
    assert read(one_calculated, fields)[0] == [("1", "2"), ("2", None)]


def test_a_mask_shapes_text_and_never_rounds():
    phone = "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####"
    for value, code, shown in [
        ("21341234", "00000-0000", "02134-1234"),
        ("5551234", phone, "555-1234"),
        ("2125551234", phone, "(212) 555-1234"),
        ("1234567890", '000"."000"."000\\-00', "012.345.678-90"),
        ("42", '"INV-"0000', "INV-0042"),
        ("1234567", "00\\-00", "12345-67"),
        ("1.1", "0.00", "1.10"),
        ("1.125", "0.00", "1.125"),
        ("42.5", "00000", "42.5"),
        ("1234", "#,##0", "1234"),
        ("12", '"R$ "0', "12"),
        ("12", '0" days"', "12"),
        ("1.5", "[mm]:ss", "36:00:00"),
    ]:
        assert text_of(Cell("number", value, code), Column("c", "text"), False)[0] == shown
    assert text_of(Cell("number", "21341234", "00000-0000"), Column("c", "integer"), False)[0] == "21341234"
    with pytest.raises(ValueError, match="a duration"):
        text_of(Cell("number", "1.5", "[h]:mm"), Column("c", "float"), False)


def test_noise_goes_and_a_real_digit_stays():
    def money(number):
        return Decimal(text_of(Cell("number", repr(number), "0.00"), Column("c", "decimal", scale=2), False)[0])

    for size in (1, 1_000, 1_000_000, 1_000_000_000):
        for cents in range(-99, 100):
            assert money(size + cents / 100 - size) == Decimal(cents) / 100
    assert money(0.1 + 0.2 - 0.3) == 0
    for real in (0.105, 0.1000001, 1000.101 - 1000, 1 / 3, 123456789012.101):
        assert money(real) != round(money(real), 2)
