"""Find the type that holds a column's values from several tables, with no integer rounded."""

from collections.abc import Sequence

import numpy as np

from . import Cells
from .text import TextLengths, to_strings

EXACT_IN_A_FLOAT = 2**53


class CommonType:
    """The type of a column so far. A part with no values has no say, as CSV gives it no type."""

    def __init__(self, first: np.dtype) -> None:
        self.dtype = _native(first)
        self._seen: set[np.dtype] = set()
        self._low = self._high = 0

    def add(self, values: np.ndarray, mask: np.ndarray | None) -> None:
        """Widen the type to hold some more values."""
        if _is_blank(values, mask) and not {values.dtype.kind, self.dtype.kind} <= {"S", "U"}:
            return
        self._seen.add(_native(values.dtype))
        if values.dtype.kind in "iu":
            present = values if mask is None else values[~mask]
            self._low = min(self._low, int(present.min()))
            self._high = max(self._high, int(present.max()))
        try:
            self.dtype = np.result_type(*self._seen)
        except np.exceptions.DTypePromotionError:
            raise ValueError(
                f"No single type can hold {' and '.join(map(str, self._seen))}."
            ) from None
        if self.dtype.kind != "f":
            return
        whole = all(dtype.kind != "f" for dtype in self._seen)
        if whole and (self._high < 2**63 or self._low == 0):
            self.dtype = np.dtype("i8" if self._high < 2**63 else "u8")
        elif max(self._high, -self._low) > EXACT_IN_A_FLOAT:
            self.dtype = np.result_type(*self._seen, "U1")

    def cast(self, values: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        """Return values that were added as this type. Text keeps its own width."""
        is_text = {values.dtype.kind, self.dtype.kind} <= {"S", "U"}
        if is_text or _native(values.dtype) == self.dtype:
            return values.astype(object) if values.dtype.kind == "T" else values
        if _is_blank(values, mask):
            return np.zeros(values.shape, self.dtype)
        return (to_strings(values) if values.dtype.kind == "S" else values).astype(self.dtype)


def concatenate(parts: Sequence[Cells]) -> Cells:
    """Return the parts of a column as one."""
    common = CommonType(parts[0][0].dtype)
    for part in parts:
        common.add(*part)
    if len(parts := [part for part in parts if len(part[0])] or parts[:1]) == 1:
        return common.cast(*parts[0]), parts[0][1]
    masks = [np.zeros(values.shape, bool) if mask is None else mask for values, mask in parts]
    is_padded = common.dtype.kind in "SU" and parts[0][0].ndim == 1
    if is_padded and all(values.dtype.kind in "SU" for values, _ in parts):
        lengths = np.concatenate([np.strings.str_len(values) for values, _ in parts])
        common.dtype = common.dtype if TextLengths(lengths).width else np.dtype(object)
    return np.concatenate([common.cast(*part) for part in parts]), np.concatenate(masks)


def _native(dtype: np.dtype) -> np.dtype:
    return np.dtype(object) if dtype.kind == "T" else dtype.newbyteorder("=")


def _is_blank(values: np.ndarray, mask: np.ndarray | None) -> bool:
    return not values.size or (mask is not None and bool(mask.all()))
