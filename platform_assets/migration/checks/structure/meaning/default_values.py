"""What a column's default gives."""

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Literal, NamedTuple

from sqlglot import exp

from platform_assets.migration.catalog.structure import ColumnDefinition
from platform_assets.migration.checks.structure.meaning.expressions import canonical, number, parse
from platform_assets.migration.connectors.metadata import NUMBERS, TEMPORAL, ValueKind

_CLOCK = r"(current_timestamp|now|localtimestamp|(transaction|statement|clock|utc)_timestamp|get(utc)?date|sys(utc)?date(time(offset)?)?|systimestamp|get_current_timestamp)(\(\d?\))?"
_FUNCTIONS = {
    "now": rf"{_CLOCK}|datetime\('now'\)|timezone\('utc'(::text)?,{_CLOCK}\)|{_CLOCK}attimezone'utc'(::text)?",
    "today": rf"(current_date|curdate|today|utc_date)(\(\))?|date\('now'\)|cast\({_CLOCK}asdate\)|\(?{_CLOCK}\)?::date",
    "uuid": r"\(?(\w+\.)?(uuid|uuidv[47]|uuid_v[47]|gen_random_uuid|uuid_generate_v\w+|newid|newsequentialid|sys_guid|uuid_string)\(\)(\)::text)?",
}
_BOOLEANS = {"t": 1, "true": 1, "f": 0, "false": 0}


class Default(NamedTuple):
    kind: Literal["none", "literal", "function", "expression"]
    value: object = None


def default_of(
    column: ColumnDefinition, engine: str, names: Mapping[str, str], kinds: Collection[ValueKind]
) -> Default:
    """`kinds` has the column's kind on both sides, which decides whether '1' is a number."""
    if column.default is None:
        return Default("none")
    compact = re.sub(r'[\s"]', "", column.default.lower())
    for function, pattern in _FUNCTIONS.items():
        if re.fullmatch(rf"\(*(?:{pattern})\)*", compact):
            return Default("function", "today" if function == "now" and "date" in kinds else function)
    tree = parse(column.default, engine, names)
    if isinstance(tree, exp.Null):
        return Default("none")
    if isinstance(tree, exp.Boolean):
        return Default("literal", Decimal(tree.this))
    if isinstance(tree, exp.BitString):
        return Default("literal", Decimal(int(tree.name, 2)))
    if isinstance(tree, exp.HexString):
        return Default("literal", bytes.fromhex(tree.name) if "binary" in kinds else Decimal(int(tree.name, 16)))
    if isinstance(tree, exp.Literal):
        return Default("literal", _value(tree.name, column, engine, set(kinds)))
    return Default("expression", compact if tree is None else canonical(tree))


def _value(text: str, column: ColumnDefinition, engine: str, kinds: set[ValueKind]) -> object:
    if engine == "postgres" and column.type.startswith("bit") and re.fullmatch("[01]+", text):
        return Decimal(int(text, 2))
    if column.labels and column.type.startswith("set("):
        return sorted(filter(None, text.split(",")))
    if column.labels and column.type.endswith("[]"):
        return sorted(each.strip('"') for each in text.strip("{}").split(",") if each)
    if kinds & {*NUMBERS, "boolean"}:
        found = number(str(_BOOLEANS.get(text.lower(), text)))
        return text if found is None else found
    with suppress(ValueError):
        if kinds & TEMPORAL:
            given = datetime.fromisoformat(text)
            return given.astimezone(UTC).replace(tzinfo=None) if given.tzinfo else given
        if "time" in kinds:
            return time.fromisoformat(text)
        if "json" in kinds:
            return json.loads(text, parse_float=Decimal)
        if "binary" in kinds:
            return (bytes.fromhex(text[2:]) if text.startswith("\\x") else text.encode()).rstrip(b"\0")
    if "uuid" in kinds:
        return text.lower()
    return text.rstrip(" ") if "char" in kinds else text


def is_zero_date(default: Default) -> bool:
    return isinstance(default.value, str) and default.value.startswith("0000-00-00")
