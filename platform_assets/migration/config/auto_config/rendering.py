"""Writes a discovered config as YAML, with comments for the person who reviews it."""

import json
from dataclasses import dataclass, field
from typing import Any

import yaml


@dataclass
class Entry:
    """An item of `tables` or of `column_transformations`."""

    settings: dict[str, Any]
    comments: list[str] = field(default_factory=list)
    transformations: list["Entry"] = field(default_factory=list)


def render(endpoints: dict[str, Any], tables: list[Entry], left_out: list[str]) -> str:
    lines = ["# Written by discovery. Read the comments, correct what is wrong, and keep it in migrations/."]
    if left_out:
        lines.append(f"# Left out: {json.dumps(left_out)}")
    lines.append(_yaml(endpoints, width=110).rstrip("\n"))
    lines += _section("tables", tables)
    lines += _section("column_transformations", [each for table in tables for each in table.transformations])
    return "\n".join(lines) + "\n"


def _yaml(value: object, width: int) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, default_flow_style=None, width=width)


def _section(name: str, entries: list[Entry]) -> list[str]:
    if not entries:
        return []
    lines = [f"\n{name}:"]
    for entry in entries:
        # A name from a database must not be read as a variable, nor end its comment's line.
        lines += [f"  # {' '.join(comment.split()).replace('${', '$ {')}" for comment in entry.comments]
        text = _yaml(entry.settings, width=10**6)
        if "${" in text:
            text = json.dumps(entry.settings).replace("${", "\\u0024{")
        lines.append("  - " + text.rstrip("\n").replace("\n", "\n    "))
    return lines
