"""Makes files that stand for far more than their size."""

import gzip
import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
import xlwt

from platform_assets.core.limits import MB

SHEET, STRINGS, STYLES = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/styles.xml"


def swelling_gzip(megabytes, start=b"id,name\n"):
    return gzip.compress(start) + gzip.compress(b"1,a\n" * (MB // 4)) * megabytes


def workbook(*edits, stated=None):
    """A sheet with the header `id`, `name`. An edit is a part, a text in it, and what to put before that text.

    `stated` is a part and the size that the archive claims for it, which spares writing that much.
    """
    with xlsxwriter.Workbook(plain := io.BytesIO()) as book:
        book.add_worksheet().write_row(0, 0, ["id", "name"])
    with zipfile.ZipFile(plain) as original, zipfile.ZipFile(file := io.BytesIO(), "w") as edited:
        for name in original.namelist():
            content = original.read(name).decode()
            for part, mark, added in edits:
                content = content.replace(mark, added + mark, 1) if part == name else content
            edited.writestr(name, content)
        if stated:
            edited.getinfo(stated[0]).file_size = stated[1]
    return file.getvalue()


def old_workbook(sheets, rows, column):
    """Each sheet has one cell in each of these rows."""
    book = xlwt.Workbook()
    for sheet in [book.add_sheet(str(number)) for number in range(sheets)]:
        for row in rows:
            sheet.write(row, column, 1)
    book.save(file := io.BytesIO())
    return file.getvalue()


def rows(xml):
    return SHEET, "</sheetData>", xml


def shared(text):
    """It gets the number 2."""
    return STRINGS, "</sst>", f"<si><t>{text}</t></si>"


def padding(megabytes):
    """Makes a workbook large enough that what it unpacks to is in proportion."""
    return "docProps/app.xml", "</Properties>", " " * (megabytes * MB)


def parquet(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), compression="zstd", store_schema=False, **options)
    return file.getvalue()


def repeated(text, times):
    return pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), times), [text])
