"""Decides which rows of a batch are valid.

`pydantic_path` defines the answer, a row or a cell at a time. `columns` reaches the same answer faster, through
`whole_column` and `fast_path`. `rows` combines the two, and `bronze_rows` adds the write mode's hidden columns.
"""
