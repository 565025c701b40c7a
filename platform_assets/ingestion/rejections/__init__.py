"""Rejected files: the wording of a rejection, the errors that cause one, and what resolves it.

`messages` has the wording, and `errors` the types that readers raise. `corrections` decides whether a new file corrects
a rejected one, from the `evidence` in the load log. `unresolved` lists the rejections that still need attention,
and `leftovers` tells a file under a new name what it has left unresolved.
"""
