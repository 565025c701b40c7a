"""The product as a library, for scripts and notebooks. It calls the services directly, and imports no Dagster."""

from platform_assets.api.metric import PlatformMetric
from platform_assets.api.platform import Platform
from platform_assets.api.results import LoadResult, ValidationResult

__all__ = ["LoadResult", "Platform", "PlatformMetric", "ValidationResult"]
