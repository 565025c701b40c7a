"""Full replacement: a merge that also deletes the rows which the file lacks, unless a bad row could be any of them."""

from platform_assets.core.wording import counted
from platform_assets.ingestion.load import load_log
from platform_assets.ingestion.load.load_log import Load
from platform_assets.ingestion.load.modes.merge import Merge
from platform_assets.ingestion.load.modes.protocol import Incoming
from platform_assets.ingestion.load.table.plan import Deletion, WritePlan
from platform_assets.ingestion.sources.source import Source
from platform_assets.ingestion.sources.source_columns import table
from platform_assets.warehouse.session import Session


class FullReplacement(Merge):
    is_whole_table = True

    def describe(self, source: Source) -> str:
        return "The rows of the latest file."

    def original_of(self, session: Session, source: Source, content_sha256: str) -> Load | None:
        """Only the latest load counts, so that the table can go back to an earlier state."""
        latest = load_log.latest_active(session, source.table_name)
        return latest if latest and latest.content_sha256 == content_sha256 else None

    def plan(self, incoming: Incoming) -> WritePlan:
        source, staged = incoming.source, incoming.staged
        if incoming.is_export:
            return WritePlan(incoming.rows())
        if not incoming.load.rows_before:
            return WritePlan(incoming.rows(), replaced=not staged.rows_unidentified)
        unknown = _unidentified_rows(incoming)
        if unknown:
            note = f"Nothing was deleted, since {counted(unknown, 'bad row')} could be any row of the table."
            return WritePlan(incoming.rows(), notes=(note,))
        # A row that went to the DLQ is in the file, so it is not missing.
        missing = Deletion(table(source).keys, staged.bad_keys, inverted=True, max_share=source.max_delete_share)
        return WritePlan(incoming.rows(), missing, replaced=True)


def _unidentified_rows(incoming: Incoming) -> int:
    session, staged = incoming.session, incoming.staged
    keys = table(incoming.source).keys
    model_validators = incoming.source.source_model.__pydantic_decorators__.model_validators
    if not staged.rows_invalid or not model_validators:
        return staged.rows_unidentified
    # A model validator may rewrite the grain, and a bad row has not been through it.
    with session.stage(keys, [staged.bad_keys]) as spared:
        found = session.count(f"{session.name_of(keys)} where {session.present(keys, spared)}")
        return staged.rows_unidentified + session.count(spared) - found
