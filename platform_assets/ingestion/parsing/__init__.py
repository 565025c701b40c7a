"""Parses the text of a cell into a typed value: exactly, or not at all.

`parser` is the entry point. `numbers`, `dates`, `times` and `nested` each parse one kind of value. `convention` holds
what must be the same for a whole column, such as its decimal mark, and `notation` what only the source can say.
"""
