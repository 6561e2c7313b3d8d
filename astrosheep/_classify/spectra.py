"""Find whether a table's sources already have their spectra."""

import re
from collections.abc import Callable

import numpy as np
from astropy.table import Column, Table

from .._schema.classes import is_class
from ..catalog._values import as_text, values_and_mask
from ..photometry._redshifts import find_redshift, read_redshifts

SHARE_WITH_SPECTRA = 0.9
_JOIN_SUFFIX = r"(_[xy\d]|_spec)?"
_CLASS = re.compile(rf"((spec|true)_?)?(class|label){_JOIN_SUFFIX}|spec_?type{_JOIN_SUFFIX}|spcl")
_IDENTIFIER = re.compile(rf"(sp(ec)?_?obj_?id|spec(trum)?_?id|plate|fiberid){_JOIN_SUFFIX}")

Marks = dict[str, Callable[[Column], np.ndarray]]


def spectrum_columns(table: Table) -> Marks:
    """Return the columns that may show a spectrum, each with a test for the rows where it does."""
    marks: Marks = {}
    for name in table.colnames:
        if _CLASS.fullmatch(name.strip().lower()):
            marks[name] = is_class
        elif _IDENTIFIER.fullmatch(name.strip().lower()):
            marks[name] = _is_identifier
    try:
        redshift = find_redshift(table)
    except ValueError:  # It is a velocity or a magnitude, which classifying does not need.
        redshift = None
    return marks | ({redshift: _is_redshift} if redshift else {})


def has_spectra(table: Table, marks: Marks) -> bool:
    """Return whether nine rows of ten have a class, a redshift or a spectrum's identifier."""
    known = np.zeros(len(table), bool)
    for name, test in marks.items():
        if table[name].ndim == 1:
            known |= test(table[name])
        if np.count_nonzero(known) >= SHARE_WITH_SPECTRA * len(table):
            return True
    return False


def _is_redshift(column: Column) -> np.ndarray:
    redshifts = read_redshifts(Table({"z": column}, copy=False), "z")
    return np.isfinite(redshifts) & (redshifts != 0)  # A join leaves 0 for no match.


def _is_identifier(column: Column) -> np.ndarray:
    values, mask = values_and_mask(column)
    if values.dtype.kind in "iuf":
        given = values > 0
    else:
        given = np.strings.strip(as_text(column), "0") != ""
    return given if mask is None else given & ~mask
