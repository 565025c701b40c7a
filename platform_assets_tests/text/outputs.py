"""Reads what a project has put out, as whoever gets it would."""

import re
import sqlite3
import textwrap
import zlib
from contextlib import closing, suppress

import dagster as dg
import duckdb
import pyarrow.parquet as pq
from markdown_it import MarkdownIt
from pypdf import PdfReader

from platform_assets.core.queries import identifier
from platform_assets.defs.instance import open_instance

# The DLQ's link to the console, which has no room for a user's text.
_OWN_LINK = re.compile(r"\[Correct these rows in the console]\(http://127\.0\.0\.1:4173/files/sources/\w+/bad-rows\)")
_TABLES = "select name from sqlite_master where type = 'table'"


def _cells(connection):
    for (table,) in connection.execute(_TABLES).fetchall():
        for row in connection.execute(f"select * from {identifier(table)}").fetchall():
            for cell in row:
                with suppress(zlib.error, TypeError):  # Dagster packs its snapshots.
                    cell = zlib.decompress(cell)
                yield str(cell)


def text_in(path):
    """Its bytes, and its content too where the format packs or splits that."""
    raw, content = path.read_bytes(), []
    if raw.startswith(b"%PDF"):
        content = ["".join(page.extract_text().splitlines()) for page in PdfReader(path).pages]
    elif raw.startswith(b"PAR1"):
        with path.open("rb") as file:
            content = [str(pq.read_table(file).to_pylist())]
    elif raw.startswith(b"SQLite format"):
        with closing(sqlite3.connect(path)) as connection:
            content = list(_cells(connection))
    elif path.suffix == ".duckdb":
        with duckdb.connect(path) as connection:
            content = list(_cells(connection))
    return "\n".join([raw.decode(errors="replace"), *content])


def files_with(text, folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [str(path.relative_to(folder)) for path in files if path.exists() and text in text_in(path)]


def markdown_of_runs(project):
    """What the Dagster UI renders as Markdown. It shows other metadata, and logs, as plain text."""
    with open_instance(project) as instance:
        entries = [entry for run in instance.get_runs() for entry in instance.all_logs(run.run_id)]
    for data in (entry.dagster_event.event_specific_data for entry in entries if entry.dagster_event):
        for part in (data, getattr(data, "materialization", None), getattr(data, "user_failure_data", None)):
            values = (getattr(part, "metadata", None) or {}).values()
            texts = (each.value for each in values if isinstance(each, dg.MarkdownMetadataValue))
            yield from (text for text in texts if not _OWN_LINK.fullmatch(text))
        if isinstance(data, dg.AssetCheckEvaluation) and data.description:
            yield data.description


def markdown_of_definitions(definitions):
    for assets in definitions.resolve_asset_graph().assets_defs:
        yield from filter(None, (each.description for each in (*assets.specs, *assets.check_specs)))


def markup_in(markdown):
    """All but paragraphs and code. The UI takes off a shared indent, and makes a link of a bare URL."""
    blocks = MarkdownIt().parse(textwrap.dedent(markdown))
    tokens = [token for block in blocks for token in block.children or [block]]
    links = {"link" for token in tokens if token.type == "text" and re.search(r"://|www\.", token.content)}
    plain = {"paragraph_open", "paragraph_close", "text", "softbreak", "code_inline", "fence"}
    return links | {token.type for token in tokens} - plain
