"""The three classes, and the columns of a table that hold them."""

import math
from typing import Any

import numpy as np

from ..catalog._columns import list_names
from ..catalog._values import as_text, values_and_mask

CLASSES = ("GALAXY", "QSO", "STAR")
GALAXY, QSO, STAR = range(3)
UNLABELLED = -1
PROBABILITY_COLUMNS = tuple(f"p_{name.lower()}" for name in CLASSES)

_SPELLINGS = {"": UNLABELLED, "GALAXY": GALAXY, "QSO": QSO, "QUASAR": QSO, "STAR": STAR}


def class_code(name: str) -> int:
    """Return the position in `CLASSES` of a class named in any letter case."""
    code = _SPELLINGS.get(str(name).strip().upper(), UNLABELLED)
    if code == UNLABELLED:
        raise ValueError(f"Unknown class {name!r}: the classes are {', '.join(CLASSES)}.")
    return code


def class_codes(column: Any) -> np.ndarray:
    """Return each label's position in `CLASSES`, and `UNLABELLED` for a blank or masked one."""
    codes, unknown = _codes_and_unknown(column)
    if unknown:
        raise ValueError(
            f"Column {column.info.name!r} has the unknown label {list_names(unknown, 5)}. "
            f"Labels are {', '.join(CLASSES)} in any letter case, or blank."
        )
    return codes


def is_class(column: Any) -> np.ndarray:
    """Return the rows of any column that name one of the classes."""
    if values_and_mask(column)[0].dtype.kind in "biuf":
        return np.zeros(len(column), bool)
    return _codes_and_unknown(column)[0] != UNLABELLED


def _codes_and_unknown(column: Any) -> tuple[np.ndarray, list[str]]:
    values, mask = values_and_mask(column)
    codes = np.full(len(values), UNLABELLED, np.int8)
    if values.dtype.kind in "SU":  # Most labels are spelled as we do, which is quick to see.
        word = f"u{math.gcd(values.itemsize, 8)}"  # Words compare far quicker than text.
        words = np.ascontiguousarray(np.ascontiguousarray(values)[:, None].view(word).T)
        for code, name in enumerate(CLASSES):
            spelled = np.array([[name]], values.dtype)
            if len(spelled[0, 0]) == len(name):  # It fits the column's width.
                same = (words == spelled.view(word).T).all(axis=0)
                codes += same.view(np.int8) * np.int8(code - UNLABELLED)
    others = codes == UNLABELLED
    if mask is not None:
        codes[mask] = UNLABELLED
        others &= ~mask
    distinct, which = np.unique(as_text(values[others]), return_inverse=True)
    spellings = [spelling.upper() for spelling in distinct.tolist()]
    codes[others] = np.array([_SPELLINGS.get(s, UNLABELLED) for s in spellings], np.int8)[which]
    return codes, [repr(spelling) for spelling in spellings if spelling not in _SPELLINGS]
