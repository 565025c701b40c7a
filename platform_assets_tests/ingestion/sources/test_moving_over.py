"""Five sources of the kinds that FileLoader ships, declared with its options alone, load their files."""

import io
import json

import polars as pl
import xlsxwriter


def workbook(rows):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet("Stock")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return file.getvalue()


def test_sources_written_for_fileloader_load_their_files(home):
    audit = 'audit_query="select case when min(price) > 0 then 1 else 0 end as priced from {table}"'
    home.source("id: str; price: float; day: date", f'delimiter=",", skip_rows=0, {audit}', name="sales")
    home.drop("id,price,day\nA1,2.5,2026-01-31\n", "sales_1.csv")

    home.source("id: int; weight: float", 'encoding="utf-8", skip_rows=1', name="parcels")
    home.drop("id,weight\nnumber,kilograms\n1,0.5\n", "parcels_1.csv")

    stock = 'sku: str = Field(alias="SKU"); on_hand: int = Field(alias="On Hand")'
    home.source(stock, 'sheet_name="Stock", skip_rows=1', "ExcelSource", "stock", ["sku"])
    home.drop(workbook([["SKU", "On Hand"], ["code", "units"], ["B-1", 7]]), "stock_1.xlsx")

    home.source("id: int; debit: float | None", 'array_path="entries.item"', "JSONSource", "ledger")
    home.drop(json.dumps({"entries": {"item": [{"id": 1, "debit": 9.5}, {"id": 2, "debit": None}]}}), "ledger_1.json")

    people = 'id: str = Field(alias="Person Id", max_length=9); email: EmailStr = Field(alias="Email")'
    home.source(people, kind="ParquetSource", name="people")
    parquet = io.BytesIO()
    pl.DataFrame({"Index": [0], "Person Id": ["p1"], "Email": ["ana@example.com"]}).write_parquet(parquet)
    home.drop(parquet.getvalue(), "people_1.parquet")

    assert [load.message for load in home.ingest().loads if load.status != "loaded"] == []
    assert {name: home.rows(name) for name in ("sales", "parcels", "stock", "ledger", "people")} == {
        "sales": ["A1|2.5|2026-01-31"],
        "parcels": ["1|0.5"],
        "stock": ["B-1|7"],
        "ledger": ["1|9.5", "2|NULL"],
        "people": ["p1|ana@example.com"],
    }
