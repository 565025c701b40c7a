"""The migration dashboard and its API.

It reads what runs have stored, and leaves all checking to `validate`. `api` and `pages` hold the routes, `guard` and
`access` check each request, `run_index` finds runs, and `launches` starts them.
"""
