"""Reads Parquet's INT96 timestamps exactly, as Spark, Hive and Impala write them.

They have nanoseconds and any year. Arrow gives either nanoseconds, which wrap around outside 1677-2262, or
microseconds, which drop digits. So these columns are read both ways, and the two are joined as text.
"""

from collections.abc import Callable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq


def int96_columns(file: pq.ParquetFile) -> set[str]:
    """Their paths, such as `parent.child`."""
    columns = (file.schema.column(at) for at in range(len(file.schema)))
    return {column.path for column in columns if column.physical_type == "INT96"}


def exact_batches(
    file: pq.ParquetFile, reopen: Callable[..., pq.ParquetFile], rows: int, columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    """`reopen` opens the same file with more of Arrow's options. An INT96 column comes as text, in UTC."""
    paths = int96_columns(file)
    names = [
        name
        for name in dict.fromkeys(columns or file.schema_arrow.names)
        if any(path == name or path.startswith(f"{name}.") for path in paths)
    ]
    if not names:
        yield from file.iter_batches(rows, columns=columns, use_threads=False)
        return
    with reopen(coerce_int96_timestamp_unit="us") as coarse:
        # Both readers take the same columns, so that Arrow cuts their batches at the same rows.
        readers = [each.iter_batches(rows, columns=columns, use_threads=False) for each in (coarse, file)]
        for micro, nano in zip(*readers, strict=True):
            arrays = [
                _joined(micro.column(at), nano.column(at), name in paths) if name in names else micro.column(at)
                for at, name in enumerate(micro.schema.names)
            ]
            yield pa.RecordBatch.from_arrays(arrays, micro.schema.names)


def _joined(micro: pa.Array, nano: pa.Array, is_column: bool = False) -> pa.Array:
    if micro.type == nano.type:
        return micro
    if pa.types.is_timestamp(micro.type):
        # The product wraps around just as Arrow's nanoseconds did, so the difference is exact.
        rest = pc.subtract(nano.cast(pa.int64()), pc.multiply(micro.cast(pa.int64()), 1000))
        digits = pc.utf8_lpad(rest.cast(pa.string()), 3, "0")
        text = pc.binary_join_element_wise(micro.cast(pa.timestamp("us")).cast(pa.string()), digits, "")
        if is_column:
            return text
        # Inside a list or a struct, it is written as JSON has any other timestamp.
        return pc.replace_substring_regex(pc.replace_substring(text, " ", "T"), r"(\.000000)?000$", "")
    if pa.types.is_struct(micro.type):
        members = list(map(_joined, micro.flatten(), nano.flatten()))
        return pa.StructArray.from_arrays(members, [each.name for each in micro.type], mask=micro.is_null())
    offsets = pa.array(micro.offsets.to_pylist(), pa.int32())  # A copy, since Arrow takes no mask with a slice.
    values = _joined(micro.values, nano.values)
    if pa.types.is_map(micro.type):
        return pa.MapArray.from_arrays(offsets, *values.flatten(), mask=micro.is_null())
    return pa.ListArray.from_arrays(offsets, values, mask=micro.is_null())
