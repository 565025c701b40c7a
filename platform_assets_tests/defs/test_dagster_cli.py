"""The `dagster` commands in the manual, run as they stand there."""

import re
import shutil
import subprocess
import time
from pathlib import Path

import dagster as dg

from platform_assets_tests.home import extra, item, purchase

ROOT = Path(__file__).parents[2]


def test_the_checkout_has_the_same_dagster_files_as_a_new_project():
    for name, kept in (("workspace.yaml", "."), ("dagster.yaml", "data/dagster")):
        assert (ROOT / kept / name).read_text() == (ROOT / "platform_assets/starter/files" / name).read_text()


def test_each_job_launches_as_the_manual_shows(home):
    shutil.copy(ROOT / "workspace.yaml", home.root)
    home.write("data/dagster/dagster.yaml", (ROOT / "data/dagster/dagster.yaml").read_text())
    home.drop_feeds([purchase(1), purchase(2, released=20)], [extra(1)], [item(1)])
    page = (ROOT / "docs/dagster.md").read_text().replace("\\\n", "")
    (export,) = re.findall(r"^export DAGSTER_HOME=.*", page, re.MULTILINE)
    commands = re.findall(r"^dagster job launch .*", page, re.MULTILINE)
    for command in commands:
        subprocess.run(
            ["bash", "-ec", f"{export}\n{command}"], cwd=home.root, env=home.environment, check=True, timeout=120
        )
        with dg.DagsterInstance.from_config(str(home.data / "dagster")) as instance:
            deadline = time.monotonic() + 120
            while not (run := instance.get_runs(limit=1)[0]).is_finished and time.monotonic() < deadline:
                time.sleep(0.5)
            assert run.is_success, command
    assert {"ingest_files", "build_silver", "build_gold"} <= set(" ".join(commands).split())
    assert home.gmv() == ["2026-01-10,nacional,100.00", "2026-01-20,unknown,100.00"]
