"""The field types and the base class that the sections of a config share."""

from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from platform_assets.core.config.settings import Section

Name = Annotated[str, Field(min_length=1)]
Names = Annotated[tuple[Name, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given or ())]
Percent = Annotated[Decimal, Field(ge=0)]


class Part(Section):
    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, given: Any) -> Any:
        known = {name for key, field in cls.model_fields.items() for name in (key, field.alias)}
        if isinstance(given, dict):
            return {key: value for key, value in given.items() if value is not None or key not in known}
        return given
