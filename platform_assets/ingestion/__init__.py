"""Loads files into tables. The folders follow a file's way.

`sources` declare what is expected, and `inbox` finds what has arrived. `readers` and `cdc` turn a file into text cells, which
`parsing` and `validation` make into typed rows. `staging` runs those three, and `load` commits the outcome. Bad rows go to the
`dlq`, a bad file to `rejections`, and `inference` proposes a source for a sample.
"""
