"""Text joined from a format's own pieces gets much further into a parser than any characters do."""

from hypothesis import strategies as st


def made_of(*pieces, most, between=""):
    return st.lists(st.sampled_from(pieces), max_size=most).map(between.join)
