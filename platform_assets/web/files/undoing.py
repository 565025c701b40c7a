"""The routes by which a load is undone, or a rejected file dismissed."""

from fastapi import APIRouter

from platform_assets.core.console_links import ConsoleLinks
from platform_assets.services.files import loads
from platform_assets.services.files.loads import LoadRecord
from platform_assets.services.files.versions import StalePreview, version_of
from platform_assets.web.bodies import Body, Text
from platform_assets.web.files.answers import UndoAnswer, UndoPreviewAnswer
from platform_assets.web.files.api import LoadId, get_load
from platform_assets.web.refusals import Refusal
from platform_assets.web.security.rights import Corrector
from platform_assets.web.site import ThisProject, ThisSite

router = APIRouter(tags=["Files"], prefix="/api/files/loads/{load_id}/undo")


class UndoRequest(Body):
    reason: Text
    version: Text  # That of the preview which the caller saw.


@router.get("")
def preview_undo(load_id: LoadId, _by: Corrector, site: ThisSite, project: ThisProject) -> UndoPreviewAnswer:
    """What undoing a load, or dismissing a rejected file, would do. Nothing is changed."""
    _require_undoable(get_load(load_id, site, project).load)
    return UndoPreviewAnswer(preview=site.commands.run("loads undo", load_id, dry_run=True, format="json").json())


@router.post("")
def undo_load(load_id: LoadId, body: UndoRequest, by: Corrector, site: ThisSite, project: ThisProject) -> UndoAnswer:
    """Undoes a load and restates its metrics, or dismisses a rejected file. A stale preview is refused with 409."""
    reason = " ".join(body.reason.split())  # The load log has one line for it.
    if not reason:
        raise Refusal(422, "Give a reason. It is kept with the load.")
    load = get_load(load_id, site, project).load
    _require_undoable(load)
    with loads.reading(project) as session:
        if version_of(project, session, [load.source]) != body.version:
            raise Refusal(409, str(StalePreview(load.source)))
    try:
        done = site.commands.run("loads undo", load_id, by=by, reason=reason, if_unchanged=body.version)
        warning = None if done.is_ok else done.stderr or done.stdout
    except Refusal as refusal:
        # The undo commits before the metrics are restated, and that step can fail by itself.
        load = get_load(load_id, site, project).load
        if (load.undone_by, load.undo_reason) != (by, reason):
            raise
        warning = str(refusal)
    return UndoAnswer(
        load=get_load(load_id, site, project).load,
        metrics_warning=warning,
        pageUrl=ConsoleLinks().load(load_id) + ("?metrics=behind" if warning else ""),
    )


def _require_undoable(load: LoadRecord) -> None:
    if load.status == "duplicate":
        raise Refusal(409, f"Load {load.load_id} was a duplicate, so there is nothing to undo.")
    if load.undone_at:
        who = f" by {load.undone_by}" if load.undone_by else ""
        raise Refusal(409, f"Load {load.load_id} has been {load.status}{who} already.")
