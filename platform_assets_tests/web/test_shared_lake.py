"""Machines that share a lake see the same validations, wherever each has the project."""

import shutil

from platform_assets.migration.run.validation import why_not_live
from platform_assets_tests.home import Home
from platform_assets_tests.stores import S3


def test_a_run_of_one_machine_is_read_on_a_second_and_signed_off_on_a_third(move, serve, running, tmp_path_factory):
    with S3() as s3:
        lake = s3.new_bucket().url
        move.home.variables(STATE_DATABASE_URL=running("postgresql").new_database(), LAKE_PATH=lake, **s3.variables)
        first, third = (Home(shutil.copytree(move.home.root, tmp_path_factory.mktemp("m") / "p")) for _ in range(2))
        assert f"Report: {lake}/reports/r.json" in first.run("validate", "--run-id=r", "--force", exits=2).stderr
        shutil.rmtree(first.root)

        client = serve()
        assert [run["run_id"] for run in client.get("/api/runs").json()] == ["r"]
        assert client.get("/api/run/r/differences").json()["total"] == 4
        assert client.get("/download/r.pdf").content.startswith(b"%PDF")
        assert why_not_live(move.home.project, move.run_store, move.config)[1]

        assert "t,missing,15" in third.run("differences", "r", "--format", "csv").stdout
        third.run("validate", "--resume", "--run-id=r", "--approve=approved", "--approved-by=lead")
        assert client.get("/api/run/r").json()["exit_code"] == 0
        assert why_not_live(move.home.project, move.run_store, move.config)[1] is None

        assert client.get("/download/r.repair.sql").ok
        third.run("validate", "--run-id=r", "--agents=freshness")
        assert client.get("/download/r.repair.sql").status_code == 404
