"""Arrow arrays to and from NumPy values and masks.

Simple types go through their buffers, since pyarrow's own conversions import pandas, which
takes longer than classifying a small file.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from . import Cells
from .text import TextLengths, characters


def is_text(kind: pa.DataType) -> bool:
    """Return whether a type is any of Arrow's strings or bytes."""
    return str(kind).startswith(("string", "large_string", "binary", "large_binary"))


def is_number_list(kind: pa.DataType) -> bool:
    """Return whether a type is a list of numbers, of any length."""
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind)
    return is_list and pa.types.is_primitive(kind.value_type)


def text_lengths(array: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return the bytes in each of some strings, without decoding any dictionary of them."""
    if isinstance(array, pa.ChunkedArray):
        return np.concatenate([np.empty(0, int), *map(text_lengths, array.chunks)])
    if pa.types.is_dictionary(array.type):
        return np.append(text_lengths(array.dictionary), 0)[from_arrow(array.indices)[0]]
    return from_arrow(pc.binary_length(array.cast(pa.large_binary())))[0]


def to_arrow(values: np.ndarray, mask: np.ndarray | None, *, binary: bool = False) -> pa.Array:
    """Return stored values as Arrow, with nulls where they are masked."""
    if values.ndim > 1:
        size, shape = values.shape[1], (len(values) * values.shape[1], *values.shape[2:])
        gaps = None if mask is None else mask.reshape(shape)
        inner = to_arrow(values.reshape(shape), gaps, binary=binary)
        return pa.FixedSizeListArray.from_arrays(inner, size)
    if values.dtype.kind == "M":
        return pa.array(values.astype(values.dtype.newbyteorder("=")), mask=mask)
    if values.dtype.kind == "S":
        padded = pieces(characters(values), np.arange(len(values) + 1) * values.itemsize)
        kind = pa.binary() if binary else pa.string()
        data = pc.ascii_rtrim(padded.view(pa.string()), "\0").buffers()[1:]
    else:
        values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
        kind = pa.from_numpy_dtype(values.dtype)
        data = [np.packbits(values, bitorder="little") if values.dtype.kind == "b" else values]
    data = [pa.py_buffer(b"" if part is None else part) for part in data]
    valid = None if mask is None else pa.py_buffer(np.packbits(~mask, bitorder="little"))
    return pa.Array.from_buffers(kind, len(values), [valid, *data])


def from_arrow(array: pa.Array | pa.ChunkedArray, text: TextLengths | None = None) -> Cells:
    """Return an array's values and mask.

    Text becomes padded UTF-8 or objects, as its own lengths say, or those of its whole column.
    """
    kind = array.type
    if pa.types.is_dictionary(kind):
        return from_arrow(array.cast(kind.value_type), text)
    if pa.types.is_null(kind):
        return from_arrow(array.cast(pa.float64()))
    if is_text(kind):
        array = array.cast(pa.large_binary())
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    mask = _numbers(array.is_null().cast(pa.uint8()), "?") if array.null_count else None
    if is_text(kind):
        return _text(array, text), mask
    if pa.types.is_boolean(kind):
        return _numbers(array.cast(pa.uint8()), "?"), mask
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        letter = "f" if pa.types.is_floating(kind) else str(kind)[0]
        values = _numbers(array, f"{letter}{kind.byte_width}")
        if mask is not None:
            values[mask] = np.nan if letter == "f" else 0
        return values, mask
    if pa.types.is_fixed_size_list(kind):
        size = kind.list_size
        values, inner = from_arrow(array.values.slice(array.offset * size, len(array) * size), text)
        shape = (len(array), size, *values.shape[1:])
        gaps = np.zeros(shape, bool) if inner is None else inner.reshape(shape)
        if mask is not None:
            gaps[mask] = True
        return values.reshape(shape), gaps
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_duration(kind):
        return array.to_numpy(zero_copy_only=False, writable=True), mask
    if pa.types.is_decimal(kind):  # With no fraction it may be an identifier, so keep each digit.
        return from_arrow(array.cast(pa.float64() if kind.scale else pa.string()))
    if is_number_list(kind):
        values, inner = from_arrow(array.values)
        values = values if inner is None else np.ma.array(values, mask=inner)
        ends = from_arrow(array.offsets)[0].tolist()
        return np.fromiter(map(values.__getitem__, map(slice, ends, ends[1:])), object), mask
    return np.fromiter(array.to_pylist(), object, len(array)), mask


def pieces(text: Any, offsets: np.ndarray) -> pa.Array:
    """Return the bytes between each two of some offsets, with no copy."""
    buffers = [None, pa.py_buffer(offsets.astype("i4")), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)


def without(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    """Return strings with those that match a pattern made null."""
    gaps = pc.match_substring_regex(cells, pattern)
    return pc.if_else(gaps, pa.nulls(1, cells.type)[0], cells) if pc.any(gaps).as_py() else cells


def _numbers(array: pa.Array, dtype: str, extra: int = 0) -> np.ndarray:
    if not len(array):
        return np.zeros(extra, dtype)
    values = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array) + extra)
    return np.require(values[array.offset :], requirements="W")


def _text(array: pa.Array, text: TextLengths | None) -> np.ndarray:
    own = TextLengths(np.diff(_numbers(array, "i8", extra=1)))
    if (width := (text or own).width) is None:
        words = array.cast(pa.large_string()).to_pylist()
        return np.fromiter((word or "" for word in words), object, len(words))
    width = max(width, own.longest)
    # Without its nulls, an array has a cell for every row to pad.
    cells = pa.Array.from_buffers(
        pa.large_string(), len(array), [None, *array.buffers()[1:]], offset=array.offset
    )
    padded = pc.ascii_rpad(cells, width, "\0").buffers()[2]
    return np.frombuffer(padded or b"", f"S{width}", len(array)).copy()
