"""Reads a YAML file in which `${VAR}` and `${VAR:-default}` expand."""

import re
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any

import yaml

from platform_assets.core import limits
from platform_assets.core.config.strict_yaml import parse_yaml
from platform_assets.core.errors import ConfigError

# An unclosed `${` matches too. Otherwise each one would rescan the rest of its line, in quadratic time.
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}\n]*))?(})?")
_MARK = re.compile("\ue000([0-9]{1,9})\ue001")
_NO_TEXT = re.compile("[\0\ud800-\udfff]")  # YAML can escape these, and no path or database takes them.


def _text_of(path: Path) -> str:
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(limits.YAML_SIZE + 1)
    if len(text) > limits.YAML_SIZE:
        raise ConfigError(f"{path.name} is over the limit of {limits.YAML_SIZE >> 20} MB for a config. Split it.")
    if "\ue000" in text:
        raise ConfigError(f"{path.name} has the private character U+E000. Remove it.")
    return text


def read_config(path: Path, variables: Mapping[str, str], secrets: Container[str] = ()) -> Any:
    """`secrets` are the variables that this file may not use."""
    # Variables are swapped for markers while the YAML is parsed. That way a value with a colon or a
    # quote in it stays one value, and no parser error can show a secret.
    used: list[re.Match[str]] = []

    def mark(variable: re.Match[str]) -> str:
        if not variable[3]:
            return variable[0]
        used.append(variable)
        return f"\ue000{len(used) - 1}\ue001"

    def value_of(found: re.Match[str]) -> str:
        if int(found[1]) >= len(used):
            return found[0]
        name, default, _ = used[int(found[1])].groups()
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
            if any(isinstance(key, str) and _MARK.search(key) for key in node):
                raise ConfigError(f"{path.name} has a variable in a key. Write the key out; only values expand.")
            return {expand(key): expand(value) for key, value in node.items()}
        if isinstance(node, list):
            return [expand(value) for value in node]
        if isinstance(node, str) and _NO_TEXT.search(node):
            raise ConfigError(f"{path.name} has an escape for NUL or for half a character. Remove it.")
        return _MARK.sub(value_of, node) if isinstance(node, str) else node

    try:
        return expand(parse_yaml(_VARIABLE.sub(mark, _text_of(path))))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        # A password that starts with * or ! is taken for an alias or a tag, and quoted.
        cause = re.sub(r"(alias|tag|tag handle) ['\"].*", r"\1; put the value in quotes", str(error.problem))
        raise ConfigError(f"{path.name}{line}: {cause}. Correct the YAML there.") from None
    except UnicodeError:
        raise ConfigError(f"{path.name} is not UTF-8 text. Save it with that encoding.") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise ConfigError(f"{path.name} cannot be read as YAML: {error}") from None
