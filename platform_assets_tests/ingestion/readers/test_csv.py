import csv
import gzip
import io
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from platform_assets.ingestion.readers import text as text_module
from platform_assets_tests.home import HEADER, Home

CLEAN = ["1|Ana|12.50|2026-01-25", "2|João|1234.56|2026-01-10"]
ROWS = "1,Ana,12.50,2026-01-25\n2,João,1234.56,2026-01-10\n"
TEXT = HEADER + ROWS


@pytest.mark.parametrize(
    "text",
    [
        *(TEXT.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        *(TEXT.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n,,,\n", "\n  \n", ",\n")),
        "\ufeff" + TEXT,
        TEXT.rstrip(),
        "sep=;\n" + TEXT.replace(",", ";"),
        'Sales, January\n"Exported\nby",finance,,\nid,4711\n\n' + TEXT,
        "Who,,What,When\n" + TEXT,
        "id,name,amount,day,\n" + ROWS,
        '"Day", ID ,Note,AMOUNT,Name\n"2026-01-25","1","a, b","12.5","Ana"\n2026-01-10,2,"say ""hi""",1234.560,João\n',
        "id;name;amount;day\n1;Ana;12,5;25.01.2026\n2;João;1.234,56;10.01.2026\n",
        "id;name;amount;day\n1.0;Ana;1,25E+01;25 Jan 2026\n2;João;1\u00a0234,56;January 10, 2026\n",
        'id,name,amount,day\n1,Ana,12.50,1/25/2026 12:00:00 AM\n2,João,"1,234.56",1/10/2026\n',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(home, text):
    assert (home.load(text).rows_invalid, home.rows()) == (0, CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            HEADER + "1,Ana,1,2026-01-25\n2,Bia,1,03/04/2026\n",
            'line 3, column "day": 03/04/2026 could be 3 April or 4 March. Set date_format',
        ),
        (HEADER + "1,Ana,1,25/01/2026\n2,Bia,1,01/26/2026\n", "different ways. Set date_format"),
        (HEADER + "1,Ana,1.250,2026-01-25\n", "1.250 could be 1250 or 1.25. Set decimal"),
        (HEADER + '1,Ana,1.50,2026-01-25\n2,Bia,"1,50",2026-01-25\n', "different ways. Set decimal"),
        (TEXT.encode("cp1252"), "line 3: this is not utf-8 text"),
        (TEXT.encode("utf-16"), "set encoding"),
        (TEXT.encode("utf-16-le"), "set encoding"),
        (HEADER + '1,"Ana,1,2026-01-25\n2,Bia,1,2026-01-25\n', "line 2: a quote opens"),
        (HEADER + '1,"Ana,1,2026-01-25\n2,"Bia",1,2026-01-25\n', "line 2: a quote opens"),
        (HEADER + '1,Ana,"1,2026-01-25\n2,Bia,1",2026-01-25\n', "line 2: a quote opens"),
        (HEADER + '1,"Ana,1,2026-01-25\n' + ROWS + '4,Eva",1,2026-01-25\n', "line 2: a quote opens"),
        (HEADER + '1,"Ana,1,2026-01-25\n2,Bia 5",1,2026-01-25\n', "line 2: a quote opens"),
        (ROWS + HEADER, "line 3: this is the header, and 2 rows above it"),
        ("id,name,amount,Amount,day\n1,Ana,1,2,2026-01-25\n", "could both be amount"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_rejected_whatever_the_threshold(home, content, message):
    home.source(options="validation_error_threshold=1")
    load = home.load(content)
    assert (load.status, home.rows()) == ("rejected", [])
    assert message in load.message


@pytest.mark.parametrize(
    ("row", "kind"),
    [
        ("3,Eva,1,2026-01-25,more", "row_too_wide"),
        ("3,Eva,1,2026-01-25,", "row_too_wide"),
        ("3,Eva,1", "row_too_short"),
        ('3,"Eva" Lima,1,2026-01-25', "stray_quote"),
        (HEADER.strip(), "repeated_header"),
    ],
)
def test_a_damaged_row_is_never_data(home, row, kind):
    home.source(options="validation_error_threshold=0.5")
    home.load(f"{TEXT}{row}\n")
    assert (home.rows(), [(r.file_row_number, r.validation_errors[0]["error_type"]) for r in home.dlq()]) == (
        CLEAN,
        [(4, kind)],
    )


def test_a_value_far_down_the_file_settles_those_above_it(home, monkeypatch):
    monkeypatch.setattr(text_module, "BLOCK", 64)
    rows = [f"{n};Ana;1.200;03/04/2026\n" for n in range(150)]
    home.load("".join(["id;name;amount;day\n", *rows, "150;Ana;0,5;04/13/2026\n"]))
    assert home.rows()[0] == "0|Ana|1200.00|2026-03-04"


def test_declared_options_win_and_what_contradicts_them_is_a_bad_row(home):
    home.source(
        options="decimal=',', date_format='%d/%m/%y', encoding='utf-16', delimiter='~', skip_rows=1, validation_error_threshold=1"
    )
    text = "id~name~amount~day\nid~name~amount~day\n1~João~1.250~03/04/26\n2~Bia~1.5~03/04/26\n3~Eva~1~01/25/2026\n"
    home.load(text.encode("utf-16"))
    assert (home.rows(), home.dlq_lines()) == (["1|João|1250.00|2026-04-03"], [4, 5])


def test_a_mistyped_optional_column_does_not_empty_the_field(home):
    home.source("id: int; comment: str | None = None")
    home.load("id,comment\n1,keep\n")
    assert "may be a misspelling" in home.load("id,comments\n1,keep\n").message
    assert "took their defaults, in updated rows too: comment" in home.load("id\n2\n").message
    assert home.rows() == ["1|keep", "2|NULL"]


def test_the_same_content_packed_again_is_a_duplicate_and_cut_off_gzip_loads_nothing(home):
    home.load(gzip.compress(TEXT.encode(), mtime=1), "t.csv.gz")
    assert home.load(gzip.compress(TEXT.encode(), mtime=2), "t.csv.gz").status == home.load(TEXT).status == "duplicate"
    assert "gzip" in home.load(gzip.compress((TEXT + "3,Eva,1,2026-01-25\n").encode())[:-6], "t.csv.gz").message
    assert home.rows() == CLEAN


cells = st.text(st.sampled_from('a1 ,;"\n\r\t\\é😀\0\u2028'), min_size=1, max_size=6)
# A value that starts with a line end and ends with the separator is written just like two rows of ditto marks.
cells = cells.filter(lambda cell: not re.fullmatch(r"\s*[\r\n].*,\s*", cell, re.DOTALL))


@settings(max_examples=30)
@given(st.lists(cells, max_size=130), st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from([20, 10_000]))
def test_any_text_that_a_csv_writer_writes_comes_back_with_its_line(tmp_path_factory, values, end, block):
    home, lines, text = Home(tmp_path_factory.mktemp("csv")), [], f"id,text{end}"
    for number, value in enumerate(["padding"] * 98 + values):
        lines.append(len(io.StringIO(text, newline="").readlines()) + 1)
        row = io.StringIO()
        csv.writer(row).writerow([number, value])
        text += row.getvalue().removesuffix("\r\n") + end
    home.source("id: int; text: str")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_module, "BLOCK", block)
        load = home.load(text)
    assert home.sql(f"select text, _line from '{home.data / load.bronze_path}' order by id")[98:] == list(
        zip(values, lines[98:], strict=True)
    )


def test_a_value_under_the_headers_trailing_separator_has_shifted(home):
    home.source("id: int; name: str; city: str", "validation_error_threshold=0.5")
    home.load('id,name,city,\n1,"Flat 2, Main St,\nRio, RJ, BR",Rio,\n2,Lima, Ana,Rio\n')
    assert (home.rows(columns="id"), home.dlq_lines()) == (["1"], [4])


def test_a_totals_row_never_loads_as_data(home):
    text = "id,name,n\nTotal,a company,1\nB,Bia,2\nGrand total,,3\n"
    home.source("id: str; name: str | None; n: int")
    assert 'set totals_row="Grand total"' in home.load(text).message
    home.source("id: str; name: str | None; n: int", "totals_row='grand total'")
    assert "Left out 1 totals row." in home.load(text).message
    assert (home.rows(columns="id"), home.dlq()) == (["B", "Total"], [])
