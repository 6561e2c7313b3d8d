"""pandas DataFrames to tables, and new columns back onto them."""

import contextlib
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from astropy.table import Column, MaskedColumn, Table

from ._values import values_and_mask

_ARRAYS = (np.ndarray, list, tuple)


def is_frame(source: Any) -> bool:
    """Return whether a catalogue is a pandas DataFrame, without importing pandas."""
    return isinstance(source, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def frame_to_table(frame: Any, names: Iterable[str] | None = None) -> Table:
    """Return some or all of a frame's columns, with its ``attrs`` as metadata."""
    wanted = None if names is None else set(names)
    chosen = [(str(name), s) for name, s in frame.items() if wanted is None or str(name) in wanted]
    return Table([_column(name, series) for name, series in chosen], meta=frame.attrs, copy=False)


def _column(name: str, series: Any) -> Column:
    kind, missing = series.dtype.kind, None
    if kind == "f":
        values = series.to_numpy(f"f{max(series.dtype.itemsize, 4)}", na_value=np.nan)
    elif kind in "biu":  # Identifiers must not pass through floats.
        missing = series.isna().to_numpy() if series.hasnans else None
        values = series.to_numpy(getattr(series.dtype, "numpy_dtype", series.dtype), na_value=0)
    elif kind in "mM":
        values = series.to_numpy()
    elif not len(series):  # Such a column may be nested, or of any other type.
        values = np.empty(0, str)
    else:
        values = _text_or_objects(series)
    if missing is None:
        return Column(values, name, copy=False)
    return MaskedColumn(values, name, mask=missing, copy=False)


def _text_or_objects(series: Any) -> np.ndarray:
    """Return cells as text, as one array if they are arrays of one shape, or else as they are."""
    if not isinstance(series.iloc[0], _ARRAYS):
        with contextlib.suppress(TypeError, NotImplementedError):  # Lists and dicts have no hash.
            codes, words = series.factorize()  # A null's code is -1.
            texts = [word.decode() if isinstance(word, bytes) else str(word) for word in words]
            return np.array([*texts, ""])[codes]
    cells = series.to_numpy(object)
    if all(isinstance(cell, _ARRAYS) for cell in cells):
        with contextlib.suppress(ValueError):
            return np.stack(cells)
    return cells


def as_given(source: Any, result: Table, changed: Iterable[str] = ()) -> Any:
    """Return a result as it is or, if its source was a DataFrame, as `frame_with` does."""
    return frame_with(source, result, changed) if is_frame(source) else result


def frame_with(
    frame: Any, result: Table, changed: Iterable[str], names: list[str] | None = None
) -> Any:
    """Return a frame with a table's new and ``changed`` columns and its metadata.

    The table was made from the frame, and has the same rows. ``names`` are the columns to
    return, if the table has only some of them.
    """
    import pandas as pd

    arrow = any(isinstance(dtype, pd.ArrowDtype) for dtype in frame.dtypes)
    labels = {str(label): label for label in frame.columns}
    names = names or result.colnames
    fresh = {*changed} | ({*names} - {*labels})
    frame = frame.assign(**{name: _array(result[name], arrow) for name in names if name in fresh})
    frame = frame[[labels.get(name, name) for name in names]]
    frame.attrs = dict(result.meta)
    return frame


def _array(column: Column, arrow: bool) -> Any:
    """Return a column for a frame, Arrow-backed or not, with nulls for its mask."""
    import pandas as pd

    from ._formats.arrow import to_arrow
    from ._formats.text import to_bytes

    values, mask = values_and_mask(column)
    if values.ndim > 1:
        return list(values)
    if values.dtype.kind == "U":
        text = to_arrow(to_bytes(values), mask)
        return pd.arrays.ArrowExtensionArray(text) if arrow else pd.arrays.ArrowStringArray(text)
    if arrow or (mask is not None and values.dtype.kind != "f"):  # NumPy has NaN for floats alone.
        return pd.arrays.ArrowExtensionArray(to_arrow(values, mask))
    return values
