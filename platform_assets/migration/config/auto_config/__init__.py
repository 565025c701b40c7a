"""From two connections to a config that a person can review."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import listed
from platform_assets.migration.config.tables import TableConfig
from platform_assets.migration.config.transformations import AutoDetection
from platform_assets.migration.config.variables import endpoint_from
from platform_assets.migration.connectors import connector_for
from platform_assets.migration.connectors.connector import Connector
from platform_assets.migration.connectors.metadata import TableMetadata, closest, folded
from platform_assets.migration.snapshot.pairing import pair_up
from platform_assets.migration.snapshot.transformations.detection import propose

# The share of their columns that two tables must have in common to be paired by those alone.
ALIKE = 0.7


@dataclass
class _Entry:
    settings: dict[str, Any]
    remarks: list[str] = field(default_factory=list)
    transformations: list["_Entry"] = field(default_factory=list)


def discover(
    variables: Mapping[str, str], schema: str | None, include: Sequence[str], exclude: Sequence[str], start: Path
) -> tuple[str, list[str]]:
    """The config's text, and the tables that it leaves out. It names the variables, and holds none of their secrets."""
    (source_text, source_at), (target_text, target_at) = (
        endpoint_from(side, variables, start) for side in ("SOURCE", "TARGET")
    )
    with (
        connector_for(source_at.type).opened(source_at, "source") as source,
        connector_for(target_at.type).opened(target_at, "target") as target,
    ):
        schema = (
            (schema or target_at.schema_name or ("target" if target.tables("target") else None))
            if target.has_schemas
            else None
        )
        olds, news = source.tables(source_at.schema_name), target.tables(schema)
        if not olds:
            raise ConfigError(
                f"The source, {source_at.label}, has no tables. Check SOURCE_DB_NAME and SOURCE_DB_SCHEMA."
            )
        if unknown := [name for name in (*include, *exclude) if not closest(name, olds) and not closest(name, news)]:
            raise ConfigError(f"Neither side has a table {unknown[0]}. The source has {listed(olds, 30)}.")

        def wanted(*names: str | None) -> bool:
            spellings = {folded(name) for name in names if name}
            return bool(not include or spellings & set(map(folded, include))) and not spellings & set(
                map(folded, exclude)
            )

        sides = _Sides({"source": source, "target": target}, {"source": source_at.schema_name, "target": schema})
        pairs = sides.pair(olds, news)
        entries = [sides.entry(old, new, remark) for old, new, remark in pairs if wanted(old, new)]
        left_out = [str(new or old) for old, new, _ in pairs if not wanted(old, new)]
    if not entries:
        raise ConfigError("--include and --exclude leave no table. Keep at least one.")
    lines = ["# Written by discovery. Read the comments, correct what is wrong, and keep it in migrations/."]
    lines += [f"# Left out: {json.dumps(left_out)}"] * bool(left_out)
    lines += [
        _yaml({"source": source_text, "target": target_text | ({"schema": schema} if schema else {})}),
        *_listed("tables", entries),
    ]
    lines += _listed("column_transformations", [each for entry in entries for each in entry.transformations])
    return "\n".join(lines) + "\n", left_out


def _yaml(value: object) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110).rstrip("\n")


def _listed(name: str, entries: list[_Entry]) -> list[str]:
    lines = [f"\n{name}:"] * bool(entries)
    for entry in entries:
        # A name from a database must not be read as a variable, nor end its comment's line.
        lines += [f"  # {' '.join(remark.split()).replace('${', '$ {')}" for remark in entry.remarks]
        text = yaml.safe_dump(entry.settings, sort_keys=False, allow_unicode=True, default_flow_style=None, width=10**6)
        if "${" in text:
            text = json.dumps(entry.settings).replace("${", "\\u0024{")
        lines.append("  - " + text.rstrip("\n").replace("\n", "\n    "))
    return lines


def _singular(name: str) -> str:
    return re.sub(r"^(tbl|t(?=_))|(ie|e)?s$|y$|e$", "", name.casefold()).replace("_", "")


