"""What a migration's YAML file may hold."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import AliasChoices, Field, PrivateAttr, ValidationError, field_validator, model_validator

from platform_assets.core.config.config_file import read_config
from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import describe_errors
from platform_assets.migration.config.endpoint import FILE_TYPES, Endpoint
from platform_assets.migration.config.parts import Name, Names, Part, Percent
from platform_assets.migration.config.transformations import AutoDetection, ColumnTransformation, TableMerge
from platform_assets.migration.config.variables import place_of
from platform_assets.migration.connectors.metadata import closest
from platform_assets.migration.llm.client import LlmConfig
from platform_assets.migration.reports.slack_message import Notifications

# In the order in which they run. A gate follows each of the first two stages.
STAGES = (
    ("table_profiling",),
    ("column_profiling",),
    ("pattern_analysis", "reconciliation"),
    ("semantic_validation", "freshness"),
)
FAMILIES = tuple(family for stage in STAGES for family in stage)


class BusinessRule(Part):
    name: Name
    expression: str = ""
    description: str = ""
    plugin: Name | None = None
    args: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.expression) == bool(self.plugin):
            raise ValueError(f"{self.name}: give an expression, or else a plugin")
        return self


class TableConfig(Part):
    name: Name
    schema_name: str | None = Field(default=None, alias="schema")
    source_table: Name | None = None
    source_schema: str | None = None
    target_only: bool = False  # Discovery found no source for it.
    pk: Names = ()
    source_pk: Names = ()
    column_map: dict[Name, Name] = Field(default_factory=dict)
    skip_columns: Names = ()
    sla_freshness_hours: Decimal | None = Field(default=None, ge=0)
    timestamp_column: Name | None = None
    business_rules: tuple[BusinessRule, ...] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.source_pk and len(self.source_pk) != len(self.pk):
            raise ValueError(f"{self.name}: source_pk needs a pk with as many columns")
        _refuse_repeats([rule.name for rule in self.business_rules], f"{self.name}: two business rules are named")
        _refuse_repeats(list(self.column_map.values()), f"{self.name}: column_map gives two columns the name")
        return self


class Thresholds(Part):
    row_count_tolerance_pct: Percent = Decimal(0)
    null_rate_delta_pct: Percent = Decimal(1)
    distribution_drift_pvalue: float = Field(default=0.05, ge=0, le=1)
    cardinality_change_pct: Percent = Decimal(10)
    chunk_size: int = Field(default=100_000, ge=1)
    cdc_lag_max_minutes: Decimal = Field(default=Decimal(15), ge=0)
    hash_algorithm: Literal["md5", "sha256"] = "md5"
    volume_baseline_pct: Percent = Decimal(10)
    fuzzy_duplicate_threshold: float = Field(default=0.85, ge=0, le=1)
    levenshtein_max_distance: int = Field(default=3, ge=0)
    parallel_chunk_workers: int = Field(default=4, ge=1, le=64)

    def widened(self) -> Self:
        """For `live_sync`: each share that the config does not set is doubled."""
        shares = {"null_rate_delta_pct", "cardinality_change_pct", "volume_baseline_pct"} - self.model_fields_set
        return self.model_copy(update={name: getattr(self, name) * 2 for name in shares})


class Agents(Part):
    table_profiling: bool = True
    column_profiling: bool = True
    pattern_analysis: bool = True
    reconciliation: bool = True
    semantic_validation: bool = Field(default=True, validation_alias=AliasChoices("semantic", "semantic_validation"))
    freshness: bool = True


class Outline(Part):
    """The part that Dagster's definitions are made from. It needs no secret."""

    tables: tuple[TableConfig, ...] = Field(min_length=1)
    agents: Agents = Agents()
    table_transformations: tuple[TableMerge, ...] = ()

    @property
    def by_label(self) -> dict[str, TableConfig]:
        """A table goes by its name in the target, with its schema if that name is there twice."""
        names = Counter(table.name for table in self.tables)
        listed = {
            f"{each.schema_name}.{each.name}" if names[each.name] > 1 else each.name: each for each in self.tables
        }
        merged = [each.target_table for each in self.table_transformations if each.target_table not in names]
        return listed | {name: TableConfig(name=name, schema=self.tables[0].schema_name) for name in merged}

    def merge_into(self, table: TableConfig) -> TableMerge | None:
        return next((each for each in self.table_transformations if each.target_table == table.name), None)

    @property
    def families(self) -> tuple[str, ...]:
        return tuple(family for family in FAMILIES if getattr(self.agents, family))

    @field_validator("tables")
    @classmethod
    def _each_once(cls, tables: tuple[TableConfig, ...]) -> tuple[TableConfig, ...]:
        _refuse_repeats([".".join(filter(None, [t.schema_name, t.name])) for t in tables], "two entries are named")
        return tables


