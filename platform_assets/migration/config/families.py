"""The families of checks, which a config calls agents, and the stages that they run in."""

from pydantic import AliasChoices, Field

from platform_assets.migration.config.parts import Part

# In the order in which they run. A gate follows each of the first two stages.
STAGES = (
    ("table_profiling",),
    ("column_profiling",),
    ("pattern_analysis", "reconciliation"),
    ("semantic_validation", "freshness", "structure"),
)
FAMILIES = tuple(family for stage in STAGES for family in stage)


class Agents(Part):
    table_profiling: bool = True
    column_profiling: bool = True
    pattern_analysis: bool = True
    reconciliation: bool = True
    semantic_validation: bool = Field(default=True, validation_alias=AliasChoices("semantic", "semantic_validation"))
    freshness: bool = True
    structure: bool = True
