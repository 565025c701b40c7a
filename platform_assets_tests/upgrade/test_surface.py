"""The public surface. A line of surface.txt may be added, and never changed or removed."""

import inspect
from dataclasses import fields
from pathlib import Path

import click

import platform_assets
from platform_assets import LoadResult, PlatformMetric, ValidationResult, defs
from platform_assets.cli import cli
from platform_assets.core.config.deployment import NAMES
from platform_assets.core.config.settings import Settings
from platform_assets.defs.build import standalone_definitions
from platform_assets.metrics.custom.definition import MetricSettings
from platform_assets.migration import plugins
from platform_assets.migration.config.migration_config import Config
from platform_assets.web.app import ROUTERS
from platform_assets_tests.moves import Move

PINNED = Path(__file__).with_name("surface.txt")
RESULTS = (PlatformMetric, LoadResult, ValidationResult)
METHODS = {
    "Comparison": ("value", "ask", "samples", "column"),
    "Connector": plugins.Connector.__abstractmethods__,
    "Platform": ("__init__", "ingest", "pull", "sql", "metric", "validate"),
    "PlatformMetric": ("build", "show", "history", "explain"),
    "ValidationResult": ("differences",),
}


def methods(found, path):
    for method in METHODS.get(found.__name__, ()):
        yield f"{path}.{method}({', '.join(inspect.signature(getattr(found, method)).parameters)})"


def exports():
    for module in (platform_assets, plugins, defs):
        for name in module.__all__:
            export, found = f"export {module.__name__}.{name}", getattr(module, name)
            yield export
            if found in RESULTS:
                continue
            if name in METHODS:
                yield from methods(found, export)
            elif inspect.isclass(found) and issubclass(found, Exception):
                continue
            elif inspect.isfunction(found) or (inspect.isclass(found) and name != "TableModel"):
                names = getattr(found, "model_fields", None) or inspect.signature(found).parameters
                yield from (f"{export} {argument}" for argument in names)
    for found in RESULTS:
        yield from methods(found, f"result {found.__name__}")
        yield from (f"result {found.__name__}.{each.name}" for each in fields(found) if not each.name.startswith("_"))


def commands(command, path="command"):
    for each in command.params:
        yield from (
            f"{path} {flag}" for flag in ([each.human_readable_name] if isinstance(each, click.Argument) else each.opts)
        )
    for name, each in getattr(command, "commands", {}).items():
        yield f"{path} {name}"
        yield from commands(each, f"{path} {name}")


def keys(schema, path, models):
    if "$ref" in schema:
        yield from keys(models[schema["$ref"].rpartition("/")[2]], path, models)
    for each in [*schema.get("anyOf", []), *filter(None, [schema.get("items")])]:
        yield from keys(each, path, models)
    for name, each in schema.get("properties", {}).items():
        yield f"{path}{name}"
        yield from keys(each, f"{path}{name}.", models)


def in_dagster(home):
    home.settings("gmv: {serve: true}")
    home.source(options="expected_within=timedelta(days=1)")
    metric = "{query: 'select day::timestamp as t, amount from t', key: t, date: t, measures: [amount], serve: true"
    home.write("metrics/m.yml", metric + ", timezone: Asia/Tokyo}")
    pulled = (
        'DatabaseSource(url="${URL}", table="p", source_model=Row, table_name="p", grain=["id"], schedule="0 * * * *")'
    )
    home.write("sources/p.py", f"from platform_assets import DatabaseSource\nfrom .t import Row\nP = {pulled}")
    Move(home, None)
    repository = standalone_definitions(home.project).get_repository_def()
    yield from (f"asset {key.to_user_string()}" for key in repository.asset_graph.get_all_asset_keys())
    yield from (f"check {key.to_user_string()}" for key in repository.asset_graph.asset_check_keys)
    yield from (f"resource {key}" for key in defs.RESOURCE_KEYS)
    yield from (f"sensor {each.name}" for each in repository.sensor_defs)
    yield from (f"schedule {each.name}" for each in repository.schedule_defs)
    for job in (job for job in repository.get_all_jobs() if not job.name.startswith("__")):
        yield f"job {job.name}"
        for node in job.graph.node_defs:
            config = getattr(node.config_schema.config_type, "fields", {})
            yield from (f"job {job.name} config {node.name}.{name}" for name in config)


def surface(home):
    yield from exports()
    yield from commands(cli)
    for route in (route for router in ROUTERS for route in router.routes):
        yield from (f"route {method} {route.path}" for method in route.methods)
    yield from (f"variable {name}" for name in NAMES)
    for model, path in ((Settings, "setting "), (MetricSettings, "setting of a metric "), (Config, "migration key ")):
        yield from keys(schema := model.model_json_schema(), path, schema["$defs"])
    yield from in_dagster(home)


def test_nothing_public_has_gone_and_nothing_has_come_by_accident(home):
    pinned, found = set(PINNED.read_text().splitlines()), set(surface(home))
    extended = {line for line in pinned if any(each.startswith(f"{line[:-1]}, ") for each in found) and line[-1] == ")"}
    assert not pinned - found - extended, "Programs that users have written rely on these."
    assert not found - pinned, f"If these are meant to be public for good, add them to {PINNED.name}."