class Config(Outline):
    migration_run_id: str | None = None
    source: Endpoint
    target: Endpoint
    thresholds: Thresholds = Thresholds()
    validation_mode: Literal["cutover", "live_sync"] = "cutover"
    column_transformations: tuple[ColumnTransformation, ...] = ()
    transformation_auto_detection: AutoDetection = AutoDetection()
    llm: LlmConfig | None = None
    notifications: Notifications = Notifications()
    _project: Path | None = PrivateAttr(default=None)

    def transformations_of(self, table: TableConfig) -> list[ColumnTransformation]:
        """One may name its table as the target or the source does."""
        names = [table.name, table.source_table or table.name]
        return [each for each in self.column_transformations if closest(each.table, list(set(names)))]

    @property
    def limits(self) -> Thresholds:
        return self.thresholds.widened() if self.validation_mode == "live_sync" else self.thresholds

    @property
    def warnings(self) -> list[str]:
        used = {each.id for table in self.by_label.values() for each in self.transformations_of(table)}
        return [
            f"The transformation {each.id} has no effect: {each.table} is not in tables."
            for each in self.column_transformations
            if each.id not in used
        ]

    @property
    def places(self) -> list[str]:
        """The labels of both sides, without the project's folder, which each machine may have somewhere else."""
        return [
            each.label.replace(f" {self._project}/", " ", 1) if each.type in FILE_TYPES else each.label
            for each in (self.source, self.target)
        ]

    @property
    def fingerprint(self) -> str:
        """Of what is checked, and where. A comment, a new password or a setting left at its default is no change."""
        return self._fingerprint(self.places)

    def has_fingerprint(self, given: str) -> bool:
        """A stored one may have been made from whole paths."""
        return given in (self.fingerprint, self._fingerprint([self.source.label, self.target.label]))

    def _fingerprint(self, labels: list[str]) -> str:
        checked = self.model_dump(
            mode="json", exclude_defaults=True, exclude={"source", "target", "migration_run_id", "llm", "notifications"}
        )
        places = list(zip(labels, (self.source.schema_name, self.target.schema_name), strict=True))
        return hashlib.sha256(json.dumps([checked, places], sort_keys=True).encode()).hexdigest()


def _refuse_repeats(names: list[str], said: str) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise ValueError(f"{said} {repeated[0]}")


def name_of(path: Path, project: Path) -> str:
    """How runs name a config: from the project's folder if it lies there, and so alike on every machine."""
    whole = project / path
    return (whole.relative_to(project) if whole.is_relative_to(project) else whole).as_posix()


def load(path: Path, variables: Mapping[str, str], schema: str | None = None, project: Path | None = None) -> Config:
    """`schema` takes the place of every table's own, in the target."""
    if not path.is_file():
        raise ConfigError(f"There is no config {path}. Check the path.")
    try:
        config = Config.model_validate(read_config(path, variables))
    except ValidationError as error:
        raise ConfigError(f"{path.name}: {describe_errors(error)}.") from None
    changes: dict[str, Any] = {
        side: each.model_copy(update={"database": str(place_of(str(each.database), path.parent))})
        for side, each in (("source", config.source), ("target", config.target))
        if each.type in FILE_TYPES
    }
    if schema:
        changes["tables"] = tuple(table.model_copy(update={"schema_name": schema}) for table in config.tables)
        if len({table.name for table in config.tables}) < len(config.tables):
            raise ConfigError(f"{path.name} has tables of one name in two schemas, so --schema cannot be used with it.")
    config._project = project
    return config.model_copy(update=changes)


class _AnyVariable(dict[str, str]):
    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> str:
        return ""


def outline(path: Path, variables: Mapping[str, str]) -> Outline:
    """A variable that is not set is no fault yet: the run will name it."""
    given = read_config(path, _AnyVariable(variables))
    if isinstance(given, dict):
        given = {name: value for name, value in given.items() if name in Outline.model_fields}
    try:
        return Outline.model_validate(given)
    except ValidationError as error:
        raise ConfigError(f"{path.name}: {describe_errors(error)}.") from None
