"""Builds silver: one row per purchase, in a file per month. A build rewrites only the months it changes."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from platform_assets.core.errors import CouldNotRun
from platform_assets.core.queries import literal, query, read_parquet
from platform_assets.core.wording import counted
from platform_assets.gmv import checks
from platform_assets.gmv.checks import Finding
from platform_assets.gmv.feeds import FEEDS, FeedLog
from platform_assets.gmv.lake import Lake
from platform_assets.gmv.manifest import FORMAT, Manifest
from platform_assets.storage.parquet import FORMAT_KEY

_MONTH = "strftime(coalesce(release_date, order_date), '%Y-%m')"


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
    return {"ordering": lake.settings.ordering, "sequence_column": lake.settings.sequence_column, "sql": sql}


def why_behind(lake: Lake, manifest: Manifest, log: FeedLog) -> str | None:
    if not manifest.version:
        return "it has not been built"
    if not manifest.is_whole(folder(lake)):
        return "some of its files are missing or were changed"
    if manifest.rules != _rules(lake):
        return "the rules have changed"
    if changed := set(manifest.bronze) ^ set(log.bronze_paths):
        return f"{counted(len(changed), 'load')} came or went since it was built"
    return None


def attach(lake: Lake, manifest: Manifest, log: FeedLog) -> None:
    """Offers silver to SQL as `purchase_clean`, and what gold would make of it as `figures`."""
    lake.use_rules(sum(load.events for load in log.standing if load.feed == "purchase"))
    if manifest.files:
        lake.view("purchase_clean", f"select * from {read_parquet(manifest.paths(folder(lake)))}")
    else:
        for feed in FEEDS:
            lake.view(feed, lake.events(feed, []))
        lake.view("purchase_clean", query("silver/purchase_clean"))
    lake.view("figures", query("gold/daily_gmv"))


def build(lake: Lake, read_log: Callable[[], FeedLog], afresh: bool = False) -> Built:
    # The log is read during the turn, or a build that had waited could put silver back to an older state.
    with lake.turn() as scratch:
        # Listed before the log is read, so that a load which commits in between is known to it.
        stored = [
            lake.data / name
            for feed in FEEDS
            for name in lake.files.names(f"bronze/{feed}")
            if name.endswith(".parquet")
        ]
        log, manifest, worked_out = read_log(), manifest_of(lake), 0
        if afresh or why_behind(lake, manifest, log):
            _refuse_lost_loads(lake, stored, log)
            _refuse_lost_files(lake, stored, log)
            manifest, worked_out = _rebuild(lake, Manifest(manifest.version) if afresh else manifest, log, scratch)
            manifest.write(lake.files)
        for leftover in {*(folder(lake) / "purchase_clean").glob("*")} - {*manifest.paths(folder(lake))}:
            lake.files.remove(f"silver/purchase_clean/{leftover.name}")
        attach(lake, manifest, log)
        purchases = lake.sql.execute("select count(*) from purchase_clean").fetchall()[0][0]
        findings = [checks.run(lake, check) for check in checks.ON_SILVER]
        return Built(manifest.version, purchases, worked_out, findings, checks.run(lake, checks.OVERRULED))


def _refuse_lost_loads(lake: Lake, stored: list[Path], log: FeedLog) -> None:
    """With an empty or older load log, a rebuild would take real sales out of published days."""
    known = {(load.feed, Path(load.bronze_path).name) for load in (*log.standing, *log.undone)}
    stored = [path for path in stored if path.relative_to(lake.data).as_posix() not in log.under_way]
    if lost := [path for path in stored if (path.parent.parent.name, path.name) not in known]:
        raise CouldNotRun(
            f"Bronze holds {counted(len(lost), 'load')} that the load log does not know, such as "
            f"{lost[0].relative_to(lake.data)}. If the warehouse was lost or DATABASE_URL has changed, "
            "restore it. Ingesting the archive again keeps the figures, "
            "but not the means to explain or rebuild earlier versions. To go on without them, move them out of bronze."
        )


def _refuse_lost_files(lake: Lake, stored: list[Path], log: FeedLog) -> None:
    """For a lake in a store, the local copy would hide the loss until it too was gone."""
    for path in {*log.bronze_paths} - {each.relative_to(lake.data).as_posix() for each in stored}:
        if path not in lake.files.names(path.rpartition("/")[0]):  # It may have come since the listing.
            spare = f" There is a copy in {lake.data}." * (lake.data / path).exists()
            raise CouldNotRun(
                f"The lake could not be read: {lake.files.location}/{path} is missing. Restore it.{spare}"
            )


def _rebuild(lake: Lake, old: Manifest, log: FeedLog, scratch: Path) -> tuple[Manifest, int]:
    lake.use_rules()
    for feed in FEEDS:
        lake.view(f"all_{feed}", lake.events(feed, log.bronze_paths))
    if old.files and old.rules == _rules(lake) and old.is_whole(folder(lake)):
        rows, files, worked_out = _changed_months(lake, old, log)
    else:
        for feed in FEEDS:
            lake.view(feed, f"select * from all_{feed}")
        rows, files, worked_out = query("silver/purchase_clean"), {}, None
    written = lake.sql.execute(
        f"copy (select *, {_MONTH} as month from ({rows})) to {literal(scratch / 'months')} "
        f"(format parquet, partition_by (month), kv_metadata {{'{FORMAT_KEY}': '{FORMAT}'}})"
    ).fetchall()[0][0]
    for number, draft in enumerate(sorted((scratch / "months").glob("*/*.parquet"))):
        name = f"{draft.parent.name.removeprefix('month=')}.v{old.version + 1}.{number}.parquet"
        files[name] = draft.stat().st_size
        lake.files.put(draft, f"silver/purchase_clean/{name}")
    manifest = Manifest(old.version + 1, _rules(lake), log.bronze_paths, dict(sorted(files.items())))
    return manifest, written if worked_out is None else worked_out


def _changed_months(lake: Lake, old: Manifest, log: FeedLog) -> tuple[str, dict[str, int], int | None]:
    """A query for the whole of each month that changes, the files that stay, and how many purchases were touched."""
    for feed in FEEDS:
        lake.view(f"changed_{feed}", lake.events(feed, sorted({*old.bronze} ^ {*log.bronze_paths})))
    lake.sql.execute(f"create or replace table touched as {query('silver/touched_purchases')}")
    is_touched = "purchase_id in (select purchase_id from touched)"
    lake.view("purchase", f"select * from all_purchase where {is_touched}")
    lake.view("purchase_extra_info", f"select * from all_purchase_extra_info where {is_touched}")
    lake.view(
        "product_item", "select * from all_product_item where prod_item_id in (select prod_item_id from purchase)"
    )
    lake.sql.execute(f"create or replace table fresh as {query('silver/purchase_clean')}")
    before = read_parquet(old.paths(folder(lake)))
    found = lake.sql.execute(f"select {_MONTH} from fresh union select {_MONTH} from {before} where {is_touched}")
    months = {month for (month,) in found.fetchall()}
    kept = {name: size for name, size in old.files.items() if name.partition(".")[0] not in months}
    rows = "select * from fresh"
    if replaced := [path for path in old.paths(folder(lake)) if path.name not in kept]:
        rows += f" union all select * from {read_parquet(replaced)} anti join touched using (purchase_id)"
    return rows, kept, lake.sql.execute("select count(*) from touched").fetchall()[0][0]
