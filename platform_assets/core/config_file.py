"""Reads a YAML file in which `${VAR}` and `${VAR:-default}` expand."""

import re
from collections.abc import Container, Hashable, Mapping
from pathlib import Path
from typing import Any

import yaml

from platform_assets.core.errors import ConfigError

_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}\n]*))?\}")
_MARK = re.compile("\ue000(\\d+)\ue001")


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# Dates stay text, so that a wrong one is reported under its key.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def read_config(path: Path, variables: Mapping[str, str], secrets: Container[str] = ()) -> Any:
    """`secrets` are the variables that this file may not use."""
    # Variables are swapped for marks while the YAML is parsed. That way a value with a colon or a
    # quote in it stays one value, and no parser error can show a secret.
    used: list[re.Match[str]] = []

    def mark(variable: re.Match[str]) -> str:
        used.append(variable)
        return f"\ue000{len(used) - 1}\ue001"

    def value_of(found: re.Match[str]) -> str:
        name, default = used[int(found[1])].groups()
        if name in secrets:
            raise ConfigError(
                f"{path.name} uses ${{{name}}}, which comes from a secret manager. "
                "This file is read before any secret is, so use another variable there."
            )
        if default is not None:
            return variables.get(name) or default
        if name not in variables:
            raise ConfigError(f"{path.name} uses ${{{name}}}, which is not set. Set it, or write ${{{name}:-default}}.")
        return variables[name]

    def expand(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: expand(value) for key, value in node.items()}
        if isinstance(node, list):
            return [expand(value) for value in node]
        return _MARK.sub(value_of, node) if isinstance(node, str) else node

    try:
        return expand(yaml.load(_VARIABLE.sub(mark, path.read_text(encoding="utf-8-sig")), _Loader))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ConfigError(f"{path.name}{line}: {error.problem}. Correct the YAML there.") from None
    except UnicodeError:
        raise ConfigError(f"{path.name} is not UTF-8 text. Save it with that encoding.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ConfigError(f"{path.name} cannot be read as YAML: {error}") from None
