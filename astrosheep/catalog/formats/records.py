"""Columns to and from rows of fixed size, as FITS and binary VOTables store them.

Both ways go a block at a time, so that the rows stay in the processor's cache while each
column is copied.
"""

from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from . import Cells
from .fields import Field

_BLOCK_BYTES = 2**20


def _block(dtype: np.dtype, rows: int) -> np.ndarray:
    return np.empty(max(1, min(rows, max(256, _BLOCK_BYTES // max(dtype.itemsize, 1)))), dtype)


def pack(fields: list[Field], chunk: list[Cells], logicals: bytes) -> list[tuple[Cells, Any]]:
    """Pair each column with what marks its gaps, spelling false, true and unknown as given."""
    packed: list[tuple[Cells, Any]] = []
    for field, (values, mask) in zip(fields, chunk, strict=True):
        if field.dtype.kind == "b":
            values = np.where(values, np.uint8(logicals[1]), np.uint8(logicals[0]))
        gaps = {"b": logicals[2], "f": np.nan, "c": complex(np.nan, np.nan), "S": b""}
        packed.append(((values, mask), gaps.get(field.dtype.kind, field.null)))
    return packed


def interleave(packed: list[tuple[Cells, Any]], dtype: np.dtype) -> Iterator[np.ndarray]:
    """Yield the bytes of the rows, in a buffer that is used again for the next block."""
    rows = len(packed[0][0][0])
    block = _block(dtype, rows)
    slots = [block[name] for name in dtype.names or ()]
    for start in range(0, rows, len(block)):
        part, count = slice(start, start + len(block)), min(len(block), rows - start)
        for slot, ((values, mask), gap) in zip(slots, packed, strict=True):
            slot[:count] = values[part]
            if mask is not None:
                slot[:count][mask[part]] = gap
        yield block[:count].view("u1")


def separate(stream: BinaryIO, dtype: np.dtype, rows: int) -> dict[str, np.ndarray]:
    """Read rows, and return the fields that ``dtype`` names as native columns."""
    block = _block(dtype, rows)
    slots = {name: block[name] for name in dtype.names or ()}
    columns = {
        name: np.empty((rows, *slot.shape[1:]), slot.dtype.newbyteorder("="))
        for name, slot in slots.items()
    }
    raw = np.frombuffer(block, "u1") if dtype.itemsize else np.empty(0, "u1")
    for start in range(0, rows if columns else 0, len(block)):
        count = min(len(block), rows - start)
        size = count * dtype.itemsize
        if stream.readinto(raw[:size]) != size:  # type: ignore[attr-defined]
            raise EOFError("it ends before its last row")
        for name, slot in slots.items():
            columns[name][start : start + count] = slot[:count]
    return columns


def with_gaps(values: np.ndarray, null: int | None = None) -> Cells:
    """Return values with the mask of those that are NaN, blank or an integer's null."""
    if values.dtype.kind in "fc":
        return values, np.isnan(values)
    if values.dtype.kind in "SU":
        return values, values == values.dtype.type()
    return values, None if null is None else values == null
