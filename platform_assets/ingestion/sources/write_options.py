"""The options of a source that choose its write mode, and which of them go together."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, Field, InstanceOf, model_validator

from platform_assets.ingestion.sources.changes import ChangeFormat
from platform_assets.ingestion.sources.fields import ModelField


class WriteOptions(BaseModel):
    grain: list[str] = Field(default_factory=list)
    full_replacement: bool = False
    max_delete_share: float = Field(default=0.5, ge=0, le=1)
    append: bool = False
    same_name: Literal["reject", "append", "replace"] | None = None
    replace_by: list[str] = Field(default_factory=list)
    changes: InstanceOf[ChangeFormat] | None = None
    lineage_columns: bool = False

    @model_validator(mode="after")
    def _choose_one_mode(self) -> Self:
        modes = [name for name in ("full_replacement", "append", "changes") if getattr(self, name)]
        if len(modes) > 1:
            raise ValueError(f"{modes[0]} and {modes[1]} are different write modes; set only one of them")
        for option in ("replace_by", "same_name"):
            if getattr(self, option) and not self.append:
                raise ValueError(f"{option}: this needs append=True, and no grain")
        if self.append and self.grain:
            raise ValueError("grain: appended rows have none; remove it, or remove append=True to merge by it")
        if not self.append and not self.grain:
            raise ValueError("grain: give at least one field that identifies a row, or set append=True if none does")
        return self

    def _check_against(self, fields: Sequence[ModelField]) -> None:
        kinds = {field.name: field.column.kind for field in fields}
        for option, names in (("grain", self.grain), ("replace_by", self.replace_by)):
            missing = [name for name in names if name not in kinds]
            if missing:
                raise ValueError(f"{option}: the model has no field {missing[0]}; its fields are {', '.join(kinds)}")
            if len(set(names)) < len(names):
                raise ValueError(f"{option}: name each field once")
        nested = [name for name in self.replace_by if kinds[name] == "json"]
        if nested:
            raise ValueError(f"replace_by: {nested[0]} holds JSON; choose fields with plain values")
        if self.changes and set(self.changes.order_columns(fields)) <= set(self.grain):
            raise ValueError("changes: order_by is part of the grain, so it cannot rank a row's events; choose another")
