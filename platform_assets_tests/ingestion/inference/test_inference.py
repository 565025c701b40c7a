import pytest

from platform_assets.ingestion.inbox import incoming
from platform_assets.ingestion.inference.source_file import infer
from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets_tests.ingestion.readers.test_excel import ROWS, workbook
from platform_assets_tests.ingestion.readers.test_parquet import parquet

MESSY = """\
Orders, January

Order ID;Branch;Total;Ordered;Paid?;E-mail;Weight;Seen at;class;Due;Qty;Notes
1;0042;1.234,50;25/01/2026;yes;ana@example.com;0,125;2026-01-25T10:00:00Z;a;03/04/2026;1;
2;107;7;03/01/2026;no;bia@example.com;2;2026-01-25T11:00:00Z;b;04/03/2026;2;"call ""Bia\"\"\"
3;107;8;03/01/2026;no;eva@example.com;;2026-01-25T11:00:00Z;b;04/03/2026;n/a;
"""
CODE = """\
import datetime as dt
from decimal import Decimal
from typing import Annotated

from pydantic import AwareDatetime, EmailStr, Field

from platform_assets import CSVSource, Money, TableModel


class OrdersRow(TableModel):
    order_id: int = Field(alias="Order ID")
    branch: str = Field(alias="Branch")
    total: Money = Field(alias="Total")
    ordered: dt.date = Field(alias="Ordered")
    paid: bool = Field(alias="Paid?")
    e_mail: EmailStr = Field(alias="E-mail")
    weight: Annotated[Decimal, Field(decimal_places=4)] | None = Field(default=None, alias="Weight")
    seen_at: AwareDatetime = Field(alias="Seen at")
    class_: str = Field(alias="class")
"""


def inferred_and_loaded(home, name, content, **options):
    inferred = infer(incoming.LocalFile(name, home.write(name, content)), options, FEEDS)
    home.write("sources/new.py", inferred.code)
    load = home.load(content, name)
    assert (inferred.loads, load.status, load.source) == (True, "loaded", inferred.table_name), inferred.code
    return inferred.code, home.rows(inferred.table_name)


def test_a_messy_file_gives_a_class_worth_keeping(home):
    code, rows = inferred_and_loaded(home, "Orders 2026-01.csv", MESSY)
    assert code.startswith(CODE)
    assert 'file_pattern="Orders*.csv"' in code
    assert 'grain=["order_id"]' in code
    assert "03/04/2026 could be 3 April or 4 March. Set date_format" in code
    assert 'null_values=["n/a"]' in code
    assert (len(rows), rows[0].split("|")[:4]) == (3, ["1", "0042", "1234.50", "2026-01-25"])


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        ("sales.xlsx", workbook([["Read me"]], ROWS), ["1|Ana|0.30|2026-01-25", "2|42|1234.56|2026-01-10"]),
        (
            "a.json",
            '{"tags": ["x"], "data": [{"id": 1, "to": {"city": "Rio"}}, {"id": 2, "to": null, "all": [1]}]}',
            ["1|Rio|NULL", "2|NULL|[1]"],
        ),
        ("a.jsonl", '{"id": 1}\n{"id": 2, "late": "0042"}\n', ["1|NULL", "2|0042"]),
        ("a.parquet", parquet(id=[1], price=[2.5], tags=[["a"]]), ['1|2.50|["a"]']),
        ("purchase.csv", "shop_id,date\n1,2026-01-25\n1,2026-01-26\n", ["1|2026-01-25", "1|2026-01-26"]),
        (
            "2026 [x].tsv",
            '名前\t1st\t"a""\nb"\tjson\tstr\nx\t99999999999999999999\tc\td\te\n',
            ["x|99999999999999999999|c|d|e"],
        ),
        ("one.csv", "code\n0042\n", ["0042"]),
        ("wide.csv", "id,name\n1,Ana\n2,Bia,surplus\n3,Eva\n", ["1|Ana", "3|Eva"]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_the_class_loads_its_sample(home, name, content, rows):
    assert inferred_and_loaded(home, name, content)[1] == rows


def test_an_encoding_is_asked_for_and_never_guessed(home):
    content = "id,name\n1,João\n".encode("cp1252")
    assert "encoding" in infer(incoming.LocalFile("a.csv", home.write("a.csv", content)), {}, FEEDS).remarks[0]
    assert inferred_and_loaded(home, "a.csv", content, encoding="cp1252")[1] == ["1|João"]


def test_codes_that_only_look_like_numbers_are_not_changed(home):
    text = "feedback_id,total_items,version,item\n1,2,1.10,1E5\n2,3,1.1,2E3\n"
    assert inferred_and_loaded(home, "a.csv", text)[1] == ["1|2|1.10|1E5", "2|3|1.1|2E3"]


def test_a_totals_row_is_left_out_and_a_stray_word_does_not_untype_an_amount(home):
    rows = "".join(f"A{n},Ana,{n}.50\n" for n in range(12))
    code, loaded = inferred_and_loaded(home, "a.csv", f"no,name,amount\n{rows}B1,Bia,tbd\nTotal,,72.00\n")
    assert ("name: str\n" in code, "amount: Money" in code, 'totals_row="Total"' in code) == (True, True, True)
    assert (len(loaded), home.dlq_lines()) == (12, [14])
