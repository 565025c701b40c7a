"""GMV's silver, read through the proofs of its weeks. It gives what `PurchaseSilver` does, and opens few files."""

from collections.abc import Collection, Iterable
from datetime import date

import pyarrow as pa

from platform_assets.core.queries import read_parquet
from platform_assets.metrics.checks import SAMPLE_ROWS, Check, CheckResult, sample_of
from platform_assets.metrics.figures import UNKNOWN
from platform_assets.metrics.gmv import checks, week_proofs
from platform_assets.metrics.gmv.engines.duckdb import DuckDBEngine
from platform_assets.metrics.gmv.engines.engine import Engine
from platform_assets.metrics.gmv.manifest import Manifest
from platform_assets.metrics.gmv.silver import PurchaseSilver, stored_rows
from platform_assets.metrics.gmv.week_proofs import Proofs, WeekProof
from platform_assets.metrics.lake import Lake
from platform_assets.metrics.loads import LoadLog

_MONEY = pa.decimal128(38, 2)
_FIGURES = pa.schema({"date": pa.date32(), "subsidiary": pa.string(), "gmv": _MONEY, "purchases": pa.int64()})
_TOTALS = pa.schema(
    {
        "release_date": pa.date32(),
        "subsidiary": pa.string(),
        "purchase_status": pa.string(),
        "purchase_total_value": _MONEY,
        "events": pa.int64(),
        "purchases": pa.int64(),
    }
)


def open_silver(lake: Lake, engine: Engine, manifest: Manifest, log: LoadLog) -> PurchaseSilver:
    proofs = week_proofs.prove(lake, manifest) if isinstance(engine, DuckDBEngine) else None
    if proofs:
        return ProvedSilver(lake, engine, manifest, log, proofs)
    return PurchaseSilver(lake, engine, manifest, log)


def _table(rows: list[tuple[object, ...]], schema: pa.Schema) -> pa.Table:
    return pa.table(list(zip(*rows, strict=True)), schema=schema) if rows else schema.empty_table()


class ProvedSilver(PurchaseSilver):
    """Before each query, `purchase_clean` becomes the least that gives the same result: some weeks, or the totals."""

    def __init__(self, lake: Lake, engine: Engine, manifest: Manifest, log: LoadLog, proofs: Proofs) -> None:
        self._proofs = proofs
        super().__init__(lake, engine, manifest, log)
        self._explainable = CheckResult(checks.TIES_TO_PURCHASES)

    def _register(self) -> None:
        sql, proofs = self._lake.sql, self._proofs.values()
        sql.register("proved_figures", _table([row for each in proofs for row in each.figures], _FIGURES))
        sql.register("proved_totals", _table([row for each in proofs for row in each.totals], _TOTALS))
        self._lake.view("figures", "from proved_figures")

    def _rows_of(self, proofs: Iterable[WeekProof]) -> str:
        return f"from {read_parquet(week_proofs.paths_of(self._lake, proofs))}"

    def _rows_on(self, days: Collection[date]) -> str:
        weeks = {*map(week_proofs.monday_of, days)} & self._proofs.keys()
        return self._rows_of(self._proofs[week] for week in weeks or [min(self._proofs)])

    def count(self) -> int:
        return sum(row[-1] for proof in self._proofs.values() for row in proof.totals)

    def run(self, check: Check) -> CheckResult:
        if check.name in week_proofs.BLOCKING:
            return CheckResult(check)
        if check.name in week_proofs.WARNINGS:
            return self._warning(check)
        if check.name == "listed_subsidiaries":
            known = {UNKNOWN, *self._lake.project.settings.gmv.subsidiaries}
            return self._run_on(check, [each for each in self._proofs.values() if {r[1] for r in each.totals} - known])
        totals = "select *, null::bigint as purchase_id from proved_totals"
        if check.name == "ties_to_bronze" and any(load.deletes for load in self._log.active):
            ids = f"select purchase_id from ({stored_rows(self._lake, self._manifest)}) semi join deletes using (purchase_id)"
            totals += f" union all by name {ids}"
        self._lake.view("purchase_clean", totals)
        return super().run(check)

    def _run_on(self, check: Check, proofs: list[WeekProof]) -> CheckResult:
        if not proofs:
            return CheckResult(check)
        self._lake.view("purchase_clean", self._rows_of(proofs))
        return super().run(check)

    def _warning(self, check: Check) -> CheckResult:
        found = [(each, *each.warnings[check.name]) for each in self._proofs.values() if check.name in each.warnings]
        # A date that was far ahead may no longer be. One that was not cannot become so.
        if not found or check.name == "dates_not_far_ahead":
            return self._run_on(check, [proof for proof, _, _ in found])
        last = sorted(id_ for _, _, ids in found for id_ in ids)[:SAMPLE_ROWS][-1]
        self._lake.view("purchase_clean", self._rows_of(proof for proof, _, ids in found if min(ids) <= last))
        sample = sample_of(self._lake.rows, checks.sql_of(check.name))
        return CheckResult(check, sum(count for _, count, _ in found), sample)
