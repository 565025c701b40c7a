"""Daily metrics: bronze becomes silver entries, and their sums become gold, with every published figure kept.

`gold`, `history`, `monitors` and `serving` work on any `Metric`. There are two kinds: `gmv` is built in, and `custom`
is a user's query.
"""
