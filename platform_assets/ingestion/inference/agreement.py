"""Settles one set of options for a source, from what each of its columns needs or proves."""

from collections.abc import Sequence
from dataclasses import replace

from platform_assets.ingestion.inference.options import Options
from platform_assets.ingestion.inference.proposal import InferredColumn
from platform_assets.ingestion.inference.types import Guess


def agreed(columns: Sequence[InferredColumn], given: Options) -> tuple[list[InferredColumn], Options]:
    """An option holds for every column, so a column that needs another value of it stays text."""
    options, settled = dict(given), []
    for column in columns:
        needs = column.guess.needs
        clash = next((name for name, value in needs.items() if options.get(name, value) != value), None)
        if clash:
            comment = f"needs {clash}={needs[clash]!r}, and the source has {options[clash]!r}"
            settled.append(replace(column, guess=Guess("str", comment)))
            continue
        options |= needs
        settled.append(column)
    # A later file may have no value that proves these.
    for name in ("date_format", "decimal"):
        proven = {column.guess.proves[name] for column in settled if name in column.guess.proves}
        if len(proven) == 1:
            options.setdefault(name, proven.pop())
    return settled, options
