"""Apply a spectroscopic survey's rules to its own table."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from astropy.table import Table

from .._schema.classes import CLASSES, UNLABELLED, class_code
from ..catalog._catalogue import as_table
from ..catalog._columns import column_name, find_name, list_names
from ..catalog._new_columns import ColumnSpec
from ..catalog._values import as_floats, as_text
from ..photometry._redshifts import find_redshift, read_redshifts
from ..sky._positions import positions
from ._surveys import SURVEYS, Condition, Survey

EPOCH_TOLERANCE = 0.01  # In redshift, over 1 + z.
LIGHT_KM_S = 299_792.458
CLASS = ColumnSpec("Spectroscopic class: GALAXY, QSO or STAR", "src.class", "6s", "U6")
REDSHIFT = ColumnSpec("Spectroscopic redshift", "src.redshift", ".5f", "f8")

_COMPARISONS: dict[str, Callable[[np.ndarray, Any], np.ndarray]] = {
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "in": np.isin,
}


def clean_spectra(
    table: Table, survey: str | Survey, *, columns: Mapping[str, str | None] | None = None
) -> Table:
    """Keep a spectroscopic survey's secure rows, and give each a class.

    Parameters
    ----------
    table : `~astropy.table.Table`
        The survey's own release, or its VizieR copy. Read the 2QZ release, which has no header,
        with ``Table.read(path, format="ascii.no_header")``.
    survey : str or `Survey`
        SDSS, WiggleZ, GAMA, OzDES, 2QZ, 6dFGS, DEEP2, VIPERS or VVDS; or rules of your own.
    columns : dict, optional
        Your column for ``ra``, ``dec``, ``redshift``, ``quality`` or ``class``.
        ``{"quality": None}`` skips the quality cut.

    Returns
    -------
    `~astropy.table.Table`
        ``ra``, ``dec``, ``class``, ``redshift``, ``survey``, and the ``row`` of ``table``.
        ``meta["AS_NCUT"]`` counts the rows dropped.

    Notes
    -----
    A 2QZ epoch is secure if it has a redshift and a class with no question mark. Two epochs that
    agree are averaged. WiggleZ's quality 6 marks calibration stars. VIPERS is cut on the units
    digit of its flag, so the insecure flags 11, 12, 21 and 22 are dropped.
    """
    rules, given = _as_survey(survey), dict(columns or {})
    if unknown := given.keys() - {"ra", "dec", *rules.columns}:
        known = list_names(["ra", "dec", *rules.columns])
        raise ValueError(f"columns= names {list_names(unknown)}, but {rules.name} has {known}.")
    ra, dec = _positions(as_table(table), given)
    codes, redshifts = _label(table, rules, rules.columns, given)
    if rules.second_epoch:
        unused = {field: None for field, name in given.items() if name is None}
        second = _label(table, rules, rules.second_epoch, unused)
        codes, redshifts = _join_epochs(codes, redshifts, *second)

    rows = np.flatnonzero((codes != UNLABELLED) & np.isfinite(ra))
    result = Table({"ra": ra[rows], "dec": dec[rows]}, units={"ra": "deg", "dec": "deg"})
    result["class"] = CLASS.column("class", np.array(CLASSES)[codes[rows]])
    result["redshift"] = REDSHIFT.column("redshift", redshifts[rows])
    result["survey"], result["row"] = np.full(len(rows), rules.name), rows
    result.meta["AS_NCUT"] = len(table) - len(rows)
    return result


def _as_survey(survey: str | Survey) -> Survey:
    if isinstance(survey, Survey):
        return survey
    if name := find_name(SURVEYS, survey):
        return SURVEYS[name]
    raise ValueError(f"Unknown survey {survey!r}: there are rules for {', '.join(SURVEYS)}.")


def _label(
    table: Table,
    rules: Survey,
    names: Mapping[str, tuple[str, ...]],
    given: Mapping[str, str | None],
) -> tuple[np.ndarray, np.ndarray]:
    """Return one observation's classes, `UNLABELLED` where it fails, and its redshifts."""
    fields = {}
    for field, usual in names.items():
        name = given[field] if field in given else find_name(table.colnames, *usual)
        if name:
            fields[field] = _read_field(table, field, column_name(table, name))
        elif field not in given and field not in rules.optional:
            raise ValueError(
                f"The {rules.name} {field} is in {' or '.join(usual)}, but the table has "
                f"{list_names(table.colnames)}. Name it with columns={{{field!r}: ...}}, or give "
                "None there to skip it."
            )

    def meets(conditions: tuple[Condition, ...], *, unknown: bool) -> np.ndarray:
        met = np.ones(len(table), bool)
        for field, comparison, value in conditions:
            met &= _COMPARISONS[comparison](fields[field], value) if field in fields else unknown
        return met

    codes = np.select(
        [meets(conditions, unknown=False) for _, conditions in rules.labels],
        [class_code(label) for label, _ in rules.labels],
        UNLABELLED,
    )
    codes[~meets(rules.keep, unknown=True)] = UNLABELLED
    return codes, fields.get("redshift", np.full(len(table), np.nan))


def _read_field(table: Table, field: str, name: str) -> np.ndarray:
    if field == "class":
        spellings, which = np.unique(as_text(table[name]), return_inverse=True)
        return np.array([word.split("(")[0].strip().upper() for word in spellings], str)[which]
    if field != "redshift":
        return np.trunc(as_floats(table[name]))
    if name.lower() == "cz" or table[name].unit == "km/s":
        return read_redshifts(Table({name: as_floats(table[name]) / LIGHT_KM_S}), name)
    # Refuses a z that is a magnitude. A survey's marker for no redshift must not affect that test.
    values = as_floats(table[name])
    find_redshift(Table({name: values[(values > 0) & (np.abs(values - 10) > 0.01)]}), name)
    return read_redshifts(table, name)


def _join_epochs(
    first: np.ndarray, first_z: np.ndarray, second: np.ndarray, second_z: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Take either epoch that is good, and the mean of two that agree."""
    first_z = np.where(first == UNLABELLED, second_z, first_z)
    second_z = np.where(second == UNLABELLED, first_z, second_z)
    mean = (first_z + second_z) / 2
    differ = (first != second) & (first != UNLABELLED) & (second != UNLABELLED)
    differ |= np.abs(first_z - second_z) > EPOCH_TOLERANCE * (1 + mean)
    return np.where(differ, UNLABELLED, np.maximum(first, second)), mean


def _positions(table: Table, given: Mapping[str, str | None]) -> tuple[np.ndarray, np.ndarray]:
    """Return positions, which in the headerless 2QZ release are six columns after the name."""
    parts = [f"col{number}" for number in range(2, 8)]
    if given.get("ra") or not {"col1", *parts} <= set(table.colnames):
        return positions(table, given.get("ra"), given.get("dec"))
    sizes = np.abs([as_floats(table[name]) for name in parts]).reshape(2, 3, -1)
    hours, degrees = np.tensordot([1, 1 / 60, 1 / 3600], sizes, (0, 1))
    # Read as an integer, -00 loses its sign, which the name (J120310.0-002755) still has.
    signs = np.strings.add(as_text(table["col1"]), as_text(table["col5"]))
    return 15 * hours, np.where(np.strings.find(signs, "-") >= 0, -degrees, degrees)
