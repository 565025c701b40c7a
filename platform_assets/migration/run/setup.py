"""What a run takes from its request: the config, the language model, and the config's facts for its record."""

from collections.abc import Mapping
from typing import Any

from platform_assets.core.project import Project
from platform_assets.migration.config.loading import load
from platform_assets.migration.config.migration_config import Config
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.sql import SQLConnector
from platform_assets.migration.llm.client import Model
from platform_assets.migration.llm.questions import Adviser
from platform_assets.migration.repair.dialects import DIALECTS
from platform_assets.migration.run.record import Request


def _variables(project: Project, request: Request) -> Mapping[str, str]:
    return Project.open(project.root, request.env, project.overrides).variables if request.env else project.variables


def config_of(project: Project, request: Request) -> Config:
    return load(project.root / request.config, _variables(project, request), request.target_schema, project.root)


def adviser_of(project: Project, config: Config, request: Request) -> Adviser:
    return Adviser(Model(config.llm, _variables(project, request)) if config.llm else None)


def record_fields(config: Config) -> dict[str, Any]:
    """The fields of a `Run` that come from its config."""
    target = connector_for(config.target.type)
    return {
        "dialect": target.dialect if issubclass(target, SQLConnector) and target.dialect in DIALECTS else None,
        "config_fingerprint": config.fingerprint,
        "migration_run_id": config.migration_run_id,
        "source": config.source.label,
        "target": config.target.label,
        "mode": config.validation_mode,
    }