@dataclass
class _Sides:
    connectors: dict[str, Connector]
    schemas: dict[str, str | None]
    described: dict[tuple[str, str], TableMetadata] = field(default_factory=dict)

    def table(self, side: str, name: str) -> TableMetadata:
        if (side, name) not in self.described:
            self.described[side, name] = self.connectors[side].describe(name, self.schemas[side])
        return self.described[side, name]

    def _share(self, old: str, new: str) -> float:
        one, other = (
            {folded(c.name) for c in self.table(*each).columns if not c.parent}
            for each in (("source", old), ("target", new))
        )
        return len(one & other) / len(one | other) if len(one & other) > 1 else 0

    def pair(self, olds: list[str], news: list[str]) -> list[tuple[str | None, str | None, str]]:
        """The surest way first. A table with two candidates, or a candidate for two tables, is not paired that way."""
        ways: list[tuple[Any, str]] = [
            (lambda old, new: old == new, ""),
            (lambda old, new: folded(old) == folded(new), ""),
            (lambda old, new: _singular(old) == _singular(new), "Paired by their like names."),
            (lambda old, new: self._share(old, new) >= ALIKE, "A guess: these two are paired only by their columns."),
        ]
        found: dict[str, tuple[str, str]] = {}
        for fits, remark in ways:
            free = [new for new in news if new not in {each for each, _ in found.values()}]
            fitting = [(old, new) for old in olds if old not in found for new in free if fits(old, new)]
            found |= {old: (new, remark) for old, new in fitting if sum(old == o or new == n for o, n in fitting) == 1}
        taken = {new for new, _ in found.values()}
        paired: list[tuple[str | None, str | None, str]] = [
            (old, found[old][0], found[old][1]) if old in found else (old, None, "") for old in olds
        ]
        return paired + [(None, new, "") for new in news if new not in taken]

    def entry(self, old: str | None, new: str | None, remark: str) -> _Entry:
        if not old:
            return _Entry(
                {"name": new, "target_only": True},
                ["No table of the source pairs with this one. Set source_table, or remove it."],
            )
        source = self.table("source", old)
        if not new:
            primary = {"pk": list(source.unique_keys[0])} if source.unique_keys else {}
            return _Entry(
                {"name": old, **primary},
                ["No table of the target pairs with this one. If it was renamed, set name and source_table."],
            )
        target, entry = (
            self.table("target", new),
            _Entry({"name": new, **({"source_table": old} if old != new else {})}, [remark] * bool(remark)),
        )
        renames = self._key(source, target, entry)
        pairing = pair_up(TableConfig.model_validate(entry.settings | {"column_map": renames}), source, target)
        renames |= {pair.source.name: pair.name for pair in pairing.pairs if pair.source.name != pair.name}
        covered: set[str] = set()
        for each in propose(self.connectors, source, target, pairing, AutoDetection()):
            given, how = (
                each.transformation,
                f"from a sample of rows, with confidence {each.confidence:.2f}. The run checks every row.",
            )
            covered |= (
                {*given.source_columns, *given.target_columns}
                if given.type != "computed"
                else set(given.target_columns)
            )
            if given.type == "rename":
                renames[given.source_columns[0]] = given.target_columns[0]
                entry.remarks.append(f"{given.source_columns[0]} is paired with {given.target_columns[0]} {how}")
            else:
                entry.transformations.append(
                    _Entry(given.model_dump(mode="json", exclude_defaults=True), [f"Proposed {how}"])
                )
        for side, columns in (("source", pairing.missing), ("target", pairing.unexpected)):
            if alone := [column.name for column in columns if column.name not in covered]:
                entry.remarks.append(
                    f"In the {side} alone: {', '.join(alone)}. Add them to column_map or skip_columns."
                )
        entry.settings |= {"column_map": renames} if renames else {}
        return entry

    def _key(self, source: TableMetadata, target: TableMetadata, entry: _Entry) -> dict[str, str]:
        """Sets `pk`, and returns the renames that it rests on."""
        pairing = pair_up(TableConfig(name=target.name), source, target)
        new_names = {pair.source.name: pair.name for pair in pairing.pairs}
        old_keys, new_keys = source.unique_keys or (), target.unique_keys or ()
        keys = [list(key) for key in new_keys if set(key) <= set(new_names.values())]
        keys += [[new_names[name] for name in key] for key in old_keys if set(key) <= set(new_names)]
        lone = [
            [c.name for c in side if [c.name] == list(own[0])]
            for side, own in ((pairing.missing, old_keys), (pairing.unexpected, new_keys))
            if own
        ]
        if not keys and len(lone) == 2 and all(lone):
            entry.settings["pk"] = lone[1]
            entry.remarks.append(f"A guess: {lone[0][0]} became {lone[1][0]}, since each is its table's primary key.")
            return {lone[0][0]: lone[1][0]}
        if not keys and (
            named := [name for name in new_names.values() if folded(name) in ("id", f"{folded(target.name)}id")]
        ):
            keys = [named[:1]]
            entry.remarks.append(f"A guess: no key is declared, and {named[0]} is named like one.")
        entry.settings |= {"pk": keys[0]} if keys else {}
        entry.remarks += ["No key was found, so whole rows are compared. Set pk to see which cells differ."] * (
            not keys
        )
        return {}
