"""What a metric's assets, jobs, steps, sensors and schedules are called. GMV has names of its own."""

from dataclasses import dataclass

import dagster as dg

from platform_assets.metrics.naming import GMV


@dataclass(frozen=True)
class Names:
    metric: str

    def _own(self, of_gmv: str, of_others: str) -> str:
        return of_gmv if self.metric == GMV.metric else of_others

    @property
    def group(self) -> str:
        return self._own("gmv", f"metric_{self.metric}")

    @property
    def silver(self) -> dg.AssetKey:
        return dg.AssetKey(["silver", self._own(GMV.silver_table, self.metric)])

    @property
    def gold(self) -> dg.AssetKey:
        return dg.AssetKey(["gold", self._own(GMV.gold_table, self.metric)])

    @property
    def serving(self) -> dg.AssetKey:
        return dg.AssetKey(["serving", self.gold.path[-1]])

    @property
    def silver_job(self) -> str:
        return self._own("build_silver", f"refresh_{self.metric}")

    @property
    def gold_job(self) -> str:
        return self._own("build_gold", f"build_{self.metric}")

    @property
    def serving_job(self) -> str:
        return self._own("serve_gold", f"serve_{self.metric}")

    @property
    def monitor_job(self) -> str:
        return f"monitor_{self.metric}"

    @property
    def rebuild_job(self) -> str:
        return f"rebuild_{self.metric}"

    def of(self, name: str) -> str:
        """A sensor, a schedule or an op that each metric has."""
        return self._own(name, f"{name}_{self.metric}")


def step_of(key: dg.AssetKey) -> str:
    return "__".join(key.path)
