"""Our definitions inside someone else's Dagster project."""

import sys
import types
from decimal import Decimal

import dagster as dg
import duckdb
import pytest
from dagster_aws.s3 import S3Resource
from dagster_duckdb import DuckDBResource

from platform_assets import ConfigError, Platform, build_definitions
from platform_assets.defs import (
    RESOURCE_KEYS,
    InboxResource,
    LakeResource,
    PlatformComponent,
    WarehouseResource,
    platform_of,
)
from platform_assets.services.sources import sources_of
from platform_assets_tests.home import HEADER, Home
from platform_assets_tests.moves import Move
from platform_assets_tests.stores import SECRET

ROWS = HEADER + "1,a,1.25,2026-01-02\n"
METRIC = "{query: 'select id, day, amount from t', key: id, date: day, measures: [amount], start_date: 2026-01-01}"


class Recording(dg.IOManager):
    def __init__(self):
        self.stored = {}

    def handle_output(self, context, obj):
        self.stored[context.get_identifier()[1]] = obj

    def load_input(self, context):
        raise AssertionError("Nothing of ours is an input.")


@pytest.fixture
def project(home):
    home.source()
    home.write("metrics/sales.yml", METRIC)
    return home


def groups(definitions):
    dg.Definitions.validate_loadable(definitions)
    return {key.to_user_string() for key in definitions.resolve_all_asset_keys()}


def run(definitions, job, **options):
    if job == "ingest_files":
        options["run_config"] = {"ops": {"load_files": {"config": {"wait_until_quiet": False}}}}
    return definitions.resolve_job_def(job).execute_in_process(**options).success


def test_the_host_keeps_its_io_manager_executor_and_resources_and_reads_our_figures(project):
    @dg.asset(deps=[dg.AssetKey(["gold", "sales"])], required_resource_keys=RESOURCE_KEYS)
    def total(context):
        return platform_of(context).metric("sales").show()["amount"].sum()

    manager = Recording()
    host = dg.Definitions(
        assets=[total],
        jobs=[dg.define_asset_job("report", [total])],
        resources={"io_manager": manager, "project": "theirs", "warehouse": "theirs"},
        executor=dg.in_process_executor,
    )
    merged = dg.Definitions.merge(host, build_definitions(project.root))
    project.drop(ROWS)
    assert run(merged, "ingest_files")
    assert run(merged, "build_sales", partition_key="2026-01-02")
    assert run(merged, "report")
    assert manager.stored == {"total": Decimal("1.25")}


def test_each_part_can_be_left_out(project):
    Move(project, None)
    whole = groups(build_definitions(project.root))
    assert {"gold/daily_gmv", "gold/sales", "bronze/purchase", "bronze/t", "migration/move/go_live"} <= whole
    assert whole - groups(build_definitions(project.root, metrics=False)) == {"silver/sales", "gold/sales"}
    assert not any("migration" in key for key in groups(build_definitions(project.root, migrations=False)))
    assert not any("gmv" in key or "purchase" in key for key in groups(build_definitions(project.root, gmv=False)))
    only_checks = build_definitions(project.root, ingest=False, metrics=False, gmv=False)
    assert all(key.startswith("migration/") for key in groups(only_checks))
    assert "gold/sales" in groups(build_definitions(project.root, ingest=False))


def test_with_gmv_off_its_names_are_free(home):
    home.source(name="purchase")
    with pytest.raises(ConfigError, match=r"gmv\.enabled"):
        build_definitions(home.root)
    home.drop(ROWS, "purchase.csv")
    assert run(build_definitions(home.root, gmv=False), "ingest_files")
    home.settings("gmv: {enabled: false}")
    assert home.rows("purchase", "id") == ["1"]
    assert Platform(home.root).sql("select count(*) from bronze.purchase", lake=True).item() == 1
    with pytest.raises(ConfigError, match="GMV is off"):
        Platform(home.root).metric("gmv").build()


