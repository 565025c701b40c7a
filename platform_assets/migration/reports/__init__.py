"""A run as JSON (`report`), as a PDF (`pdf/`) and as a Slack message. `report_files` stores the files."""
