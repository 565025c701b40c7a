"""Renders a row's grain as one text, the way the DLQ stores it."""

import polars as pl

from platform_assets.warehouse.schema import Table

# These texts are stored, so their format is fixed here and not left to polars.
_FORMATS = {
    "date": "%Y-%m-%d",
    "time": "%H:%M:%S%.6f",
    "timestamp": "%Y-%m-%d %H:%M:%S%.6f",
    "instant": "%Y-%m-%d %H:%M:%S%.6f",
}

KEY = "grain_key"


def key_text(table: Table) -> pl.Expr:
    kinds = {column.name: column.kind for column in table.columns}

    def text(name: str) -> pl.Expr:
        if kinds[name] in _FORMATS:
            return pl.col(name).dt.to_string(_FORMATS[kinds[name]])
        plain = pl.col(name).cast(pl.String)
        return plain.str.replace(r"\.0*$|(\.[0-9]*[1-9])0*$", "$1") if kinds[name] == "decimal" else plain

    return pl.struct(map(text, table.key)).struct.json_encode().alias(KEY)
