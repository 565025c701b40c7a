"""Workbooks, in each format that a spreadsheet saves."""
