"""A migration's YAML file as a whole, and the fingerprint that sign-offs are tied to."""

import hashlib
import json
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field, PrivateAttr, field_validator

from platform_assets.migration.config.endpoint import FILE_TYPES, Endpoint
from platform_assets.migration.config.families import FAMILIES, Agents
from platform_assets.migration.config.llm import LlmConfig
from platform_assets.migration.config.notifications import Notifications
from platform_assets.migration.config.parts import Part
from platform_assets.migration.config.tables import TableConfig, refuse_repeats
from platform_assets.migration.config.thresholds import Thresholds
from platform_assets.migration.config.transformations import AutoDetection, ColumnTransformation, TableMerge
from platform_assets.migration.config.waivers import Waiver
from platform_assets.migration.connectors.metadata import closest


class Outline(Part):
    """The part that Dagster's definitions are made from. It needs no secret."""

    tables: tuple[TableConfig, ...] = Field(min_length=1)
    agents: Agents = Agents()
    table_transformations: tuple[TableMerge, ...] = ()

    @cached_property
    def by_label(self) -> dict[str, TableConfig]:
        """A table's label is its name in the target, with its schema if that name is there twice."""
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
        refuse_repeats([".".join(filter(None, [t.schema_name, t.name])) for t in tables], "two entries are named")
        return tables


class Config(Outline):
    migration_run_id: str | None = None
    source: Endpoint
    target: Endpoint
    thresholds: Thresholds = Thresholds()
    validation_mode: Literal["cutover", "live_sync"] = "cutover"
    column_transformations: tuple[ColumnTransformation, ...] = ()
    transformation_auto_detection: AutoDetection = AutoDetection()
    accepted: tuple[Waiver, ...] = ()
    llm: LlmConfig | None = None
    notifications: Notifications = Notifications()
    _project: Path | None = PrivateAttr(default=None)

    def transformations_of(self, table: TableConfig) -> list[ColumnTransformation]:
        """A transformation may name its table as the target or the source does."""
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
        """A hash of what is checked, and where. Comments, passwords and settings at their defaults do not change it."""
        return self._fingerprint(self.places)

    def has_fingerprint(self, given: str) -> bool:
        """An earlier release may have computed the stored fingerprint from absolute paths."""
        return given in (self.fingerprint, self._fingerprint([self.source.label, self.target.label]))

    def _fingerprint(self, labels: list[str]) -> str:
        checked = self.model_dump(
            mode="json", exclude_defaults=True, exclude={"source", "target", "migration_run_id", "llm", "notifications"}
        )
        places = list(zip(labels, (self.source.schema_name, self.target.schema_name), strict=True))
        return hashlib.sha256(json.dumps([checked, places], sort_keys=True).encode()).hexdigest()
