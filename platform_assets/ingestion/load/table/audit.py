"""A source's `audit_query`: one row, in which each column is a named audit and 1 passes."""

from itertools import islice

from platform_assets.core.errors import ConfigError
from platform_assets.core.wording import listed
from platform_assets.ingestion.sources.source import Source
from platform_assets.warehouse.session import QueryError, Session, ValueQueryError


def failed_audits(session: Session, source: Source, stage: str, file: str) -> str | None:
    """Why the staged rows are rejected, if they are."""
    if not source.audit_query:
        return None
    try:
        answer = session.query(source.audit_query.replace("{table}", stage))
        rows = list(islice(answer.rows, 2))
    except ValueQueryError as error:
        cause = str(error).partition("\n")[0]
        return f"{file} has a value that its audit cannot take: {cause}. Correct the file, or the audit_query."
    except QueryError as error:
        raise ConfigError(f"The audit_query of {source.table_name} cannot run. Correct it. {error}") from None
    if len(rows) != 1:
        raise ConfigError(
            f"The audit_query of {source.table_name} gave {'several rows' if rows else 'no row'}. "
            "Write it to give exactly one, with a column for each audit."
        )
    results = zip(answer.columns, rows[0], strict=True)
    if failed := [f"{name} gave {'NULL' if value is None else value}" for name, value in results if value != 1]:
        return f"{file} failed its audit: {listed(failed)}, where 1 passes. Correct the file and send it again."
    return None
