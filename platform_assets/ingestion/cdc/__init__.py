"""Support for the files of change data capture (CDC) tools.

`reader` reads Debezium's envelopes, using `envelopes`, `rows`, `values` and `positions`. `markers` knows each tool's
delete marker, and `undeclared` rejects a file whose deletes the source does not declare.
"""
