"""Builds silver: one row per purchase, in files by week. A build rewrites only the weeks it changes."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from platform_assets.core.queries import query
from platform_assets.core.wording import counted
from platform_assets.metrics.gmv import checks, rules, touched_events
from platform_assets.metrics.gmv.engines import open_engine
from platform_assets.metrics.gmv.engines.duckdb import DuckDBEngine
from platform_assets.metrics.gmv.engines.engine import WEEK, Engine
from platform_assets.metrics.gmv.feeds import FEEDS
from platform_assets.metrics.gmv.manifest import FORMAT, Manifest, folder, manifest_of, week_of
from platform_assets.metrics.gmv.proved_silver import open_silver
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog, refuse_losses, stored_bronze
from platform_assets.metrics.metric import SilverBuild
from platform_assets.storage.backups import back_up
from platform_assets.storage.parquet import BRONZE_FORMAT, refuse_newer

# With more new events than this, and than a third of all, a full refresh is quicker.
BACKLOG_EVENTS = 2_000_000


def _rules(lake: Lake) -> dict[str, object]:
    """All that silver depends on besides bronze. A change to any of it rebuilds silver."""
    sql = hashlib.sha256(query("silver/purchase_clean").encode()).hexdigest()[:16]
    return lake.project.settings.gmv.model_dump(include={"ordering", "sequence_column", "engine"}) | {"sql": sql}


def _has_other_rows(manifest: Manifest, log: LoadLog) -> bool:
    then = dict(zip(manifest.bronze, manifest.events, strict=True))
    return any(then.get(load.bronze_path, load.rows) != load.rows for load in log.active)


def why_behind(lake: Lake, manifest: Manifest, log: LoadLog) -> str | None:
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
    changed = set(manifest.bronze) ^ set(log.bronze_paths)
    if changed:
        return f"{counted(len(changed), 'load')} came or went since it was built"
    return None


def build(lake: Lake, read_log: Callable[[], LoadLog], full_refresh: bool = False) -> SilverBuild:
    # The log is read under the lock, or a build that had waited could put silver back to an older state.
    with lake.lock() as scratch, open_engine(lake) as engine:
        stored = stored_bronze(lake, FEEDS)  # Before the log, so that a load which commits in between is known to it.
        log, manifest = read_log(), manifest_of(lake)
        computed: int | None = 0
        if full_refresh or why_behind(lake, manifest, log):
            refuse_losses(lake, stored, log)
            _refuse_newer_bronze(lake, manifest, log)
            if manifest.format < FORMAT:
                back_up(lake.files, lake.files.names("silver"), "silver", manifest.format)
                full_refresh = True
            engine.update_index(log, full_refresh)
            start = Manifest(manifest.version) if full_refresh else manifest
            manifest, computed = _rebuild(lake, engine, start, log, scratch)
            manifest.write(lake.files)
        for leftover in {*(folder(lake) / "purchase_clean").glob("*")} - {*manifest.paths(folder(lake))}:
            lake.files.remove(f"silver/purchase_clean/{leftover.name}")
        silver = open_silver(lake, engine, manifest, log)
        results, purchases, overruled = silver.check(blocking_only=False), silver.count(), silver.run(checks.OVERRULED)
        return SilverBuild(manifest.version, purchases, purchases if computed is None else computed, results, overruled)


def _refuse_newer_bronze(lake: Lake, manifest: Manifest, log: LoadLog) -> None:
    new = {*log.bronze_paths} - {*manifest.bronze}
    lake.files.ensure_local(new)
    for path in new:
        refuse_newer(lake.data / path, BRONZE_FORMAT)


def _count(engine: Engine, view: str) -> int:
    return int(engine.rows(f"select count(*) as found from {view}")[0]["found"])


def _rebuild(lake: Lake, engine: Engine, old: Manifest, log: LoadLog, scratch: Path) -> tuple[Manifest, int | None]:
    """Also returns how many purchases were computed, or None for all."""
    rules.register(lake)
    engine.share("rules")
    if _is_a_good_start(lake, old, log):
        weeks = _changed_weeks(lake, engine, old, log)
        files = {name: size for name, size in old.files.items() if week_of(name) not in weeks}
        paths = old.paths(folder(lake))
        replaced = {week: [path for path in paths if week_of(path.name) == week] for week in weeks}
        temp_files, computed = engine.rewrite(replaced, scratch), _count(engine, "touched")
    else:
        files, computed = {}, None
        temp_files = [
            temp_file
            for _ in engine.chunks(log, scratch)
            for temp_file in engine.write(query("silver/purchase_clean"), scratch)
        ]
    for number, temp_file in enumerate(temp_files):
        name = f"{temp_file.parent.name.removeprefix('week=')}.v{old.version + 1}.{number}.parquet"
        files[name] = temp_file.stat().st_size
        lake.files.put(temp_file, f"silver/purchase_clean/{name}")
    events = [load.rows for load in log.active]
    return Manifest(old.version + 1, _rules(lake), log.bronze_paths, dict(sorted(files.items())), events), computed


def _is_a_good_start(lake: Lake, old: Manifest, log: LoadLog) -> bool:
    known = set(old.bronze)
    new = sum(load.rows for load in log.active if load.bronze_path not in known)
    is_backlog = new > max(BACKLOG_EVENTS, sum(load.rows for load in log.active) // 3)
    is_sound = old.rules == _rules(lake) and old.is_whole(folder(lake)) and not _has_other_rows(old, log)
    return bool(old.files) and is_sound and not is_backlog


def _changed_weeks(lake: Lake, engine: Engine, old: Manifest, log: LoadLog) -> set[str]:
    """Makes the views `touched` and `fresh`, and returns the weeks that those purchases leave or enter."""
    paths = log.bronze_paths
    changed = sorted({*old.bronze} ^ {*paths})
    for feed in FEEDS:
        engine.events(f"changed_{feed}", feed, changed)
    engine.events_with("purchases_of_changed_items", "purchase", paths, "prod_item_id", "changed_product_item")
    engine.cache("touched", query("silver/touched_purchases"))
    for feed in ("purchase", "purchase_extra_info"):
        engine.events_with(feed, feed, paths, "purchase_id", "touched")
    if isinstance(engine, DuckDBEngine):
        touched_events.write(lake, changed, log.active)
    engine.events_with("product_item", "product_item", paths, "prod_item_id", "purchase")
    engine.cache("fresh", query("silver/purchase_clean"))
    engine.files("old_rows", old.paths(folder(lake)))
    found = engine.rows(
        f"select {WEEK} as week from fresh union "
        f"select {WEEK} from old_rows where purchase_id in (select purchase_id from touched)"
    )
    return {row["week"].isoformat() for row in found}
