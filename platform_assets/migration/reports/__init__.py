"""A run as JSON (`report`), as a PDF (`pdf/`) and as a Slack message. `coverage` words what was
checked, and `report_files` stores the files.
"""
