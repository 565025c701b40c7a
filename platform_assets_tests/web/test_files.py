import io
import os
import zipfile

import pytest
import requests

from platform_assets.core import limits
from platform_assets.services.files.uploads import Uploads
from platform_assets.web.security import access
from platform_assets_tests.home import FEED_HEADERS, HEADER, extra, item, purchase

CARL, CORA, RITA = "carl-secret", "cora-secret", "rita-secret"
UPLOADS = "/api/files/uploads"
FIRST = HEADER + "1,Ann,1.00,2026-01-01\n2,Bob,2.00,2026-01-02\n3,Cy,3.00,2026-01-03\n"
SECOND = HEADER + "1,Ann,1.00,2026-01-01\n2,<b>Bo</b>,2.00,2026-01-02\n4,Di,4.00,2026-01-04\n5,Ed,lots,2026-01-05\n"


@pytest.fixture
def web(home, people, serve):
    home.source(options="validation_error_threshold=0.3, full_replacement=True, max_delete_share=1")
    return serve()


def answer(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def upload(web, content, name="t_2.csv", status=200, **query):
    return answer(web.put(UPLOADS, content, CARL, name=name, **query), status)


def load(web, uploaded, key=CARL, status=200):
    return answer(web.post(f"{UPLOADS}/{uploaded['id']}/load", key, version=uploaded["version"]), status)


def page(web, path, key=RITA, status=200, **query):
    response = web.get(path, key, {"Accept": "text/html"}, **query)
    assert response.status_code == status, response.text
    return response.text


def counts(of):
    return of["inserted"], of["updated"], of["deleted"], of["rows_invalid"]


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.csv", text)
    return content.getvalue()


def test_a_file_is_previewed_loaded_and_undone_as_shown(home, web):
    home.load(FIRST)
    before = home.rows()
    answer(web.put(UPLOADS, SECOND, RITA, name="t_2.csv"), 403)
    uploaded = upload(web, SECOND)
    (file,) = uploaded["files"]
    assert counts(file) == (1, 1, 1, 1)
    assert file["samples"]["added"] == [["4", "Di", "4.00", "2026-01-04"]]
    assert file["samples"]["deleted"] == [["3", "Cy", "3.00", "2026-01-03"]]
    (changed,) = file["samples"]["changed"]
    assert (changed["changed"], changed["old"][1], changed["new"][1]) == (["name"], "Bob", "<b>Bo</b>")
    assert [(row["line"], row["causes"][0]["value"]) for row in file["bad_rows"]] == [(5, "lots")]
    assert "&lt;b&gt;Bo" in page(web, uploaded["pageUrl"])
    assert (home.ingest().loads, home.rows()) == ([], before)

    load(web, uploaded, RITA, 403)
    (done,) = load(web, uploaded, CORA)["loads"]
    assert (counts(done), done["file"], done["loaded_by"]) == (counts(file), "t_2.csv", "Cora")
    assert (home.data / "archive/t_2.csv").read_text() == SECOND
    assert "loaded already" in load(web, uploaded, status=409)["error"]
    assert "1 bad row did not load" in page(web, "/files/loads/2")

    undo = "/api/files/loads/2/undo"
    answer(web.get(undo, RITA), 403)
    preview = answer(web.get(undo, CARL))["preview"]
    assert [preview["effects"][name] for name in ("restored", "deleted", "bad_rows_closed")] == [2, 1, 1]
    answer(web.post(undo, RITA, reason="No", version=preview["version"]), 403)
    answer(web.post(undo, CARL, reason=" ", version=preview["version"]), 422)
    undone = answer(web.post(undo, CARL, reason="Wrong\nmonth", version=preview["version"]))["load"]
    assert (undone["undone_by"], undone["undo_reason"]) == ("Carl", "Wrong month")
    assert undone["undo_outcome"] == "Undone: 2 rows restored, 1 deleted."
    assert (home.rows(), home.dlq()) == (before, [])
    assert "by Carl already" in answer(web.post(undo, CORA, reason="Too", version=preview["version"]), 409)["error"]


def test_a_stale_preview_changes_nothing(home, web):
    home.load(FIRST)
    uploaded = upload(web, SECOND)
    version = uploaded["version"]
    home.load(FIRST.replace("Ann", "Anne"))
    assert "changed since the preview" in load(web, uploaded, status=409)["error"]
    assert "out of date" in page(web, uploaded["pageUrl"])
    answer(web.post("/api/files/loads/1/undo", CARL, reason="Late", version=version), 409)
    # The run checks too, for a load that commits after the server has looked.
    for command in (["loads", "undo", 1], ["ingest", home.write("t_3.csv", SECOND)]):
        assert "changed since the preview" in home.run(*command, "--if-unchanged", version, exits=4).stderr
    assert [each.status for each in home.log()] == ["loaded", "loaded"]

    again = answer(web.post(f"{UPLOADS}/{uploaded['id']}/preview", CORA))
    assert (again["is_stale"], again["files"][0]["updated"]) == (False, 2)
    load(web, uploaded, status=409)  # Carl has not seen Cora's preview.
    home.source(options="validation_error_threshold=0.3")
    load(web, again, status=409)


def test_a_zip_loads_only_if_all_of_it_would(home, web):
    home.load(FIRST)
    refused = upload(web, zipped(t_1=FIRST, t_2="id\n1\n", notes="x"), "all.zip")
    assert sorted(each["status"] for each in refused["files"]) == ["duplicate", "rejected", "unmatched"]
    assert "t*" in page(web, refused["pageUrl"])
    load(web, refused, status=409)
    assert home.names(".work/uploads").count("all.zip") == 0

    events = f"{FEED_HEADERS['purchase']}\n{purchase(1)}\n"
    uploaded = upload(web, zipped(t_2=SECOND, purchase_1=events), "all.zip")
    assert all(each["samples"]["added"] for each in uploaded["files"])
    done = load(web, uploaded)
    assert ([each["status"] for each in done["loads"]], done["metrics"]) == (["loaded", "loaded"], ["gmv"])
    assert "all.zip" in home.names("archive")


def test_bad_names_and_sizes_are_refused_and_uploads_expire(home, people, serve):
    home.settings("console: {upload_mb: 1}")
    home.source()
    home.write("sources/t.py", (home.root / "sources/t.py").read_text().replace('"t*"', '"eu/t*"'))
    web = serve()
    for name in ("../t.csv", "a\\t.csv", "..", "", "t\n.csv", "t\0.csv", ".t.csv", "t.csv.part", "t" * 300):
        upload(web, FIRST, name, 422)
    upload(web, FIRST, status=422, folder="../..")
    assert "is empty" in upload(web, b"", status=422)["error"]
    upload(web, b"x" * (limits.MB + 1), status=413)
    assert home.names(".work/uploads") == []

    uploads = Uploads(home.project)
    abandoned = [uploads.reserve("t.csv", limits.MB, "Cora") for _ in range(limits.FULL_UPLOADS)]
    assert "5 MB in all" in upload(web, FIRST, status=429)["error"]
    os.utime(uploads.inbox(abandoned[0]).parent, (0, 0))
    uploaded = upload(web, FIRST, folder="eu")
    assert not uploads.inbox(abandoned[0]).exists()
    assert [each["name"] for each in answer(web.get("/api/files", RITA))["uploads"]] == ["eu/t_2.csv"]

    with uploads.locked(uploaded["id"]) as held:
        assert "being loaded" in load(web, uploaded, CORA, 409)["error"]
    uploads.file(held).write_text(SECOND)
    assert "Choose the file again" in load(web, uploaded, status=409)["error"]
    for key, status in ((RITA, 403), (CARL, 200)):
        answer(requests.delete(f"{web.url}{UPLOADS}/{held.id}", headers={access.HEADER: key}, timeout=60), status)
    page(web, uploaded["pageUrl"], status=404)


def test_each_source_shows_what_needs_attention(home, web):
    assert "No file has come yet" in page(web, "/files/loads")
    home.source(name="late", options="expected_within=timedelta(days=1)")
    pulled = (home.root / "sources/t.py").read_text().partition("T = ")[0]
    home.write(
        "sources/db.py",
        pulled + 'T = DatabaseSource(url="sqlite:///x", table="x", source_model=Row, table_name="db", grain=["id"])',
    )
    home.load(SECOND)
    rejected = home.load("id\n1\n", "t_short.csv")
    home.drop(FIRST, "t_next.csv")
    home.drop("x", "notes.txt")
    files = answer(web.get("/api/files", RITA))
    states = {each["name"]: each for each in files["sources"]}
    assert [states["t"][name] for name in ("rejected_count", "open_bad_rows", "waiting")] == [1, 1, ["t_next.csv"]]
    assert "None has ever loaded" in states["late"]["overdue"]
    assert (states["purchase"]["kind"], states["db"]["kind"]) == ("feed", "database")
    assert [each["file"] for each in files["unmatched"]] == ["notes.txt"]
    assert "to add a source for it" in page(web, "/files")
    assert all("Expected columns" in page(web, f"/files/sources/{name}") for name in states)
    page(web, "/files/sources/none", status=404)
    page(web, "/files/loads/99", status=404)

    address = f"/files/loads/{rejected.load_id}"
    assert "still unresolved" in page(web, address)
    version = answer(web.get(f"/api{address}/undo", CARL))["preview"]["version"]
    answer(web.post(f"/api{address}/undo", CARL, reason="A draft", version=version))
    assert answer(web.get(f"/api{address}", RITA))["is_unresolved"] is False

    home.write("sources/t.py", "import nothing")
    assert "The sources cannot be read" in page(web, "/files")
    assert "t_short.csv" in page(web, "/files/loads")


def test_loads_are_filtered_and_paged(home, web):
    home.load(FIRST)
    with home.stores() as stores, stores.warehouse.writing() as session:
        session.execute(
            "insert into file_load_log select l.* replace (n as load_id, 't_' || n || '.csv' as source_filename, "
            "if(n % 2 = 0, 'duplicate', 'loaded') as status, if(n = 7, 'Cora', null) as loaded_by, "
            "timestamp '2020-01-01 23:59:59' + to_days(n::int) as finished_at) from file_load_log l, range(2, 121) r(n)"
        )

    def ids(**query):
        found = answer(web.get("/api/files/loads", RITA, **query))
        return [each["load_id"] for each in found["loads"]], found["total"], found["next_before"]

    assert ids(status="duplicate", since="") == (list(range(120, 20, -2)), 60, 22)
    assert ids(status="duplicate", before=22) == (list(range(20, 0, -2)), 60, None)
    assert ids(file="T_12")[0] == [120, 12]
    assert ids(file="%")[0] == ids(source="other")[0] == []
    assert ids(by="cor", source="t")[0] == [7]
    assert ids(since="2020-01-04", through="2020-01-05")[0] == [4, 3]
    assert "?source=t&amp;before=71" in page(web, "/files/loads", source="t")


def test_a_dry_run_of_an_undo_names_the_metrics_and_the_rows_that_reopen(home):
    home.settings("gmv: {validation_error_threshold: 0.5}")
    home.feed([purchase(1), purchase(2, amount="x")], [extra(1), extra(2)], [item(1), item(2)])
    (correction,) = home.feed([purchase(2)])
    home.build()
    shown = home.run("loads", "undo", correction.load_id, "--dry-run").stdout
    assert "1 event would leave silver and gold.\nUp to 1 DLQ row would open again." in shown
    assert "restated in gmv" in shown
    assert {each.status for each in home.log()} == {"loaded"}
