"""A person's way from a messy spreadsheet to a table, and back, on the command line."""

from pathlib import Path

import dagster as dg

from platform_assets_tests.home import extra, item, purchase
from platform_assets_tests.ingestion.dlq.test_exports import corrected
from platform_assets_tests.ingestion.readers.test_excel import NAMES, ROWS, workbook


def contents(home):
    return {path: path.read_bytes() for path in home.root.rglob("*") if path.is_file() and path.suffix != ".lock"}


def test_infer_check_load_correct_and_undo(home):
    first = home.write("sales_1.xlsx", workbook(ROWS))
    code = home.run("source", "infer", first).stdout
    home.write("sources/sales.py", code.replace("threshold=0,", "threshold=0.5,"))
    home.run("ingest", first)
    before = home.rows("sales")

    rows = [NAMES, [1, "Ana", 9, "2026-01-25"], [3, "0042", "see receipt", "2026-01-25"], [4, "Ivo", 1, "2026-01-25"]]
    second, untouched = home.drop(workbook(rows), "sales_2.xlsx"), contents(home)
    (tried,) = home.json("source", "check", second)
    assert contents(home) == untouched
    (load,) = home.json("ingest")
    counts = ("status", "rows_read", "rows_invalid", "inserted", "updated")
    assert [tried[name] for name in counts] == [load[name] for name in counts] == ["loaded", 3, 1, 1, 1]
    assert 'row 3, column "Amount", value "see receipt"' in tried["message"]
    with dg.DagsterInstance.from_config(str(home.data / "dagster")) as instance:
        shown = instance.get_latest_materialization_event(dg.AssetKey(["dlq", "sales"])).asset_materialization.metadata
    assert (shown["dagster/row_count"].value, shown["most_common_causes"].records[0].data["column"]) == (1, "Amount")

    export = Path(home.run("dlq", "export").stdout.strip())
    home.drop(corrected(export, Amount="12.50"), export.name)
    (fix,) = home.json("ingest")
    assert (home.rows("sales")[2], home.dlq()) == ("3|0042|12.50|2026-01-25", [])

    home.run("loads", "undo", fix["load_id"])
    assert len(home.dlq()) == 1
    assert "Undone: 1 row restored, 1 deleted." in home.run("loads", "undo", load["load_id"]).stdout
    assert (home.rows("sales"), home.dlq()) == (before, [])
    assert [row["status"] for row in home.json("loads", "list")] == ["loaded", "undone", "undone"]


def test_check_tells_deletions_new_columns_and_rejections_before_they_happen(home):
    home.source("id: int", "full_replacement=True")
    home.load("id\n1\n2\n3\n")
    home.source("id: int; note: str | None", "full_replacement=True")
    (tried,) = home.json("source", "check", home.write("next.csv", "id,note\n1,x\n2,\n"), "--source", "t")
    assert (tried["updated"], tried["deleted"], tried["message"]) == (1, 1, "Column note would be added, as VARCHAR.")
    assert "max_delete_share" in home.run("source", "check", home.write("t.csv", "id,note\n"), exits=1).stderr
    (load,) = home.json("ingest", home.write("t.csv", "id,note\n1,x\n2,\n"))
    assert (load["updated"], load["deleted"], home.rows()) == (1, 1, ["1|x", "2|NULL"])


def test_undoing_a_feeds_load_restates_gold_and_history_keeps_both_figures(home):
    home.feed([purchase(1)], [extra(1)], [item(1)])
    (wrong,) = home.feed([purchase(1, amount="900.00", arrived=11), purchase(2, released=11)])
    home.run("gmv", "build", "--through", "2026-01-11")
    home.run("loads", "undo", wrong.load_id)
    assert home.gmv() == ["2026-01-10,nacional,100.00"]
    kept = home.json("sql", "--lake", "select gmv from gold_history where date = '2026-01-10' order by version")
    assert kept == [{"gmv": "900.00"}, {"gmv": "100.00"}]
