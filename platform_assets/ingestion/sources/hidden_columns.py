"""The columns that the loader adds to a model's own. No field's name can start with an underscore, so none can clash."""

from platform_assets.warehouse.schema import Column

# Where a row came from. The load's id is in the name of its bronze file's folder.
LOAD_ID, LINE = "_load_id", "_line"

# In the bronze files of events. `ChangeFormat` says what they mean.
DELETED, POSITION, UNCHANGED = "_deleted", "_position", "_unchanged"

# In the bronze files of appended rows: the bad row that a row of a DLQ export corrects. NULL in any other row.
ORIGIN_LOAD, ORIGIN_LINE = "_origin_load_id", "_origin_line"

HIDDEN = {
    column.name: column
    for column in (
        Column(DELETED, "boolean"),
        Column(POSITION, "text"),
        Column(UNCHANGED, "text"),
        Column(ORIGIN_LOAD, "integer"),
        Column(ORIGIN_LINE, "integer"),
    )
}

# In the table of a source with `lineage_columns`.
LINEAGE = (Column("_source_filename", "text"), Column("_source_load_id", "integer"), Column("_loaded_at", "timestamp"))
LINEAGE_NAMES = tuple(column.name for column in LINEAGE)
