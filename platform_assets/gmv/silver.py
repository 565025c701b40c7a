"""Builds silver: one row per purchase, in files by week. A build rewrites only the weeks it changes."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from platform_assets.core.queries import query
from platform_assets.core.wording import counted
from platform_assets.gmv import checks, losses
from platform_assets.gmv.checks import Finding
from platform_assets.gmv.engines import open_engine
from platform_assets.gmv.engines.duckdb import DuckDBEngine
from platform_assets.gmv.engines.engine import WEEK, Engine
from platform_assets.gmv.feeds import FEEDS, FeedLog
from platform_assets.gmv.lake import Lake
from platform_assets.gmv.manifest import FORMAT, Manifest
from platform_assets.storage.backups import back_up
from platform_assets.storage.parquet import BRONZE_FORMAT, refuse_newer

# With more new events than this, and than a third of all, starting afresh is quicker.
BACKLOG_EVENTS = 2_000_000


@dataclass(frozen=True)
class Built:
    version: int
    purchases: int
    worked_out: int  # Purchases that this build had to look at again.
    findings: list[Finding]
    overruled: Finding


def folder(lake: Lake) -> Path:
    return lake.data / "silver"


def manifest_of(lake: Lake) -> Manifest:
    lake.files.refresh("silver/")
    return Manifest.read(folder(lake))


def _rules(lake: Lake) -> dict[str, object]:
    """All that silver depends on besides bronze. A change to any of it rebuilds silver."""
    sql = hashlib.sha256(query("silver/purchase_clean").encode()).hexdigest()[:16]
    return lake.settings.model_dump(include={"ordering", "sequence_column", "engine"}) | {"sql": sql}


def _has_other_rows(manifest: Manifest, log: FeedLog) -> bool:
    then = dict(zip(manifest.bronze, manifest.events, strict=True))
    return any(then.get(load.bronze_path, load.events) != load.events for load in log.standing)


def why_behind(lake: Lake, manifest: Manifest, log: FeedLog) -> str | None:
    if not manifest.version:
        return "it has not been built"
    if manifest.format < FORMAT:
        return "it is in an older format"
    if not manifest.is_whole(folder(lake)):
        return "some of its files are missing or were changed"
    if manifest.rules != _rules(lake):
        return "the rules have changed"
    if _has_other_rows(manifest, log):
        return "a file has loaded again, with other rows"
    if changed := set(manifest.bronze) ^ set(log.bronze_paths):
        return f"{counted(len(changed), 'load')} came or went since it was built"
    return None


def attach(lake: Lake, manifest: Manifest, log: FeedLog, engine: Engine | None = None) -> None:
    """Offers silver to SQL as `purchase_clean`, and what gold would make of it as `figures`."""
    engine = engine or DuckDBEngine(lake)
    lake.use_rules(sum(load.events for load in log.standing if load.feed == "purchase"))
    engine.share("rules", "subsidiaries")
    offer_rows(lake, manifest, engine)
    engine.keep("figures", query("gold/daily_gmv"))


def offer_rows(lake: Lake, manifest: Manifest, engine: Engine) -> None:
    if manifest.files:
        engine.files("purchase_clean", manifest.paths(folder(lake)))
        return
    for feed in FEEDS:
        engine.events(feed, feed, [])
    engine.view("purchase_clean", query("silver/purchase_clean"))


def build(lake: Lake, read_log: Callable[[], FeedLog], afresh: bool = False) -> Built:
    # The log is read during the turn, or a build that had waited could put silver back to an older state.
    with lake.turn() as scratch, open_engine(lake) as engine:
        stored = losses.stored_bronze(lake)  # Before the log, so that a load which commits in between is known to it.
        log, manifest, worked_out = read_log(), manifest_of(lake), None
        if is_due := afresh or why_behind(lake, manifest, log):
            losses.refuse(lake, stored, log)
            _refuse_newer_bronze(lake, manifest, log)
            if manifest.format < FORMAT:
                back_up(lake.files, lake.files.names("silver"), "silver", manifest.format)
                afresh = True
            engine.take_note(log, afresh)
            manifest, worked_out = _rebuild(
                lake, engine, Manifest(manifest.version) if afresh else manifest, log, scratch
            )
            manifest.write(lake.files)
        for leftover in {*(folder(lake) / "purchase_clean").glob("*")} - {*manifest.paths(folder(lake))}:
            lake.files.remove(f"silver/purchase_clean/{leftover.name}")
        attach(lake, manifest, log, engine)
        purchases = _count(engine, "purchase_clean")
        findings = [checks.run(engine, check) for check in checks.ON_SILVER]
        worked_out = 0 if not is_due else purchases if worked_out is None else worked_out
        return Built(manifest.version, purchases, worked_out, findings, checks.run(engine, checks.OVERRULED))


def _refuse_newer_bronze(lake: Lake, manifest: Manifest, log: FeedLog) -> None:
    lake.files.need(new := {*log.bronze_paths} - {*manifest.bronze})
    for path in new:
        refuse_newer(lake.data / path, BRONZE_FORMAT)


def _count(engine: Engine, view: str) -> int:
    return int(engine.rows(f"select count(*) as found from {view}")[0]["found"])


def _rebuild(lake: Lake, engine: Engine, old: Manifest, log: FeedLog, scratch: Path) -> tuple[Manifest, int | None]:
    """Also returns how many purchases were worked out, or None for all."""
    lake.use_rules()
    engine.share("rules")
    if _is_a_good_start(lake, old, log):
        rows, files = _changed_weeks(lake, engine, old, log)
        drafts, worked_out = engine.write(rows, scratch), _count(engine, "touched")
    else:
        files, worked_out = {}, None
        drafts = [
            draft
            for _ in engine.slices(log, scratch)
            for draft in engine.write(query("silver/purchase_clean"), scratch)
        ]
    for number, draft in enumerate(drafts):
        name = f"{draft.parent.name.removeprefix('week=')}.v{old.version + 1}.{number}.parquet"
        files[name] = draft.stat().st_size
        lake.files.put(draft, f"silver/purchase_clean/{name}")
    events = [load.events for load in log.standing]
    return Manifest(old.version + 1, _rules(lake), log.bronze_paths, dict(sorted(files.items())), events), worked_out


def _is_a_good_start(lake: Lake, old: Manifest, log: FeedLog) -> bool:
    known = set(old.bronze)
    new = sum(load.events for load in log.standing if load.bronze_path not in known)
    is_backlog = new > max(BACKLOG_EVENTS, sum(load.events for load in log.standing) // 3)
    is_sound = old.rules == _rules(lake) and old.is_whole(folder(lake)) and not _has_other_rows(old, log)
    return bool(old.files) and is_sound and not is_backlog


def _changed_weeks(lake: Lake, engine: Engine, old: Manifest, log: FeedLog) -> tuple[str, dict[str, int]]:
    """A query for the whole of each week that changes, and the files that stay."""
    paths = log.bronze_paths
    for feed in FEEDS:
        engine.events(f"changed_{feed}", feed, sorted({*old.bronze} ^ {*paths}))
    engine.events_with("purchases_of_changed_items", "purchase", paths, "prod_item_id", "changed_product_item")
    engine.keep("touched", query("silver/touched_purchases"))
    for feed in ("purchase", "purchase_extra_info"):
        engine.events_with(feed, feed, paths, "purchase_id", "touched")
    engine.events_with("product_item", "product_item", paths, "prod_item_id", "purchase")
    engine.keep("fresh", query("silver/purchase_clean"))
    engine.files("old_rows", old.paths(folder(lake)))
    found = engine.rows(
        f"select {WEEK} as week from fresh union "
        f"select {WEEK} from old_rows where purchase_id in (select purchase_id from touched)"
    )
    weeks = {row["week"].isoformat() for row in found}
    kept = {name: size for name, size in old.files.items() if name.partition(".")[0] not in weeks}
    rows = "select * from fresh"
    if replaced := [path for path in old.paths(folder(lake)) if path.name not in kept]:
        engine.files("replaced", replaced)
        rows += " union all select * from replaced where not exists (select 1 from touched where touched.purchase_id = replaced.purchase_id)"
    return rows, kept
