"""Proves that a target database holds what its source does. The folders follow a table's way through a validation:

- `config/`: what a migration's YAML file may hold, and how one is written from two connections.
- `connectors/`: a file for each kind of database, which describes its tables and reads their rows.
- `catalog/`: reads what each database declares apart from its rows, and what its account can see.
- `snapshot/`: pairs the two sides' columns, and copies their rows to local files with normalized values.
- `diff/`: finds the rows and cells in which those copies differ, and the likely causes.
- `checks/`: the rules, which turn a comparison into findings. A new check goes here.
- `run/`: leads a validation through its stages, gates and sign-offs, and stores its record. Start at `validation.py`.
- `repair/`: writes the SQL that would bring the target in line with the source.
- `reports/`: a run as JSON, as a PDF and as a Slack message.
- `llm/`: an optional language model, which never changes a verdict.

`findings.py` has the values that these pass to each other. `plugins.py` is what other packages may import, and
`entry_points.py` finds what they add. `proof.py` uses the same checks on a copy that the platform itself has made.
"""
