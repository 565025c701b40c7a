"""The bodies of the Files API's answers. A page is rendered from the same value."""

from pydantic import BaseModel

from platform_assets.ingestion.load.previews import FilePreview
from platform_assets.services.files.expectations import Expectations
from platform_assets.services.files.loads import ClosedRow, LoadRecord
from platform_assets.services.files.previews import UndoPreview
from platform_assets.services.files.states import SourceState, UnmatchedFile


class WaitingUpload(BaseModel):
    name: str
    by: str
    pageUrl: str


class FilesAnswer(BaseModel):
    sources: list[SourceState]
    unmatched: list[UnmatchedFile]
    more_unmatched: int
    errors: list[str]
    uploads: list[WaitingUpload]
    upload_mb: int


class SourceAnswer(BaseModel):
    state: SourceState | None  # None if it cannot be read, and `errors` then says why.
    expects: Expectations
    metrics: list[str]
    errors: list[str]


class LoadsAnswer(BaseModel):
    loads: list[LoadRecord]
    total: int
    next_before: int | None


class LoadAnswer(BaseModel):
    load: LoadRecord
    open_bad_rows: int
    is_unresolved: bool
    closed: list[ClosedRow]
    more_closed: int
    dagster_url: str | None


class UploadAnswer(BaseModel):
    id: str
    name: str
    size: int
    by: str
    files: list[FilePreview]
    version: str
    can_load: bool
    is_stale: bool
    loads: list[LoadRecord]  # It is empty until the upload has been loaded.
    error: str | None
    metrics: list[str]  # They follow a load for as long as Dagster's sensors run.
    warnings: list[str]
    pageUrl: str


class UndoPreviewAnswer(BaseModel):
    preview: UndoPreview


class UndoAnswer(BaseModel):
    load: LoadRecord
    metrics_warning: str | None  # Set if a metric could not be brought up to date afterwards.
    pageUrl: str


class UploadDiscarded(BaseModel):
    pageUrl: str
