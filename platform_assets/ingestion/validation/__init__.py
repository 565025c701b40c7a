"""Decides which rows of a batch are valid.

`pydantic_path` defines the answer, a row or a cell at a time. `columns` and `fast_path` reach the same answer faster
with polars. `rows` combines the two, and `bronze_rows` adds the write mode's hidden columns.
"""
