"""Joins the capabilities, and is the only package that imports Dagster.

`catalog` and `lake_views` do not import it, so that commands that only read start quickly.
"""
