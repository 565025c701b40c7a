"""What `platform.yaml` may hold."""

from collections.abc import Collection
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, StringConstraints, field_validator, model_validator

FeedName = Literal["purchase", "product_item", "purchase_extra_info"]
Subsidiary = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True, min_length=1)]

_RUN_HOUR, _HOURS_TO_PUBLISH = 9, 3


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, given: Any) -> Any:
        return {} if given is None else given


class IngestSettings(Section):
    quiet_seconds: float = Field(default=10, ge=0)
    wait_seconds: float = Field(default=30, ge=0)


class MonitorSettings(Section):
    row_change_pct: Decimal = Field(default=Decimal(50), ge=0)
    gmv_change_pct: Decimal = Field(default=Decimal(50), ge=0)
    deviations: float = Field(default=3, ge=0)
    withheld_amount: Decimal = Field(default=Decimal(0), ge=0)
    quiet_hours: float = Field(default=26, gt=0, le=24 * 366)
    gold_by_hour: int = Field(default=12, ge=1, le=23)
    unknown_pct: Decimal = Field(default=Decimal(5), ge=0)
    dlq_amount: Decimal = Field(default=Decimal(0), ge=0)
    late_days: int = Field(default=3, ge=0)
    late_pct: Decimal = Field(default=Decimal(20), ge=0)


class SparkSettings(Section):
    url: str = Field(default="local[*]", pattern=r"^[^@\s]+$")
    conf: dict[str, SecretStr] = Field(default_factory=dict)

    @field_validator("conf", mode="before")
    @classmethod
    def _as_spark_spells_them(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in given.items()}


class PublishingSettings(Section):
    """What GMV and a user's own metrics have in common."""

    start_date: date = date(2026, 1, 1)
    run_hour: int | None = Field(default=None, ge=0, le=23)
    restate: Literal["auto", "review", "never"] = "auto"
    closed_through: date | None = None
    monitors: MonitorSettings = MonitorSettings()
    serve: bool = False
    serve_silver: bool = False
    glue_database: str | None = Field(default=None, pattern=r"^[a-z0-9_]{1,255}$")
    engine: Literal["duckdb", "spark"] = "duckdb"
    spark: SparkSettings = SparkSettings()

    @property
    def daily_run_hour(self) -> int:
        """In the metric's time zone. Unless it is set, it is early enough for the deadline."""
        if self.run_hour is not None:
            return self.run_hour
        return min(_RUN_HOUR, self.monitors.gold_by_hour - 1)

    @property
    def deadline_hour(self) -> int:
        """Hours from the end of a day until it must be published. Unless it is set, it leaves the daily run time."""
        if "gold_by_hour" in self.monitors.model_fields_set:
            return self.monitors.gold_by_hour
        return max(self.monitors.gold_by_hour, self.daily_run_hour + _HOURS_TO_PUBLISH)

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if self.daily_run_hour >= self.deadline_hour:
            raise ValueError("run_hour is not before monitors.gold_by_hour, so every day would be late. Change either")
        if self.glue_database and not self.serve:
            raise ValueError("glue_database is registered when gold is served. Set serve: true too")
        if self.serve_silver and not self.serve:
            raise ValueError("serve_silver adds silver to what is served. Set serve: true too")
        return self


class GmvSettings(PublishingSettings):
    enabled: bool = True
    ordering: Literal["lifecycle", "arrival"] = "lifecycle"
    sequence_column: str | None = Field(default=None, min_length=1)
    refunds: Literal["include", "exclude"] = "include"
    validation_error_threshold: float = Field(default=0.01, ge=0, le=1)
    subsidiaries: tuple[Subsidiary, ...] = Field(default=("nacional", "internacional"), min_length=1)
    feeds: dict[FeedName, dict[str, Any]] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _ordering_may_name_the_column(cls, given: Any) -> Any:
        ordering = given.get("ordering") if isinstance(given, dict) else None
        if isinstance(ordering, dict) and set(ordering) == {"sequence_column"}:
            return {**given, **ordering, "ordering": "lifecycle"}
        if isinstance(ordering, str) and ordering not in ("lifecycle", "arrival"):
            raise ValueError("ordering is lifecycle or arrival. To order by a column, set sequence_column to its name")
        return given

    @field_validator("subsidiaries")
    @classmethod
    def _unknown_is_reserved(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if "unknown" in names:
            raise ValueError("unknown is kept for purchases whose subsidiary has not arrived; use another name")
        return names


class SecretsSettings(Section):
    """For each secret manager, the variables that hold the name of a secret in it."""

    aws: tuple[str, ...] = ()
    azure: tuple[str, ...] = ()
    gcp: tuple[str, ...] = ()
    cache_seconds: float = Field(default=300, ge=0, le=86_400)

    @property
    def managers(self) -> dict[str, str]:
        return {name: kind for kind in ("aws", "azure", "gcp") for name in getattr(self, kind)}

    def without(self, variables: Collection[str]) -> Self:
        kept = {
            kind: tuple(name for name in getattr(self, kind) if name not in variables)
            for kind in ("aws", "azure", "gcp")
        }
        return self.model_copy(update=kept)

    @model_validator(mode="after")
    def _each_is_a_variable_with_one_home(self) -> Self:
        names = [*self.aws, *self.azure, *self.gcp]
        if not all(name.isidentifier() for name in names):
            raise ValueError("list names of variables, like DATABASE_URL, and set each variable to its secret's name")
        twice = [name for name in names if names.count(name) > 1]
        if twice:
            raise ValueError(f"{twice[0]} is listed twice; keep one")
        return self


class MigrationSettings(Section):
    memory_mb: int = Field(default=160, ge=80)


class ConsoleSettings(Section):
    url: str = Field(default="http://127.0.0.1:4173", pattern=r"^https?://[^\s/@?#()<>]+/?$")
    upload_mb: int = Field(default=200, ge=1)


Days = Annotated[int, Field(ge=1, le=36_600)]


class RetentionSettings(Section):
    """None keeps for ever."""

    dagster_days: Days | None = 90
    archive_days: Days | None = None
    report_days: Days | None = None


class Settings(Section):
    ingest: IngestSettings = IngestSettings()
    gmv: GmvSettings = GmvSettings()
    migration: MigrationSettings = MigrationSettings()
    console: ConsoleSettings = ConsoleSettings()
    retention: RetentionSettings = RetentionSettings()
    secrets: SecretsSettings = SecretsSettings()
