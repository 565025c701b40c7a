"""The dead-letter queue (DLQ), which holds bad rows until they are corrected.

`dead_letters` has its tables, and `records` shapes rows for them. `resolution` decides which rows a later load closes,
and `reopening` reverses that for an undo. `exports` makes the file that a person corrects and sends back, and
`conflicts` keeps it from overwriting what someone else has done. `selection` filters and pages the rows in SQL, and
`discards` closes those that nobody will correct.
"""
