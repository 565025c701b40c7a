import gzip
import os

import pyarrow.parquet as pq
import pytest

from platform_assets.ingestion.load import loader
from platform_assets.warehouse.dialects import duckdb_wide_rows
from platform_assets.warehouse.dialects.duckdb import DuckDBSession
from platform_assets_tests.home import HEADER

ANA, BIA = "1,Ana,1.00,2026-01-25\n", "2,Bia,2.00,2026-01-25\n"
ANA_ROW, BIA_ROW = "1|Ana|1.00|2026-01-25", "2|Bia|2.00|2026-01-25"


def test_a_file_reaches_the_table_bronze_the_log_and_the_archive(home):
    load = home.load(HEADER + ANA + BIA)
    assert (load.status, load.rows_read, load.inserted, load.message) == ("loaded", 2, 2, None)
    assert home.rows() == [ANA_ROW, BIA_ROW]
    assert pq.ParquetFile(home.data / load.bronze_path).read()["_line"].to_pylist() == [2, 3]
    assert home.log() == [load]
    assert (home.names("inbox"), home.names("archive")) == ([], ["t.csv"])


def test_a_gzipped_file_in_capitals_matches_and_loads(home):
    home.source()
    home.write("sources/t.py", (home.root / "sources/t.py").read_text().replace('"t*"', '"t*.csv"'))
    assert home.load(gzip.compress((HEADER + ANA).encode()), "T_1.CSV.GZ").inserted == 1


def test_only_changed_rows_count_as_updated(home):
    home.load(HEADER + ANA + BIA)
    load = home.load(HEADER + ANA + "2,Bia,2.01,2026-01-25\n3,Eva,3,2026-01-25\n")
    assert (load.inserted, load.updated) == (1, 1)
    assert home.names("archive") == ["t.csv", "t.csv"]


def test_the_same_content_is_a_duplicate_under_any_name_unless_forced(home):
    home.load(HEADER + ANA)
    home.load(HEADER + "1,Ana,9.00,2026-01-25\n")
    assert home.load(HEADER + ANA, "t_copy.csv").status == "duplicate"
    assert (home.rows(), home.names("duplicates")) == (["1|Ana|9.00|2026-01-25"], ["t_copy.csv"])
    assert home.load(HEADER + ANA, force=True).status == "loaded"
    assert home.rows() == [ANA_ROW]


def test_a_rejected_file_can_be_moved_back_once_the_source_allows_it(home):
    assert home.load(HEADER + ANA + "2,Bia,x,2026-01-25\n").status == "rejected"
    home.source(options="validation_error_threshold=0.5")
    (home.data / "rejected/t.csv").rename(home.data / "inbox/t.csv")
    assert [load.status for load in home.ingest().loads] == ["loaded"]
    assert home.dlq_lines() == [3]


@pytest.mark.parametrize(("bad", "status"), [(29, "loaded"), (30, "rejected")])
def test_the_threshold_is_exact(home, bad, status):
    home.source("id: int", "validation_error_threshold=0.29")  # 0.29 * 100 is 28.999... as a float.
    assert home.load("id\n" + "".join(f"{'x' * (n < bad)}{n}\n" for n in range(100))).status == status


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HEADER + BIA + "02,Eva,3.00,2026-01-25\n", 'grain: id "2" is on lines 2, 3'),
        ("id,name,day\n2,Bia,2026-01-25\n", '1 column missing: "amount"'),
        (HEADER + BIA + "3,Eva,abc,2026-01-25\n", 't.csv, line 3, column "amount", value "abc": this is not a number'),
        (HEADER + "2,Bia,-2.00,2026-01-25\n", "positive gave 0"),
        (HEADER + BIA + "3,Eva,3.", "line 3: the file is cut off"),
        ("", "no header"),
    ],
)
def test_a_rejected_file_says_why_and_changes_nothing(home, text, expected):
    home.source(options='audit_query="select (min(amount) > 0)::int as positive, 1 as fine from {table}"')
    home.load(HEADER + ANA)
    load = home.load(text)
    assert load.status == "rejected"
    assert expected in load.message
    assert (home.rows(), home.names("rejected"), len(home.names("bronze"))) == ([ANA_ROW], ["t.csv"], 1)


