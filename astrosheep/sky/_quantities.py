"""Read a position or a motion in some rows, with NaN wherever a cell holds no number."""

import functools
from collections.abc import Callable

import numpy as np
from astropy import units as u

from ..catalog._values import as_text
from ..photometry._cells import cells_of

RowReader = Callable[[slice], np.ndarray]  #: Its answer must not be changed.


@functools.lru_cache
def unit_scale(unit: str, wanted: str) -> float:
    """Return the factor from one unit to another. No unit is taken for the one that is wanted."""
    return float(u.Unit(unit).to(wanted)) if unit else 1.0


def row_reader(
    column: object, scale: float, parse: Callable[[str], float] = float, dtype: type = np.float32
) -> RowReader:
    """Return the reader of a column, which may be text. Several threads may call it."""
    values, mask = cells_of(column)

    def parsed(word: str) -> float:
        try:
            return parse(word)
        except ValueError:
            return np.nan

    def read(rows: slice) -> np.ndarray:
        cells = values[rows]
        if cells.dtype.kind not in "biuf":
            cells = np.array([parsed(word) for word in as_text(cells).tolist()])
        with np.errstate(all="ignore"):
            cells = cells.astype(dtype, order="C", copy=False)
            if mask is not None and (missing := mask[rows]).any():
                cells = np.where(missing, np.nan, cells)
            return cells if scale == 1 else cells * scale

    return read


def is_single(column: object) -> bool:
    """Whether a column has one cell a row."""
    return getattr(column, "shape", ())[1:] in ((), (1,)) and hasattr(column, "dtype")
