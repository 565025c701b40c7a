"""What a capped child does. Each job returns what a user would be told."""

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.ingestion.inbox.incoming import LocalFile
from platform_assets.ingestion.inference.source_file import infer
from platform_assets.ingestion.readers.csv import reader  # noqa: F401 - Imported once, for all children.
from platform_assets.ingestion.readers.excel import reader as excel  # noqa: F401 - Imported once, for all children.
from platform_assets.ingestion.readers.json import reader as json  # noqa: F401 - Imported once, for all children.
from platform_assets.ingestion.readers.parquet import reader as parquet  # noqa: F401 - Imported once, for all children.
from platform_assets.ingestion.sources.discovery import discover
from platform_assets.ingestion.staging.stage import stage
from platform_assets.migration.config import loading
from platform_assets.migration.config.expressions import Expression


def read(root, path):
    """The reading of a load, which is all that a file's size bears on before it is refused."""
    (source,), file = discover(root / "sources"), LocalFile(path.name, path)
    staged = stage(source, file, file.sha256(), root)
    return staged.rejection or " ".join(
        [f"{staged.rows_read} read, {staged.rows_invalid} bad.", *staged.error_messages]
    )


def inferred(path):
    return " ".join(infer(LocalFile(path.name, path), {}, ()).remarks)


def settings(root):
    return _told(Project.open, root)


def migration(path):
    return _told(loading.load, path, {})


def expression(text):
    def written():
        parsed = Expression(text, "postgres", "The rule")
        parsed.sql("postgres", "t", {name: name for name in parsed.columns("t")})

    return _told(written)


def _told(function, *arguments):
    try:
        function(*arguments)
    except ConfigError as error:
        return str(error)
    return "accepted"
