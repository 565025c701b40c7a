"""A config's `thresholds`: how far the two sides may differ, and how they are compared."""

from decimal import Decimal
from typing import Literal, Self

from pydantic import Field

from platform_assets.migration.config.parts import Part, Percent


class Thresholds(Part):
    row_count_tolerance_pct: Percent = Decimal(0)
    null_rate_delta_pct: Percent = Decimal(1)
    distribution_drift_pvalue: float = Field(default=0.05, ge=0, le=1)
    cardinality_change_pct: Percent = Decimal(10)
    chunk_size: int = Field(default=100_000, ge=1)
    cdc_lag_max_minutes: Decimal = Field(default=Decimal(15), ge=0)
    lag_recheck_seconds: Decimal = Field(default=Decimal(5), ge=0, le=3600)
    max_rows_per_second: int | None = Field(default=None, ge=1)
    hash_algorithm: Literal["md5", "sha256"] = "md5"
    volume_baseline_pct: Percent = Decimal(10)
    fuzzy_duplicate_threshold: float = Field(default=0.85, ge=0, le=1)
    levenshtein_max_distance: int = Field(default=3, ge=0)
    parallel_chunk_workers: int = Field(default=4, ge=1, le=64)

    def widened(self) -> Self:
        """For `live_sync`, each of these percentages is doubled unless the config sets it."""
        percentages = {"null_rate_delta_pct", "cardinality_change_pct", "volume_baseline_pct"} - self.model_fields_set
        return self.model_copy(update={name: getattr(self, name) * 2 for name in percentages})
