"""What a user declares about a kind of file: its source class, its model and its write mode.

`source` has the classes, with options from `write_options` and `changes`. `fields` and `source_columns` derive columns
from them, `matching` finds a file's source, and `discovery` finds the sources of a project.
"""
