"""Arrow arrays as rows of separated text, for CSV and ECSV."""

import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from ..._runtime import thread_count
from .arrow import from_arrow, is_text, pieces
from .promotion import EXACT_IN_A_FLOAT

_CELLS_A_TASK = 2**17


def write_names(stream: BinaryIO, names: list[str], separator: str) -> None:
    """Write the line of column names."""
    cells = [name if name.isidentifier() else '"' + name.replace('"', '""') + '"' for name in names]
    stream.write(f"{separator.join(cells)}\n".encode())


def write_rows(stream: BinaryIO, arrays: list[Any], separator: str) -> None:
    """Write arrays as `rows_text`."""
    step = max(_CELLS_A_TASK // len(arrays), 1000)
    tasks = ([a.slice(start, step) for a in arrays] for start in range(0, len(arrays[0]), step))
    with ThreadPoolExecutor(thread_count()) as pool:  # Formatting numbers is most of the work.
        stream.writelines(pool.map(rows_text, tasks, itertools.repeat(separator)))


def rows_text(arrays: list[Any], separator: str, beginnings: pa.Array | None = None) -> pa.Buffer:
    """Return arrays as rows, with text quoted and nulls empty, after any text of ``beginnings``."""
    if not len(arrays[0]):
        return pa.py_buffer(b"")
    parts = [] if beginnings is None else [beginnings]
    if beginnings is None and all(array.null_count for array in arrays):
        # Other readers skip a row that is blank.
        is_blank = np.all([from_arrow(array.is_null())[0] for array in arrays], axis=0)
        parts.append(pieces(b'""' * is_blank.sum(), np.append(0, 2 * is_blank.cumsum())))
    runs = [list(run) for _, run in itertools.groupby(arrays, _float_type)]
    for run in runs:
        parts += _spelled(run, separator, "\n" if run is runs[-1] else separator)
    rows = pc.binary_join_element_wise(*parts, _scalar(""), null_handling="replace")
    return rows.buffers()[2][: rows.total_values_length]


def _float_type(array: pa.Array) -> Any:
    """Return what neighbours must share to be formatted together."""
    return array.type if pa.types.is_floating(array.type) else object()


def _spelled(run: list[pa.Array], separator: str, end: str) -> Iterator[Any]:
    """Yield the parts of some cells' text, the last of which is ``end``."""
    if pa.types.is_floating(run[0].type) and (text := _floats(run, separator, end)) is not None:
        yield text
        return
    for number, array in enumerate(run, 1):
        cells = array.cast(pa.string()).cast(pa.binary())
        if is_text(array.type):
            escaped = pc.replace_substring(cells, '"', '""')
            cells = pc.binary_join_element_wise(_scalar('"'), escaped, _scalar('"'), _scalar(""))
        yield from (cells, _scalar(end if number == len(run) else separator))


def _floats(run: list[pa.Array], separator: str, end: str) -> pa.Array | None:
    """Format floats with orjson, which is three times as fast as Arrow, if all are ordinary."""
    values = np.column_stack([from_arrow(array)[0] for array in run]).ravel()
    nulls = sum(array.null_count for array in run)
    # JSON has no NaN or infinity, and a long whole number would be read as an identifier.
    if np.count_nonzero(np.abs(values) < EXACT_IN_A_FLOAT) + nulls < len(values):
        return None
    dumped = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)
    text = np.frombuffer(dumped.replace(b"null", b"") if nulls else dumped, np.uint8)[1:].copy()
    text[-1] = ord(",")
    commas = np.flatnonzero(text == ord(","))
    if separator != ",":
        text[commas] = ord(separator)
    text[ends := commas[len(run) - 1 :: len(run)]] = ord(end)
    return pieces(text, np.append(0, ends + 1))


def _scalar(text: str) -> pa.Scalar:
    return pieces(text.encode(), np.array([0, len(text)]))[0]
