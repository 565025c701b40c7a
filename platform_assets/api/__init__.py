"""The product as a library, for scripts and notebooks. It calls the services directly, and imports no Dagster."""

from platform_assets.api.platform import Platform

__all__ = ["Platform"]
