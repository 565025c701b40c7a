"""The PDF report, read back as text."""

import re
from datetime import UTC, datetime

import pytest
from pypdf import PdfReader

from platform_assets.migration.config.families import FAMILIES
from platform_assets.migration.findings import Finding, Result
from platform_assets.migration.reports import pdf, report, report_files
from platform_assets.migration.run.record import Decision, Plan, Request, Run, TableRecord

ROWS = "create table t (id int primary key, name text); insert into t values (1, 'tea'), (2, 'rye'), (3, 'oat')"
NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)


def pages_of(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


def changed(*pairs, table="t", column="name", message="It differs."):
    samples = [{"key": "1", "source_value": was, "target_value": now} for was, now in pairs]
    details = {"message": message, "advice": "Copy it again.", "count": len(pairs), "samples": samples}
    finding = Finding(severity="HIGH", table=table, column=column, rule="cell_values", **details)
    return Result(family="reconciliation", rule="cell_values", table=table, findings=[finding])


def run_with(*results, **more):
    tables = {each.table: TableRecord(source_rows=9, target_rows=9, differences=1) for each in results}
    about = {"run_id": "r-1", "config_fingerprint": "f", "source": "old", "target": "new", "mode": "cutover"}
    return Run(
        request=Request(config="move.yml"),
        plan=Plan(tables=list(tables), families=list(FAMILIES)),
        started_at=NOON,
        results=results,
        **{"state": "finished", "tables": tables, **about, **more},
    )


@pytest.fixture
def printed(tmp_path):
    def pages(run, **more):
        pdf.write(report.document(run) | more, tmp_path / "r.pdf")
        return pages_of(tmp_path / "r.pdf")

    return pages


def test_a_run_writes_its_pdf_beside_the_json_and_a_sign_off_renews_it(move):
    move.fill(ROWS, then="update t set name = 'tee' where id = 1")
    path = report_files.fetched(move.run_store, move.validate("v1.2")).with_name("v1.2.pdf")
    first, *rest = pages_of(path)
    assert "Do not go live yet" in first
    assert "No sign-off was given. This run is waiting for one." in first
    assert '"tea" "tee"' in " ".join(rest)
    assert "Differences by table and kind" in " ".join(rest)
    move.decide()
    first, *rest = pages_of(path)
    assert "Ready to go live, with caution" in first
    assert re.search(r"Approved by lead on .* UTC\. No key was used\. Reason: known", first)
    assert "In force." in " ".join(rest)


def test_a_clean_run_is_ready_and_every_page_has_its_number_and_the_run(printed):
    pages = printed(run_with(Result(family="freshness", rule="age", table="t", notes=["No clock."])))
    assert "Ready to go live Go-live is cleared." in pages[0]
    assert "No clock." in pages[1]
    assert all(f"Migration report r-1 Page {number}" in page for number, page in enumerate(pages, 1))


def test_rows_that_were_not_compared_do_not_read_as_equal(printed):
    broken = Result(family="reconciliation", rule="cell_values", table="t", error="The disk is full.")
    first, *rest = printed(run_with(broken, tables={}))
    assert "Rows not compared" in first
    assert "Fix 1 check that could not run." in first
    assert "The disk is full." in " ".join(rest)


def test_a_lapsed_approval_says_so_on_the_first_page(printed):
    lapsed = Decision(decision="approved", approved_by="lead", reason="", timestamp=NOON, lapsed="the data changed")
    first = printed(run_with(changed(("a", "b")), decisions=[lapsed]))[0]
    assert "has lapsed: the data changed. Approved by lead on 2026-03-04 12:00 UTC" in first


@pytest.mark.parametrize(
    ("pair", "shown"),
    [
        ((None, ""), 'NULL ""'),
        (("NULL", "tea "), '"NULL" "tea "'),
        (("<b>&amp;</i>", ") Tj ("), '"<b>&amp;</i>" ") Tj ("'),
        (("a\nb\x00", "a\\nb"), r'"a\nb\u{0000}" "a\\nb"'),
        (("\u202eab", "a\xa0b"), r'"\u{202E}ab" "a\u{00A0}b"'),
        (("é", "e\u0301"), r'"é" "e\u{0301}"'),
        (("Привет", "Ελλάδα"), '"Привет" "Ελλάδα"'),
        (("😀", "\ud800"), r'"\u{1F600}" "\u{D800}"'),
        (("x" * 5000 + "a", "x" * 5000 + "b"), f'"[…]{"x" * 15}a" "[…]{"x" * 15}b"'),
    ],
    ids=["null", "spaces", "markup", "controls", "invisible", "accents", "alphabets", "no font", "long"],
)
def test_values_that_differ_look_different(printed, pair, shown):
    assert shown in " ".join(printed(run_with(changed(pair))))


def test_cjk_is_printed_or_escaped_whatever_fonts_the_system_has(printed):
    assert re.search(r'"(東京|\\u\{6771\}\\u\{4EAC\})"', " ".join(printed(run_with(changed(("東京", ""))))))


@pytest.mark.parametrize("word", ["مرحبا بالعالم", "שלום עולם", "हिन्दी"])
def test_shaped_scripts_are_drawn_and_keep_their_text(printed, tmp_path, word):
    assert not re.search(r"\\u\{\w+\}", " ".join(printed(run_with(changed((word, ""))))))
    page = PdfReader(tmp_path / "r.pdf").pages[1].get_contents()
    assert word in [operands[1]["/ActualText"] for operands, operator in page.operations if operator == b"BDC"]


def test_causes_repairs_and_a_models_text_are_shown(printed):
    places = [{"table": "t", "column": "name", "count": 7}]
    first, *rest = printed(
        run_with(changed(("a ", "a"))),
        causes=[
            {
                "cause": "trimmed",
                "description": "Spaces were cut.",
                "count": 7,
                "advice": "Keep them.",
                "places": places,
            }
        ],
        repair_script="r-1.sql",
        schema_remediation_queries=["alter table t add c int"],
        llm={"notes": ["It timed out once."], "root_cause": "The loader trims."},
    )
    assert all(each in first for each in ("Spaces were cut.", "t.name (7)", "Keep them.", "r-1.sql"))
    assert "A language model wrote this account of the root cause. It may be wrong. The loader trims." in rest[0]
    assert all(each in " ".join(rest) for each in ("It timed out once.", "alter table t add c int"))


def test_causes_do_not_hide_another_blocking_finding(printed):
    lost = Finding(severity="HIGH", table="t", rule="schema", message="A column is lost.", advice="Add it.")
    run = run_with(changed(("a", "b")), Result(family="table_profiling", rule="schema", table="t", findings=[lost]))
    causes = [
        {
            "description": "Rounded.",
            "count": 1,
            "advice": "Do not round.",
            "places": [{"table": "t", "column": "v", "count": 1}],
        }
    ]
    assert "Do not round. 2. t: A column is lost. Add it." in printed(run, causes=causes)[0]


def test_the_first_page_holds_it_all_however_long_the_texts(printed):
    long = "W" * 3000
    stale = Finding(severity="HIGH", table="t", rule="age", message=long, advice=long)
    decision = Decision(decision="rejected", approved_by=long, reason=long, timestamp=NOON)
    broken = Result(family="freshness", rule="age", table=long + "x", error=long)
    run = run_with(
        changed((long, ""), table=long, message=long),
        broken,
        source=long,
        target=long,
        decisions=[decision],
        state="rejected",
    )
    causes = [{"description": long, "count": n, "advice": f"{n}{long}", "places": []} for n in range(5)]
    run.results.append(Result(family="freshness", rule="age", table="t", findings=[stale]))
    assert "Sign-off Rejected by" in printed(run, causes=causes, repair_script=long, business_impact=long)[0]


def test_a_large_run_stays_short_and_says_what_it_leaves_out(printed):
    results = [changed(*[("a", "b")] * 10, table=f"t{n % 200}", column=f"c{n}") for n in range(3000)]
    pages = printed(run_with(*results))
    assert len(pages) < 20
    assert "This shows 100 of 3,000 findings. The JSON report has them all." in " ".join(pages)
    assert "This shows 60 of 200 tables." in " ".join(pages)
