"""A column's values as plain arrays: as they are, as numbers or as text."""

import re
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._missing import is_missing_word


def values_and_mask(column: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Return a column's plain values and its mask (None if it has none), without copying."""
    mask = getattr(column, "mask", False)
    values = np.asarray(getattr(column, "unmasked", column))
    return values, np.asarray(mask) if mask is not False and np.ndim(mask) else None


def numbers_and_mask(column: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Return `values_and_mask` for a column that must hold one number a row."""
    values, mask = _one_a_row(column)
    if values.ndim == 1 and values.dtype.kind in "biuf":
        return values, mask
    name = getattr(getattr(column, "info", None), "name", None)
    if values.ndim != 1:
        raise ValueError(f"Column {name!r} has shape {values.shape}, not one number per row.")
    words = as_text(column)
    words = np.where(is_missing_word(words), "nan", words)
    try:
        return words.astype(float), None
    except ValueError as error:
        has_comma = re.search(r"'[-+]?\d+,\d+'", str(error))
        hint = " If the comma is a decimal comma, replace it with a point." if has_comma else ""
        raise ValueError(
            f"Column {name!r} must hold numbers, but has text: {error}.{hint}"
        ) from None


def _one_a_row(column: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """Return `values_and_mask`, with arrays of one element, as CasJobs saves, made single."""
    values, mask = values_and_mask(column)
    if values.shape[1:] != (1,):
        return values, mask
    return values[:, 0], None if mask is None else mask[:, 0]


def as_floats(column: Any, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Return a native-order copy of a numeric column, with NaN where it is masked."""
    values, mask = numbers_and_mask(column)
    values = values.astype(dtype)
    if mask is not None:
        values[mask] = np.nan
    return values


def as_text(column: Any) -> np.ndarray:
    """Return a column as stripped strings, empty where it is masked."""
    values, mask = _one_a_row(column)
    words = np.strings.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values
    words = np.strings.strip(words.astype(str))
    return words if mask is None else np.where(mask, "", words)