def test_resources_take_the_place_of_the_settings(project, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    (elsewhere / "in").mkdir(parents=True)
    (elsewhere / "in/t.csv").write_text(ROWS)
    definitions = build_definitions(
        project.root,
        warehouse=WarehouseResource(duckdb=DuckDBResource(database=str(elsewhere / "theirs.duckdb"))),
        lake=LakeResource(path=str(elsewhere / "lake")),
        inbox=InboxResource(path=str(elsewhere / "in"), archive_path=str(elsewhere / "done")),
    )
    with dg.build_sensor_context(
        dg.DagsterInstance.ephemeral(), definitions=definitions, resources=definitions.resources
    ) as context:
        assert "1 file" in definitions.resolve_sensor_def("files_in_inbox").evaluate_tick(context).skip_message
    assert run(definitions, "ingest_files")
    assert run(definitions, "build_sales", partition_key="2026-01-02")
    with duckdb.connect(elsewhere / "theirs.duckdb") as connection:
        assert connection.sql("select amount from t").fetchall() == [(Decimal("1.25"),)]
    assert ([*(elsewhere / "lake").rglob("*.parquet")] != [], project.project.warehouse.exists()) == (True, False)
    assert [path.name for path in (elsewhere / "done").rglob("*.csv")] == ["t.csv"]

    project.drop(HEADER + "2,b,2.00,2026-01-02\n", "t_2.csv")
    with pytest.raises(ConfigError, match=r"loads in .*theirs\.duckdb"):
        Platform(project.root).ingest()
    assert project.names("inbox") == ["t_2.csv"]


def test_the_hosts_s3_resource_serves_the_inbox_and_the_lake(project, running):
    store = running("s3")
    bucket = store.new_bucket()
    bucket.write("in/t.csv", ROWS.encode())
    s3 = S3Resource(
        endpoint_url=store.url, region_name="us-east-1", aws_access_key_id="tests", aws_secret_access_key=SECRET
    )
    definitions = build_definitions(
        project.root,
        lake=LakeResource(path=f"{bucket.url}/lake", s3=s3),
        inbox=InboxResource(path=f"{bucket.url}/in", s3=s3),
    )
    assert run(definitions, "ingest_files")
    assert run(definitions, "build_sales", partition_key="2026-01-02")
    stored = {"/".join(key.split("/")[:2]) for key in bucket.listed()}
    assert ({"lake/bronze", "in/t.csv"} & stored, project.rows(columns="id")) == ({"lake/bronze"}, ["1"])


def test_a_password_is_refused_unless_it_is_a_variable(project):
    with pytest.raises(ConfigError, match="EnvVar") as raised:
        build_definitions(project.root, warehouse=WarehouseResource(url="postgresql://u:hunter2@127.0.0.1/d"))
    assert "hunter2" not in str(raised.value)
    assert groups(build_definitions(project.root, warehouse=WarehouseResource(url=dg.EnvVar("THEIRS"))))


def test_an_empty_folder_brings_no_example(home, caplog):
    assert groups(build_definitions(home.root, gmv=False)) == set()
    assert "gives no definitions" in caplog.text


def test_the_component_builds_the_same_definitions(project):
    context = types.SimpleNamespace(project_root=project.root.parent)
    built = PlatformComponent(project=project.root.name, gmv=False).build_defs(context)
    assert groups(built) == groups(build_definitions(project.root, gmv=False))


def test_a_package_of_the_host_named_sources_is_left_alone(home, monkeypatch):
    theirs = types.ModuleType("sources")
    monkeypatch.setitem(sys.modules, "sources", theirs)
    home.write("sources/shared.py", "from .names import NAME")
    home.write("sources/names.py", "NAME = 'one'")
    home.source(
        above="from sources.shared import NAME\nimport sources.names\nassert sources.names.NAME == NAME == 'one'"
    )
    assert (sources_of(home.project)[-1].table_name, sys.modules["sources"]) == ("t", theirs)


def test_each_project_imports_its_own_files_also_late_and_by_importlib(tmp_path):
    late = "import importlib\nFIRST = importlib.import_module('sources.names').NAME"
    method = "id: int; @staticmethod; def names():;     from .names import NAME;     return FIRST, NAME"
    models = []
    for name in ("one", "two"):
        home = Home(tmp_path / name)
        home.write("sources/names.py", f"NAME = '{name}'")
        home.source(method, above=late)
        models.append(sources_of(home.project)[-1].source_model)
    assert [model.names() for model in models] == [("one", "one"), ("two", "two")]
