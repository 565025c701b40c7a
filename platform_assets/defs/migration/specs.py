"""The names, assets and checks that a migration's config gets. Making them opens no database and fetches no secret."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import dagster as dg

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.core.wording import as_code
from platform_assets.migration.checks import database_rules, rules_for
from platform_assets.migration.checks.rule import DatabaseRule, Rule
from platform_assets.migration.config.loading import outline
from platform_assets.migration.config.migration_config import Outline
from platform_assets.migration.findings import DATABASE
from platform_assets.services.migration.configs import declared_configs
from platform_assets.starter import example_migration

GO_LIVE, CLEARED = "go_live", "cleared"


def _names(texts: Iterable[str], taken: Iterable[str] = (), kept: str = "") -> dict[str, str]:
    """Names that Dagster allows. One that would clash with another gets a suffix."""

    def plain(name: str) -> str:
        return re.sub(r"\W|_+", "_", name, flags=re.ASCII)

    found, used = {}, set(taken)
    for text in texts:
        name = re.sub(rf"[^\w{kept}]", "_", text, flags=re.ASCII)
        if re.sub("_+", "_", plain(name)) in used or not text.isascii():
            name += f"_{hashlib.sha256(text.encode()).hexdigest()[:6]}"
        used.add(re.sub("_+", "_", plain(name)))
        found[text] = name
    return found


@dataclass(frozen=True)
class Migration:
    path: Path
    name: str
    outline: Outline | None  # None if the file cannot be read. Its job is still there, and its run says why.

    @property
    def step(self) -> str:
        return f"check_{self.name.replace('-', '_')}"

    @property
    def job(self) -> str:
        return f"validate_{self.name.replace('-', '_')}"

    @property
    def go_live(self) -> dg.AssetKey:
        return dg.AssetKey(["migration", self.name, GO_LIVE])

    @cached_property
    def table_keys(self) -> dict[str, dg.AssetKey]:
        names = _names(self.outline.by_label if self.outline else ["config"], [GO_LIVE], kept="-")
        return {table: dg.AssetKey(["migration", self.name, name]) for table, name in names.items()}

    @cached_property
    def keys(self) -> dict[str, dg.AssetKey]:
        """The tables' assets, and the one for the rules about the whole database. A table keeps its name in a clash."""
        if not self.outline:
            return self.table_keys
        name = _names(["database"], [key.path[-1] for key in self.table_keys.values()])["database"]
        return self.table_keys | {DATABASE: dg.AssetKey(["migration", self.name, name])}

    @property
    def group(self) -> str:
        return f"migration_{self.name.replace('-', '_')}"

    @property
    def tables(self) -> list[dg.AssetSpec]:
        of_table = "This table in the target, checked against its source."
        of_database = "The target as a whole, checked against its source."
        return [
            dg.AssetSpec(
                key, description=of_database if name == DATABASE else of_table, group_name=self.group, skippable=True
            )
            for name, key in self.keys.items()
        ]

    @cached_property
    def checks(self) -> dict[tuple[str, str], dg.AssetCheckSpec]:
        """By table and rule."""
        if not self.outline:
            return {}
        found, families = {}, self.outline.families
        rules_of: dict[str, Sequence[Rule | DatabaseRule]] = {
            label: rules_for(table, families) for label, table in self.outline.by_label.items()
        }
        rules_of[DATABASE] = database_rules(families)
        for label, rules in rules_of.items():
            names = _names(rule.name for rule in rules)
            for rule in rules:
                is_from_config = rule.name.startswith("rule_")
                description = as_code(" ".join(rule.description.split())) if is_from_config else rule.description
                found[label, rule.name] = dg.AssetCheckSpec(
                    names[rule.name],
                    asset=self.keys[label],
                    description=description,
                    blocking=True,
                    metadata={"family": rule.family},
                )
        return found


def migrations_of(project: Project, paths: Iterable[Path]) -> list[Migration]:
    paths = list(paths)
    stems = [path.stem if [each.stem for each in paths].count(path.stem) == 1 else path.name for path in paths]
    names, found = _names(stems, kept="-"), []
    for path, stem in zip(paths, stems, strict=True):
        try:
            read = outline(example_migration.readable(project, path), project.variables.plain)
        except (ConfigError, OSError):
            read = None
        found.append(Migration(path.resolve(), names[stem], read))
    return found


def migration_at(project: Project, path: Path) -> Migration:
    """A config that the project declares keeps the names that it has in the UI."""
    paths = declared_configs(project)
    found = migrations_of(project, paths if path.resolve() in map(Path.resolve, paths) else [path])
    return next(each for each in found if each.path == path.resolve())
