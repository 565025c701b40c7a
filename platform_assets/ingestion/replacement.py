"""What a full replacement deletes, and when it must not."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction

from platform_assets.core.wording import counted
from platform_assets.ingestion.sources import Source, table
from platform_assets.ingestion.staging import Staged
from platform_assets.warehouse.session import Session


@dataclass(frozen=True)
class Deletion:
    replaces: bool = False  # Whether the file counts as the whole table.
    rows: int = 0
    statement: str = ""
    note: str | None = None
    rejection: str | None = None


@contextmanager
def planned(session: Session, source: Source, staged: Staged, stage: str, file: str, before: int) -> Iterator[Deletion]:
    """The statement can be run while this is open. `before` is the number of rows in the table."""
    if not source.full_replacement or staged.answers is not None or not before:
        yield Deletion(is_whole(source, staged))
        return
    target = table(source)
    name = session.quote(target.name)
    # A row that went to the DLQ is in the file, so it is not missing.
    with session.stage(target.keys, [staged.bad_keys]) as spared:
        unknown = staged.rows_unidentified
        if source.source_model.__pydantic_decorators__.model_validators:
            # Such a validator may rewrite the grain, and a bad row has not been through it.
            unknown += session.count(spared) - session.count(f"{name} where not {session.absent(target, [spared])}")
        if unknown:
            yield Deletion(
                note=f"Nothing was deleted, since {counted(unknown, 'bad row')} could be any row of the table."
            )
            return
        missing = f"{name} where {session.absent(target, [stage, spared])}"
        rows, rejection = session.count(missing), None
        if rows > Fraction(str(source.max_delete_share)) * before:
            rejection = (
                f"{file} would delete {rows:,} of the table's {counted(before, 'row')}, and max_delete_share allows "
                f"{source.max_delete_share:.0%}. Send the whole file, or raise that if these rows are gone."
            )
        yield Deletion(True, rows, f"delete from {missing}", rejection=rejection)


def is_whole(source: Source, staged: Staged) -> bool:
    return source.full_replacement and staged.answers is None and not staged.rows_unidentified
