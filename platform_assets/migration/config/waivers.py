"""A config's `accepted`: findings about structure or coverage that it waives, each with a reason."""

from typing import Literal

from platform_assets.migration.config.parts import Name, Part

ANY_TABLE = "*"
# Differences in rows cannot be waived.
Waivable = Literal[
    "sequences",
    "unique_constraints",
    "foreign_keys",
    "not_null",
    "check_constraints",
    "defaults",
    "indexes",
    "column_capacity",
    "collations",
    "views",
    "triggers",
    "routines",
    "tables_covered",
]


class Waiver(Part):
    table: Name = ANY_TABLE  # For a check of the whole database, the name of the view, routine, sequence or table.
    check: Waivable
    reason: Name
