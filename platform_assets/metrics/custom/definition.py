"""Reads `metrics/<name>.yml`. Each error names the file and the line."""

import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

import yaml
from pydantic import AliasChoices, BeforeValidator, Field, ValidationError, field_validator, model_validator

from platform_assets.core import limits
from platform_assets.core.config.config_file import read_config
from platform_assets.core.config.settings import MonitorSettings, PublishingSettings
from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.wording import describe_errors
from platform_assets.metrics.history.provenance import FACTS

# The name is part of asset keys, job names, folders and tables of at most 63 characters.
_NAME = re.compile(r"[a-z][a-z0-9_]{0,49}", re.IGNORECASE)
_BUILT_IN = ("gmv", "silver", "gold", "daily_gmv", "purchase_clean")
_COLUMN = re.compile(r"[^\W_][\w ]*")
_LONGEST_COLUMN = 63

Columns = Annotated[tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given or [])]


class MetricMonitorSettings(MonitorSettings):
    gmv_change_pct: Decimal = Field(
        default=Decimal(50), ge=0, validation_alias=AliasChoices("change_pct", "gmv_change_pct")
    )
    dlq_rows: int = Field(default=0, ge=0)

    @field_validator("dlq_amount")
    @classmethod
    def _is_gmvs(cls, amount: Decimal) -> Decimal:
        if amount:
            raise ValueError("a query cannot tell what a bad row is worth, so set dlq_rows to how many may wait")
        return amount


class MetricSettings(PublishingSettings):
    query: str = Field(min_length=1, max_length=limits.METRIC_QUERY_LENGTH)
    key: Columns = ()
    date_column: str = Field(alias="date")
    timezone: str = "UTC"
    dimensions: Columns = ()
    measures: Columns = Field(min_length=1)
    monitors: MetricMonitorSettings = MetricMonitorSettings()

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("give the IANA name of a time zone, such as America/Sao_Paulo") from None
        return name

    @field_validator("dimensions", "measures")
    @classmethod
    def _suit_gold(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name.lower() in ("date", *FACTS):
                raise ValueError(f"gold and its history have a column {name} of their own; rename it in the query")
            if not _COLUMN.fullmatch(name) or len(name.encode()) > _LONGEST_COLUMN:
                raise ValueError(
                    f"name each as a column of the query, in up to {_LONGEST_COLUMN} letters, digits and underscores. "
                    "An expression goes in the query, with `as`"
                )
        return names

    @model_validator(mode="after")
    def _names_each_once(self) -> Self:
        for names in (self.key, (*self.dimensions, *self.measures)):
            lowered = [name.lower() for name in names]
            repeated = [name for name in lowered if lowered.count(name) > 1]
            if repeated:
                raise ValueError(f"{repeated[0]} is listed twice; keep one")
        return self


@dataclass(frozen=True)
class MetricFile:
    path: Path

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def has_valid_name(self) -> bool:
        return bool(_NAME.fullmatch(self.name)) and self.name.lower() not in _BUILT_IN

    def error(self, message: str, *key: object, query_line: int | None = None) -> ConfigError:
        """`key` is the path to the setting that is wrong, and `query_line` counts from 0 within the query."""
        return ConfigError(f"metrics/{self.path.name}, line {self._line(key, query_line)}: {message}")

    def _line(self, key: tuple[object, ...], query_line: int | None) -> int:
        # A variable may stand where YAML allows no braces.
        text = re.sub(r"\$\{[^}\n]*}", "x", self.path.read_text(encoding="utf-8-sig"))
        node: Any = yaml.compose(text, yaml.SafeLoader)
        line = 0
        for part in key:
            pairs = node.value if isinstance(node, yaml.MappingNode) else []
            for name, value in pairs:
                if name.value == part:
                    line, node = name.start_mark.line, value
        if query_line is not None and node.style == "|":  # Any other style folds the query's lines.
            line = node.start_mark.line + 1 + query_line
        return line + 1

    def read(self, project: Project) -> MetricSettings:
        if not self.has_valid_name:
            raise ConfigError(
                f"metrics/{self.path.name}: a metric is named after its file. Use up to 50 letters, digits and "
                f"underscores, starting with a letter, and none of {', '.join(_BUILT_IN)}."
            )
        namesakes = [path.name for path in project.metric_files if path.stem.lower() == self.name.lower()]
        if len(namesakes) > 1:
            raise ConfigError(f"In metrics/, {' and '.join(namesakes)} define the same metric. Rename or remove one.")
        try:
            given = read_config(self.path, project.variables.plain, project.settings.secrets.managers)
        except ConfigError as error:
            raise ConfigError(f"metrics/{error}") from None
        try:
            return MetricSettings.model_validate(given)
        except ValidationError as error:
            places = [each["loc"] for each in error.errors() if each["type"] != "missing"]
            raise self.error(f"{describe_errors(error)}.", *(places[0] if places else ())) from None
