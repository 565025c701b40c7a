"""One validation, from its request to its stored record.

`validation` is the way in. `setup` and `planning` prepare a run, and `attempts` says which rules are due. `stages` takes
each table through them, `checkpoints` stores the finished ones, and `gates` decides which results count. `sign_off` takes
a person's decision, and `go_live` gives the final answer. `record` is what is stored, and `run_store` is where.
`distributed` does the same work in steps on several workers.
"""
