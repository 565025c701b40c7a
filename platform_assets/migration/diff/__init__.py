"""What differs between the two sides of a snapshot, and why.

`comparison` is what a check is given. `differences` finds and stores the rows and cells that differ, `lag` tells which
are still in flight, and `cause_detection` groups them under the `causes` that a report names.
"""
