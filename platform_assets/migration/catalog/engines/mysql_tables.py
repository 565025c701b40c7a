"""Reads the clauses of MySQL's SHOW CREATE TABLE.

information_schema would not do: MariaDB hides its constraints from an account that may only SELECT, and MySQL caches
its auto_increment for a day.
"""

import re
from typing import cast

from platform_assets.migration.catalog.clauses import Clause, columns_in
from platform_assets.migration.catalog.structure import (
    Action,
    CheckConstraint,
    Collation,
    ColumnDefinition,
    ForeignKey,
    Index,
    TableName,
)

_AFTER_A_DEFAULT = ("ON", "COMMENT", "CHECK", "INVISIBLE", "AUTO_INCREMENT", "WITHOUT", "WITH", "REF_SYSTEM_ID")
_INDEX_WORDS = ("PRIMARY KEY", "PRIMARY", "UNIQUE", "KEY", "FULLTEXT", "SPATIAL", "VECTOR")


def column(item: Clause, type_: str, nullable: bool, charset: str | None, collation: str | None) -> ColumnDefinition:
    is_computed = "GENERATED" in item.words
    default = item.after("DEFAULT").before(*_AFTER_A_DEFAULT).text
    if is_computed:
        default = next((each.value for each in item.after("AS").terms if each.is_group), "")
    return ColumnDefinition(
        name=item.terms[0].value,
        type=type_,
        nullable=nullable,
        default=None if default in ("", "NULL") else default,
        is_computed=is_computed,
        on_update=item.after("ON", "UPDATE").before(*_AFTER_A_DEFAULT).text or None,
        definition=item.sql[item.terms[1].start :].partition("\n")[0].rstrip(", "),
        labels=item.names() if type_.startswith(("enum(", "set(")) else None,
        charset=None if charset in ("utf8mb4", "utf16", "utf16le", "utf32", "gb18030") else charset,
        collation=_collation(collation, type_) if collation else None,
    )


def _collation(name: str, type_: str) -> Collation:
    words = name.split("_")
    # Unless the name says otherwise, accents go as case does. latin1_general_ci is the common exception.
    ignores_accents = "ai" in words or ("ci" in words and "as" not in words and name != "latin1_general_ci")
    is_padded = type_.startswith("char(") or not {"nopad", "0900"} & set(words)
    return Collation(name, "ci" in words, ignores_accents, is_padded)


def indexes(items: list[Clause], columns: list[str]) -> tuple[Index, ...]:
    return tuple(_index(item, columns) for item in items if item.words[0] in _INDEX_WORDS)


def _index(item: Clause, columns: list[str]) -> Index:
    kind = item.words[0].split()[0]
    parts = tuple(each.terms[0].value for each in item.items())
    return Index(
        name="PRIMARY" if kind == "PRIMARY" else item.after("KEY").terms[0].value,
        parts=parts,
        columns=columns_in(parts, columns, "mysql"),
        is_unique=kind in ("PRIMARY", "UNIQUE"),
        is_primary=kind == "PRIMARY",
        method=kind.lower() if kind in ("FULLTEXT", "SPATIAL", "VECTOR") else "btree",
        prefixes=tuple(
            (each.terms[0].value, int(each.terms[1].value))
            for each in item.items()
            if len(each.terms) > 1 and each.terms[1].is_group
        ),
    )


def foreign_keys(items: list[Clause], table: TableName) -> tuple[ForeignKey, ...]:
    found = []
    for item in items:
        if item.words[0] == "CONSTRAINT" and "REFERENCES" in item.words:
            parent = item.after("REFERENCES")
            *schema, name = (each.value for each in parent.terms if each.text.startswith("`"))
            key = ForeignKey(
                name=item.terms[1].value,
                table=table,
                columns=item.names(),
                parent=TableName(schema[0] if schema else table.schema, name),
                parent_columns=parent.names(),
                on_delete=_action(parent, "DELETE"),
                on_update=_action(parent, "UPDATE"),
            )
            found.append(key)
    return tuple(found)


def _action(clause: Clause, event: str) -> Action:
    return cast(Action, clause.after("ON", event).before("ON").text.lower() or "restrict")


def checks(items: list[Clause]) -> tuple[CheckConstraint, ...]:
    return tuple(
        CheckConstraint(item.terms[1 if item.words[0] == "CONSTRAINT" else 0].value, expression)
        for item in items
        if not re.match(r"\s*/\*!\d+ NOT ENFORCED", item.sql[item.terms[-1].end :])
        for expression in item.checks()
    )
