"""The routes by which a file is uploaded, previewed and loaded. Only a child process ever parses it."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from platform_assets.core.errors import ConfigError, Unavailable
from platform_assets.core.project import Project
from platform_assets.core.wording import counted
from platform_assets.ingestion.load import load_log
from platform_assets.services.files import loads, states
from platform_assets.services.files.dependents import metrics_on
from platform_assets.services.files.previews import InboxPreview
from platform_assets.services.files.uploads import NoSuchUpload, Upload, Uploads, path_under_inbox
from platform_assets.services.files.versions import StalePreview, version_of
from platform_assets.web.bodies import UPLOAD, Body, Text, save_upload
from platform_assets.web.files.answers import UploadAnswer, UploadDiscarded
from platform_assets.web.files.api import upload_url
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.rights import Corrector
from platform_assets.web.site import Site, ThisProject, ThisSite

router = APIRouter(tags=["Files"], prefix="/api/files/uploads")


class LoadRequest(Body):
    version: Text  # That of the preview which the caller saw.


@router.put("", openapi_extra=UPLOAD)
async def upload_file(
    request: Request, by: Corrector, site: ThisSite, project: ThisProject, name: str, folder: Text = ""
) -> UploadAnswer:
    """Takes a file, and previews it. `folder` is for a source whose pattern names one. Nothing is loaded."""
    uploads, size = Uploads(project), int(request.headers.get("content-length", 0))
    try:
        path = path_under_inbox(name, folder.strip("/"))
    except ConfigError as error:
        raise Refusal(422, str(error)) from None
    if not size:
        raise Refusal(422, f"{path} is empty: it has 0 bytes. Save it again, and choose the new file.")
    try:
        upload = await run_in_threadpool(uploads.reserve, path, size, by)
    except Unavailable as error:
        raise Refusal(429, str(error)) from None
    try:
        await save_upload(request, uploads.file(upload))
        upload.sha256 = await run_in_threadpool(uploads.sha256, upload)
        await run_in_threadpool(_preview, site, uploads, upload)
    except ClientDisconnect:
        raise Refusal(400, "The upload was cut short. Send it again.") from None
    finally:
        if not upload.preview:
            uploads.delete(upload)
    return await run_in_threadpool(get_upload, upload.id, project)


@router.get("/{upload_id}")
def get_upload(upload_id: str, project: ThisProject) -> UploadAnswer:
    """What an upload would do or, once it is loaded, what it did."""
    uploads = Uploads(project)
    with _refusing():
        upload = uploads.read(upload_id)
    preview = _preview_of(upload)
    can_load = not upload.load_ids and uploads.file(upload).exists()
    metrics, warnings = [], []
    for source in preview.sources:
        names, unreadable = metrics_on(project, source)
        metrics += names
        warnings += unreadable + (_waiting_files(project, source) if can_load else [])
    details = (loads.load_detail(project, load_id) for load_id in upload.load_ids)
    return UploadAnswer(
        **upload.model_dump(include={"id", "name", "size", "by", "error"}),
        files=preview.files,
        version=preview.version,
        can_load=can_load,
        is_stale=can_load and _is_stale(project, preview),
        loads=[each.load for each in details if each],
        metrics=list(dict.fromkeys(metrics)),
        warnings=list(dict.fromkeys(warnings)),
        pageUrl=upload_url(upload.id),
    )


@router.post("/{upload_id}/preview")
def preview_again(upload_id: str, _by: Corrector, site: ThisSite, project: ThisProject) -> UploadAnswer:
    """Replaces a stale preview."""
    uploads = Uploads(project)
    with _refusing(), uploads.locked(upload_id) as upload:
        _require_file(uploads, upload)
        _preview(site, uploads, upload)
    return get_upload(upload_id, project)


@router.post("/{upload_id}/load")
def load_upload(upload_id: str, body: LoadRequest, by: Corrector, site: ThisSite, project: ThisProject) -> UploadAnswer:
    """Loads the bytes that were previewed, and archives them. A stale preview is refused with 409."""
    uploads = Uploads(project)
    with _refusing(), uploads.locked(upload_id) as upload:
        _require_file(uploads, upload)
        preview = _preview_of(upload)
        if body.version != preview.version or _is_stale(project, preview):
            raise StalePreview(" or ".join(preview.sources))
        inbox, started = uploads.inbox(upload), load_log.now()
        try:
            # It checks the version again, under the source's lock.
            done = site.commands.run("ingest", directory_path=inbox, by=by, if_unchanged=body.version, format="json")
            upload.load_ids = [each["load_id"] for each in done.json() if each["load_id"]]
        except Refusal as refusal:
            # Some of a zip's files may have loaded, or a file may have loaded and not been archived yet.
            upload.load_ids = loads.loads_of(project, {each.content_sha256 for each in preview.files}, by, started)
            if not upload.load_ids:
                raise
            upload.error = str(refusal)
        if not upload.load_ids:
            raise Refusal(409, "Nothing was loaded, since the file was in use. Try again.")
        uploads.save(upload)
    return get_upload(upload_id, project)


@router.delete("/{upload_id}")
def discard_upload(upload_id: str, _by: Corrector, project: ThisProject) -> UploadDiscarded:
    """Deletes an upload that has not been loaded."""
    uploads = Uploads(project)
    with _refusing(), uploads.locked(upload_id) as upload:
        _require_not_loaded(upload)
        uploads.delete(upload)
    return UploadDiscarded(pageUrl="/files")


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except NoSuchUpload as error:
        raise Refusal(404, str(error)) from None
    except (StalePreview, Unavailable) as error:
        raise Refusal(409, str(error)) from None


def _preview(site: Site, uploads: Uploads, upload: Upload) -> None:
    uploads.save_preview(upload, site.commands.run("source preview", uploads.inbox(upload)).stdout)


def _preview_of(upload: Upload) -> InboxPreview:
    if not upload.preview:
        raise Refusal(409, "This upload is still being previewed. Open its page again in a moment.")
    return upload.preview


def _is_stale(project: Project, preview: InboxPreview) -> bool:
    with loads.reading(project) as session:
        return version_of(project, session, preview.sources) != preview.version


def _require_not_loaded(upload: Upload) -> None:
    if upload.load_ids:
        raise Refusal(409, f"{upload.name} has been loaded already, as load {upload.load_ids[0]}.")


def _require_file(uploads: Uploads, upload: Upload) -> None:
    _require_not_loaded(upload)
    if not uploads.file(upload).exists() or uploads.sha256(upload) != upload.sha256:
        raise Refusal(409, f"{upload.name} cannot be loaded from this upload. Choose the file again.")


def _waiting_files(project: Project, source: str) -> list[str]:
    return [
        f"The inbox holds {counted(state.waiting_count, 'file')} for {source}. What is there may load after this "
        "one, and replace its rows."
        for state in states.overview(project, only=source).sources
        if state.waiting_count
    ]
