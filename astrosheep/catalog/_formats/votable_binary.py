"""Decode a VOTable's BINARY or BINARY2 rows by column, where Astropy goes by cell."""

import contextlib
import io
import itertools
import struct
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import Cells, check_size
from .records import separate, with_gaps
from .request import parsing
from .text import TextLengths
from .votable_cells import CHARACTER_BYTES, decode, from_cells

_COUNT = struct.Struct(">I")
_FLAGS = "flags"


class BinaryRows:
    """The layout of a row: runs of a fixed size, with a counted string between each two.

    Rows with bits, or with arrays of differing lengths, are left to Astropy.
    """

    def __init__(self, element: Any, *, has_flags: bool) -> None:
        self._fields, self._strings, self._types = element.fields, [], element.array.dtype
        self._flag_bytes = (len(self._fields) + 7) // 8 * has_flags
        self._is_plain = not any(
            field.datatype == "bit" or self._types[n].hasobject
            for n, field in enumerate(self._fields)
            if field.datatype not in CHARACTER_BYTES
        )
        flags = (_FLAGS, "u1", (self._flag_bytes,))
        runs: list[list[Any]] = [[flags] if has_flags else []]
        for index, field in enumerate(self._fields if self._is_plain else []):
            if "*" in (field.arraysize or ""):
                self._strings.append((str(index), CHARACTER_BYTES[field.datatype]))
                runs.append([])
            else:
                runs[-1].append((str(index), _stored_type(field, self._types[index])))
        self._runs = [np.dtype(run) for run in runs]

    def read(self, pieces: Iterable[bytes]) -> Iterator[list[Cells]]:
        """Yield the columns of the rows that each piece of a stream completes."""
        left = b""
        for piece in pieces:
            data = left + piece
            if self._is_plain:
                stored, used = self._counted(data) if self._strings else self._fixed(data)
                cells = self._cells(stored)
            else:
                cells, used = self._by_cell(data)
            check_size("row", len(left := data[used:]))
            yield cells
        if left:
            raise EOFError("it ends within a row")

    def _by_cell(self, data: bytes) -> tuple[list[Cells], int]:
        stream, used = io.BytesIO(data), 0
        rows: list[list[Any]] = []

        def take(size: int) -> bytes:
            if len(part := stream.read(size)) < size:
                raise EOFError
            return part

        with contextlib.suppress(EOFError), parsing():
            while used < len(data):
                nulls = np.unpackbits(np.frombuffer(take(self._flag_bytes), "u1")).tolist()
                row = [field.converter.binparse(take) for field in self._fields]
                rows.append([None if nulls and nulls[n] else cell for n, cell in enumerate(row)])
                used = stream.tell()
        return [
            with_gaps(np.array([row[n][0] if row[n] else "" for row in rows], "U"))
            if field.datatype in CHARACTER_BYTES
            else from_cells([row[n] for row in rows], self._types[n])
            for n, field in enumerate(self._fields)
        ], used

    def _fixed(self, data: bytes) -> tuple[dict[str, np.ndarray], int]:
        (record,) = self._runs
        rows = len(data) // record.itemsize
        return separate(io.BytesIO(data), record, rows), rows * record.itemsize

    def _counted(self, data: bytes) -> tuple[dict[str, np.ndarray], int]:
        import pyarrow as pa

        from .arrow import from_arrow, to_arrow

        starts, ends = self._find_strings(data)
        rows, sizes = len(ends), [run.itemsize for run in self._runs]
        stored: dict[str, np.ndarray] = {}
        places = [*(starts - _COUNT.size - sizes[:-1]).T, ends[:, -1]]
        for run, place in zip(self._runs, places, strict=True):
            codes = np.frombuffer(data if rows else bytes(run.itemsize), "u1")
            records = sliding_window_view(codes, run.itemsize)[place]
            stored |= separate(io.BytesIO(records.tobytes()), run, rows)
        for (name, size), start, end in zip(self._strings, starts.T, ends.T, strict=True):
            # Every second of these spans is a string, and the rest lie between them.
            offsets = np.append(0, np.column_stack([start, end])).astype("i8")
            buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
            spans = pa.Array.from_buffers(pa.large_binary(), 2 * rows, buffers)
            strings = spans.take(to_arrow(np.arange(rows) * 2 + 1, None))
            # UTF-16 is always padded.
            text = None if size == 1 else TextLengths([(end - start).max(initial=2)])
            stored[name] = from_arrow(strings, text)[0]
        return stored, int(ends[-1, -1]) + sizes[-1] if rows else 0

    def _find_strings(self, data: bytes) -> tuple[np.ndarray, np.ndarray]:
        """Return where the strings of each whole row start and end, as rows x strings."""
        *before, last = (run.itemsize for run in self._runs)
        gaps = [last + before[0], *before[1:]]
        steps = [(gap, size) for gap, (_, size) in zip(gaps, self._strings, strict=True)]
        place, count_at, ends = -last, _COUNT.unpack_from, []
        with contextlib.suppress(struct.error):  # The data have run out.
            for gap, size in itertools.cycle(steps):
                place += gap + 4 + size * count_at(data, place + gap)[0]
                ends.append(place)
        marks = np.array([-last, *ends[: len(ends) - len(ends) % len(steps)]], "i8")
        starts = marks[:-1].reshape(-1, len(steps)) + gaps + _COUNT.size
        marks = marks[1:].reshape(starts.shape)
        whole = marks[:, -1] + last <= len(data)
        return starts[whole], marks[whole]

    def _cells(self, stored: dict[str, np.ndarray]) -> list[Cells]:
        nulls = np.unpackbits(stored[_FLAGS], axis=1).view(bool).T if _FLAGS in stored else ()
        cells = []
        for index, field in enumerate(self._fields):
            values = stored[str(index)]
            if field.datatype == "unicodeChar":
                words = values.view(f"V{values.itemsize}").tolist()
                values = np.array([word.decode("utf-16-be").rstrip("\0") for word in words], "U")
            values, mask = decode(values, field)
            if len(nulls):
                null = nulls[index].reshape(-1, *[1] * (values.ndim - 1))
                mask = np.broadcast_to(null, values.shape) | (False if mask is None else mask)
            cells.append((values, mask))
        return cells


def _stored_type(field: Any, dtype: np.dtype) -> np.dtype:
    if field.datatype in CHARACTER_BYTES:
        return np.dtype(f"S{int(field.arraysize or 1) * CHARACTER_BYTES[field.datatype]}")
    return np.dtype(("u1", dtype.shape)) if dtype.base.kind == "b" else dtype.newbyteorder(">")
