"""Reads a file that has no source yet, every column as text, and finds its types and its write mode."""

from collections import Counter
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field, create_model

from platform_assets.core import limits
from platform_assets.core.errors import ConfigError
from platform_assets.core.models import TableModel
from platform_assets.ingestion.cdc.envelopes import has_envelope_keys
from platform_assets.ingestion.cdc.reader import envelope_columns, envelopes_in
from platform_assets.ingestion.inference.agreement import agreed
from platform_assets.ingestion.inference.columns import describe, describe_with_options, field_names, spool
from platform_assets.ingestion.inference.envelopes import EnvelopeSample
from platform_assets.ingestion.inference.flat_events import FlatEvents
from platform_assets.ingestion.inference.grain import mode_for_rows
from platform_assets.ingestion.inference.proposal import Sample
from platform_assets.ingestion.inference.tools import wrapper_of
from platform_assets.ingestion.readers import classes_by_suffix, reader_for
from platform_assets.ingestion.readers.batch import Batch
from platform_assets.ingestion.readers.layout.body import Body
from platform_assets.ingestion.readers.opening import opened, suffix_of
from platform_assets.ingestion.rejections.errors import FileError
from platform_assets.ingestion.sources.source import JSONSource, SheetSource, Source


def read_sample(path: Path, options: dict[str, Any], table: str, scratch: Path) -> Sample:
    """Raises FileError."""
    classes = classes_by_suffix()
    kind = classes.get(suffix_of(path))
    if not kind:
        raise ConfigError(f"{path.name} does not end in any of {', '.join(classes)}, so its format is not known.")
    if suffix_of(path) == ".txt" and _starts_with_an_object(path):  # As a dump of a Kafka topic is often named.
        kind = JSONSource
    if unfit := options.keys() - kind.model_fields.keys():
        raise ConfigError(f"A {kind.__name__} has no {unfit.pop()}.")

    def source(**model: Any) -> Source:
        row = create_model("Row", __base__=TableModel, **model)
        return kind(file_pattern="*", source_model=row, table_name="sample", grain=[next(iter(model))], **options)

    layout = reader_for(source(unknown_=str), path).layout()
    options = layout.options | options
    blank = source(unknown_=str)
    if isinstance(blank, JSONSource) and has_envelope_keys(layout.names):
        names = _checked_names(envelope_columns(path, blank.array_path))
        envelopes = envelopes_in(path, blank.array_path)
        return Sample(kind, options, *EnvelopeSample(names).propose(envelopes, table, scratch))
    wrapper = wrapper_of(layout.names)
    names = _checked_names(layout.names, wrapper)
    model = {
        name: (list[Any] | None if h in layout.lists else str | None, Field(None, alias=h)) for name, h in names.items()
    }
    reader = reader_for(source(**model), path)
    batches = _data_rows(source(**model), reader.batches(), options)
    rows = spool(batches, list(names), scratch)
    columns_of = partial(describe, lists=layout.lists, likely_point=reader.likely_point)
    events = FlatEvents(rows, names, wrapper)
    tool = events.tool()
    proposal = events.propose(tool, table, columns_of) if tool else None
    if proposal:
        columns, options = agreed(proposal[0], options)
        return Sample(kind, options, columns, proposal[1])
    columns, options = describe_with_options(rows, names, layout.lists, reader.likely_point, options)
    return Sample(kind, options, columns, mode_for_rows(rows, columns, table))


def _starts_with_an_object(path: Path) -> bool:
    with opened(path) as stream:
        return stream.read(2) == b'{"'


def _checked_names(found: list[str], wrapper: str = "") -> dict[str, str]:
    headers = [name.strip() for name in found if name.strip()]
    if len(headers) > limits.INFERRED_COLUMNS:
        raise FileError(
            f"a source can be inferred for up to {limits.INFERRED_COLUMNS:,} columns. "
            "Give a sample with only those that are needed."
        )
    twice = [name for name, times in Counter(headers).items() if times > 1]
    if twice:
        raise FileError(f"two columns are named {twice[0]}. Rename one of them.")
    if not headers:
        raise FileError("no column was found. Check that the file has a header and rows.")
    # The row's own columns get the plain names, where one outside the wrapper has the same.
    return field_names(sorted(headers, key=lambda header: not header.startswith(wrapper)), wrapper)


def _data_rows(source: Source, batches: Generator[Batch], options: dict[str, Any]) -> Iterator[Batch]:
    """Totals and a footer become damaged rows, and what leaves them out is added to the options."""
    if not isinstance(source, SheetSource):
        yield from batches
        return
    body = Body(source)
    yield from body.rows(batches)
    options.update(body.options)
