"""Writes what would add missing structure, in the target's dialect. Each function gives None where it knows no way."""

import hashlib
from decimal import Decimal

from sqlglot import exp

from platform_assets.migration.catalog.clauses import Clause
from platform_assets.migration.catalog.structure import ColumnDefinition, TableName
from platform_assets.migration.checks.structure.meaning.capacity import capacity_of, shortfall
from platform_assets.migration.checks.structure.meaning.default_values import Default, default_of, is_zero_date
from platform_assets.migration.checks.structure.meaning.expressions import parse, render
from platform_assets.migration.checks.structure.sides import Sides

_SERVERS = ("postgres", "mysql", "tsql")
_UUIDS = {"postgres": "gen_random_uuid()", "mysql": "(uuid())", "tsql": "newid()", "duckdb": "uuid()"}


def quote(engine: str, *names: str | None) -> str:
    return ".".join(exp.to_identifier(name, quoted=True).sql(engine) for name in names if name)


def columns(sides: Sides, names: list[str]) -> str:
    return ", ".join(quote(sides.target.engine, name) for name in names)


def table(sides: Sides, name: TableName | None = None) -> str:
    return quote(sides.target.engine, *(name or sides.target.name))


def new_name(sides: Sides, suffix: str, definition: str) -> str:
    """The source's name may be taken, since some engines name an index within its table and others within its schema."""
    digest = hashlib.sha256(f"{sides.target.name.name} {definition}".encode()).hexdigest()[:8]
    return quote(
        sides.target.engine, f"{sides.target.name.name.encode()[:40].decode(errors='ignore')}_{digest}_{suffix}"
    )


def add_constraint(sides: Sides, suffix: str, definition: str) -> str | None:
    if sides.target.engine not in _SERVERS:
        return None
    return f"alter table {table(sides)} add constraint {new_name(sides, suffix, definition)} {definition}"


def as_json(sides: Sides, name: str) -> str | None:
    """PostgreSQL has no json_valid(), and its type `json` keeps the text as it is."""
    column = sides.target.column(name)
    if sides.target.engine != "postgres" or not column or column.default:
        return None
    quoted = quote("postgres", name)
    return f"alter table {table(sides)} alter column {quoted} type json using {quoted}::json"


def expression(sides: Sides, text: str, names: dict[str, str] | None = None) -> str | None:
    names = names or sides.names
    if sides.are_alike and all(old == new for old, new in names.items()):
        return text
    tree = parse(text, sides.source.engine, names)
    if tree is None or (tree.find(exp.Anonymous) and not sides.are_alike):
        return None
    for column in list(tree.find_all(exp.Column)):
        is_compared = isinstance(column.parent, exp.EQ | exp.NEQ)
        target = sides.target.column(column.name)
        if column.parent and is_compared and target and target.type == "boolean":
            for literal in list(column.parent.find_all(exp.Literal)):
                literal.replace(exp.Boolean(this=literal.name != "0"))
    return render(tree, sides.target.engine)


def defaults_of(sides: Sides, old: ColumnDefinition, new: ColumnDefinition) -> tuple[Default, Default]:
    kinds = {sides.kind("source", old), sides.kind("target", new)}
    return (
        default_of(old, sides.source.engine, sides.names, kinds),
        default_of(new, sides.target.engine, sides.own_names, kinds),
    )


def default(sides: Sides, old: ColumnDefinition, new: ColumnDefinition) -> str | None:
    """The source's default, as the target would write it."""
    wanted, engine = defaults_of(sides, old, new)[0], sides.target.engine
    if wanted.kind == "none" or old.default is None or old.is_computed or old.generator or is_zero_date(wanted):
        return None
    if sides.are_alike and not old.labels:
        return old.default
    if wanted == Default("function", "uuid"):
        return _UUIDS.get(engine)
    if wanted == Default("function", "today"):
        return {"mysql": "(current_date)", "tsql": "getdate()"}.get(engine, "current_date")
    if wanted.kind == "function":
        return "current_timestamp"
    if isinstance(wanted.value, Decimal):
        if new.type == "boolean":
            return "true" if wanted.value else "false"
        is_bits = engine == "postgres" and new.type.startswith("bit")
        return f"{wanted.value:f}::{new.type}" if is_bits else f"{wanted.value:f}"
    if isinstance(wanted.value, list | bytes):
        return None
    written = expression(sides, old.default)
    return f"({written})" if written and wanted.kind == "expression" else written


def wider_type(sides: Sides, old: ColumnDefinition, new: ColumnDefinition) -> str | None:
    engine, had = sides.target.engine, capacity_of(old, sides.source.engine)
    if sides.are_alike and (engine == "mysql" or not old.labels):
        return old.base_type or old.type
    if new.labels or old.type.endswith("]") or engine not in ("postgres", "mysql"):
        return None
    if had.kind == "number" and not had.digits and had.high < 2**63:
        return "bigint"
    if had.kind == "number" and had.high.is_finite():
        return f"decimal({len(had.high.as_tuple().digits)},{had.digits})"
    if had.kind == "text":
        is_short = had.high <= 4000 and not had.in_bytes
        return f"varchar({had.high})" if is_short else {"postgres": "text", "mysql": "longtext"}[engine]
    if had.kind == "time" and engine == "mysql" and had.digits <= 6 and new.type.startswith(("datetime", "timestamp")):
        return f"datetime({had.digits})"
    return "double precision" if had.kind == "float" else None


def alter_column(sides: Sides, old: ColumnDefinition, new: ColumnDefinition, change: str) -> str | None:
    """`change` is in PostgreSQL's words."""
    engine, start = sides.target.engine, f"alter table {table(sides)}"
    name = quote(engine, new.name)
    if engine in ("postgres", "duckdb"):
        return f"{start} alter column {name} {change}"
    if engine == "tsql" and change.startswith("set default ") and new.default is None:
        return f"{start} add {change.removeprefix('set ')} for {name}"
    if engine == "mysql" and not new.is_computed:
        return f"{start} modify {name} {_mysql_definition(sides, old, new)}"
    return None


def _mysql_definition(sides: Sides, old: ColumnDefinition, new: ColumnDefinition) -> str:
    """MODIFY restates a whole column. Each statement has all of its repairs, so that none undoes another."""
    is_narrow = shortfall(old, sides.source.engine, new, "mysql")
    parts = [(wider_type(sides, old, new) if is_narrow else None) or new.type]
    if new.collation and not (is_narrow and new.charset):
        parts.append(f"collate {new.collation.name}")
    elif new.collation:
        parts.append("character set utf8mb4")
    parts.append("null" if old.nullable and new.nullable else "not null")
    is_generated = any(each.generator and not each.generator.is_implicit for each in (old, new))
    value = default(sides, old, new) or new.default
    if is_generated and not (new.generator and new.generator.sequence):
        parts.append("auto_increment")
    elif value:
        parts.append(f"default {value}")
    if new.on_update or old.on_update:
        parts.append(f"on update {new.on_update or old.on_update}")
    stored = Clause.parse(new.definition or "", "mysql")
    return " ".join(
        [*parts, *(each.text for each in stored.terms[len(stored.before("INVISIBLE", "COMMENT", "CHECK").terms) :])]
    )
