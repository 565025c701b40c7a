"""Finds the metrics that rest on a source."""

from platform_assets.core.errors import ConfigError
from platform_assets.core.project import Project
from platform_assets.services.metrics.catalog import metric_names, spec_of


def metrics_on(project: Project, source: str) -> tuple[list[str], list[str]]:
    """Returns their names, and a warning for each metric whose definition cannot be read."""
    names, warnings = [], []
    for name in metric_names(project):
        try:
            if source in spec_of(project, name).sources:
                names.append(name)
        except ConfigError as error:
            warnings.append(f"The metric {name} cannot be read, so it cannot follow this change. {error}")
    return names, warnings
