"""Runs a source's `audit_query`. It returns one row, in which each column is a named audit and 1 passes."""

from itertools import islice

from platform_assets.core.errors import ConfigError
from platform_assets.ingestion.rejections import messages
from platform_assets.ingestion.sources.source import Source
from platform_assets.warehouse.session import QueryError, Session, ValueQueryError


def failed_audits(session: Session, source: Source, stage: str, file: str) -> str | None:
    """Returns why the staged rows are rejected, if they are."""
    if not source.audit_query:
        return None
    try:
        result = session.query(source.audit_query.replace("{table}", stage))
        rows = list(islice(result.rows, 2))
    except ValueQueryError as error:
        cause = str(error).partition("\n")[0]
        return messages.value_breaks_audit(file, cause)
    except QueryError as error:
        raise ConfigError(f"The audit_query of {source.table_name} cannot run. Correct it. {error}") from None
    if len(rows) != 1:
        raise ConfigError(
            f"The audit_query of {source.table_name} gave {'several rows' if rows else 'no row'}. "
            "Write it to give exactly one, with a column for each audit."
        )
    results = zip(result.columns, rows[0], strict=True)
    failures = [(name, value) for name, value in results if value != 1]
    return messages.failed_audit(file, failures) if failures else None
