"""Proves that a target database holds what its source does.

A table's way: `connectors` describe both sides, `pairing` matches their columns, `snapshot` copies them in one
`canonical` spelling, `checks` turn a `comparison` into findings, and `validation` leads the stages and their gates.
"""