def test_a_header_alone_loads_no_rows_and_skips_the_audit(home):
    home.source(options='audit_query="select count(*) > 0 as some from {table}"')
    assert (home.load(HEADER).status, home.sql("select count(*) from t")) == ("loaded", [(0,)])


@pytest.mark.parametrize("audit", ["select nonsense from {table}", "select 1 from {table}", "drop table file_load_log"])
def test_a_broken_audit_is_a_configuration_error_so_its_files_wait(home, audit):
    home.source(options=f"audit_query={audit!r}")
    home.source(name="other")
    for name, text in (("t_1.csv", ANA + BIA), ("t_2.csv", ANA), ("other.csv", ANA)):
        home.drop(HEADER + text, name)
    outcome = home.ingest()
    assert "t_1.csv stays where it is, as does 1 later file. The audit_query of t" in outcome.errors[0]
    assert (home.names("inbox"), home.rows(), home.rows("other")) == (["t_1.csv", "t_2.csv"], [], [ANA_ROW])


def test_files_commit_by_modification_time_then_name(home):
    home.source()
    for name, mtime in (("t_a.csv", 200), ("t_c.csv", 100), ("t_b.csv", 200)):
        os.utime(home.drop(HEADER + f"1,{name},1,2026-01-25\n", name), (mtime, mtime))
    assert [load.source_filename for load in home.ingest().loads] == ["t_c.csv", "t_a.csv", "t_b.csv"]
    assert home.rows(columns="name") == ["t_b.csv"]


def test_a_file_that_grows_as_it_is_read_stays_in_the_inbox(home, monkeypatch):
    home.source()
    path, stage = home.drop(HEADER + ANA), loader.stage

    def stage_then_grow(*arguments):
        staged = stage(*arguments)
        path.write_text(HEADER + ANA + BIA)
        return staged

    monkeypatch.setattr(loader, "stage", stage_then_grow)
    assert "still being written" in home.ingest().errors[0]
    assert (home.names("inbox"), home.log()) == (["t.csv"], [])


@pytest.mark.parametrize("name", ["~$t.csv", ".t.csv.a1b2", "t.csv.part", "t.csv.crdownload", "t.CSV.TMP"])
def test_lock_files_and_partial_uploads_are_left_alone(home, name):
    home.source()
    home.drop(HEADER + ANA, name)
    assert (home.ingest().loads, home.names("inbox")) == ([], [name])


def test_required_fields_are_not_null_and_sql_words_are_only_names(home):
    home.source("id: int; select: str; order: str | None = None", name="group")
    home.load("id,select,order\n1,x'); drop table t; --,\n", "group.csv")
    assert home.sql('select * from "group"') == [(1, "x'); drop table t; --", None)]
    assert [row[2] for row in home.sql('describe "group"')] == ["NO", "NO", "YES"]


def test_rows_with_very_large_cells_skip_duckdb_s_log_and_merge_beyond_its_memory_limit(home, monkeypatch):
    monkeypatch.setattr(duckdb_wide_rows, "_WIDE_VECTOR_MB", 1)
    monkeypatch.setattr(duckdb_wide_rows, "MEMORY_LIMIT_MB", 1000)
    home.source("id: int; body: str")
    statements, execute = [], DuckDBSession.execute
    monkeypatch.setattr(DuckDBSession, "execute", lambda *given: (statements.append(given[1]), execute(*given))[1])
    for counts in ((3, 0), (0, 3)):
        load = home.load("id,body\n" + "".join(f"{row},{os.urandom(2**19).hex()}\n" for row in range(3)))
        assert (load.inserted, load.updated) == counts
    settings = [sql for sql in statements if sql.startswith("set ")]
    assert settings == [duckdb_wide_rows.SKIP_LOG] * 2 + ["set memory_limit = '1018MB'"]
