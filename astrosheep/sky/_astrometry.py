"""Check a classification against Gaia: quasars and galaxies have no parallax and do not move."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import MaskedColumn, Table
from numpy.typing import ArrayLike

from .._checks import checked_edges, number_between
from .._keys import Key
from .._schema.classes import CLASSES, GALAXY, QSO, STAR, UNLABELLED, class_codes
from .._schema.result import DEFAULT_CONFIDENCE, Result
from ..catalog._catalogue import as_table
from ..catalog._columns import find_name, get_column
from ..catalog._extending import with_columns
from ..catalog._frames import as_given
from ..catalog._new_columns import ColumnSpec
from ..catalog._values import as_floats, values_and_mask

ZERO_POINT = -0.02
MOTIONS = {"parallax": "mas", "pmra": "mas/yr", "pmdec": "mas/yr"}
CORRELATIONS = ("parallax_pmra_corr", "parallax_pmdec_corr", "pmra_pmdec_corr")
GAIA_MAGNITUDE = "phot_g_mean_mag"
_MAX_BINS = 200
_MATCH_FIRST = "Match it to Gaia first, with astrosheep.archives.gaia(table, '1.5arcsec')."
_SIGNIFICANCE = ColumnSpec(
    "Gaussian sigmas by which parallax and proper motion together differ from zero",
    "stat.snr",
    ".2f",
)
_FLAG = ColumnSpec(
    "1 for a quasar or galaxy with a significant parallax or proper motion",
    "meta.code.qual",
    None,
    "i2",
)


def motion_significance(table: Table, *, zero_point: ArrayLike = ZERO_POINT) -> np.ndarray:
    """Return how far each source is from rest, in Gaussian sigmas; NaN without astrometry.

    This is the chi-square of parallax and proper motion about zero, with their correlations,
    as the deviation that one Gaussian would exceed equally often. Errors are multiplied by
    ``ruwe`` where that is over 1, since Gaia's fits to extended sources show false motion.

    Parameters
    ----------
    table : `~astropy.table.Table`
        Has Gaia's ``parallax``, ``pmra`` and ``pmdec``, each with its ``_error``.
        An absent correlation counts as 0, and an absent ``ruwe`` as 1.
    zero_point : float or array-like, optional
        Subtracted from the parallax, in mas: one value, or one for each row.
    """
    from scipy.special import erfcx, ndtri_exp

    table = as_table(table)
    values = [measured(table, name, unit) for name, unit in MOTIONS.items()]
    values[0] = values[0] - u.Quantity(zero_point, u.mas).value
    errors = np.array([measured(table, f"{name}_error", unit) for name, unit in MOTIONS.items()])
    errors *= np.maximum(_optional(table, "ruwe", 1), 1)
    x, y, z = values / np.where(errors > 0, errors, np.nan)
    xy, xz, yz = (_optional(table, name, 0) for name in CORRELATIONS)
    with np.errstate(all="ignore"):  # Impossible correlations give NaN.
        # Take from each term what the earlier ones predict, which leaves independent terms.
        y_spread = np.sqrt(1 - xy**2)
        y, yz = (y - xy * x) / y_spread, (yz - xy * xz) / y_spread
        z = (z - xz * x - yz * y) / np.sqrt(1 - xz**2 - yz**2)
        half = (x**2 + y**2 + z**2) / 2
        # The tail of a chi-square of three terms, as a logarithm so that it never underflows.
        log_tail = np.log(erfcx(np.sqrt(half)) + 2 * np.sqrt(half / np.pi)) - half
        return np.abs(ndtri_exp(log_tail - np.log(2)))


def flag_motion(
    table: Table,
    *,
    sigma: float = 5.0,
    zero_point: ArrayLike = ZERO_POINT,
    label: str | None = None,
    prefix: str = "",
    overwrite: bool = False,
) -> Table:
    """Flag each quasar or galaxy that Gaia sees move, and so is probably a star.

    Parameters
    ----------
    table : `~astropy.table.Table`
        A classified table with Gaia's columns.
    sigma : float, optional
        The `motion_significance` above which a source counts as moving.
    zero_point : float or array-like, optional
        Subtracted from the parallax, in mas: one value, or one for each row.
    label : str, optional
        The column of classes to check, in place of ``class_pred``.
    prefix : str, optional
        The prefix that the table was classified with. The new columns take it too.
    overwrite : bool, optional
        Replace columns that have the new columns' names.

    Returns
    -------
    `~astropy.table.Table`
        A copy with ``motion_sigma`` and ``motion_flag``, both masked without astrometry.
    """
    given, table = table, as_table(table)
    significance = motion_significance(table, zero_point=zero_point)
    flag = _moving(significance, sigma) & np.isin(_classes(table, label, prefix), (GALAXY, QSO))
    name, unknown = Result(table, prefix).name, np.isnan(significance)
    columns = [
        _SIGNIFICANCE.column(name("motion_sigma"), significance, unknown),
        _FLAG.column(name("motion_flag"), flag, unknown.copy()),
    ]
    result = with_columns(table, columns, _settings(table, sigma, zero_point), overwrite=overwrite)
    return as_given(given, result, [column.name for column in columns])


def gaia_validation(
    table: Table,
    *,
    magnitude: str = GAIA_MAGNITUDE,
    bins: Sequence[float] | None = None,
    min_confidence: float = DEFAULT_CONFIDENCE,
    sigma: float = 5.0,
    zero_point: ArrayLike = ZERO_POINT,
    label: str | None = None,
    prefix: str = "",
) -> Table:
    """Summarise the Gaia astrometry of each class, and estimate how many stars it hides.

    Parameters
    ----------
    table : `~astropy.table.Table`
        A classified table with Gaia's columns, masked in rows that have no match.
    magnitude : str, optional
        The column to bin by.
    bins : sequence of float, optional
        Rising bin edges. By default, every whole magnitude that the table spans.
    min_confidence : float, optional
        Rows of lower ``confidence`` are left out. It does not apply to a `label`.
    sigma, zero_point, label, prefix : optional
        As for `flag_motion`.

    Returns
    -------
    `~astropy.table.Table`
        First a row for each class as a whole, with ``mag_min`` and ``mag_max`` masked; then one
        for each class and occupied bin. :doc:`/gaia` describes the columns.
    """
    table = as_table(table)
    codes = _classes(table, label, prefix)
    number_between("min_confidence", min_confidence, 0, 1)
    if label is None:
        unsure = _optional(table, Result(table, prefix).name("confidence"), 1) < np.float32(
            min_confidence
        )
        codes[unsure] = UNLABELLED
    significance = motion_significance(table, zero_point=zero_point)
    solved, moving = np.isfinite(significance), _moving(significance, sigma)
    motions = {name: measured(table, name, unit) for name, unit in MOTIONS.items()}
    matched = solved | _has_value(table, "source_id") | _has_value(table, GAIA_MAGNITUDE)
    weights = _stars_per_mover(table, solved & (codes == STAR), moving)
    magnitudes = as_floats(get_column(table, magnitude, "Name another with magnitude=."))
    edges = _bin_edges(magnitudes, bins)

    def summary(code: int, rows: np.ndarray, low: float, high: float) -> dict[str, Any]:
        good = rows[solved[rows]]
        movers = good[moving[good]]
        entry = {"class": CLASSES[code], "mag_min": low, "mag_max": high, "n_sources": len(rows)}
        entry |= {"n_matched": matched[rows].sum(), "n_astrometry": len(good)}
        for name, values in motions.items():
            entry |= {f"{name}_{key}": value for key, value in _statistics(values[good]).items()}
        estimate = _contamination(weights[movers], len(good) if code != STAR else 0)
        return entry | {"n_moving": len(movers)} | estimate

    members = [np.flatnonzero(codes == code) for code in range(len(CLASSES))]
    entries = [summary(code, rows, np.nan, np.nan) for code, rows in enumerate(members)]
    for code, rows in enumerate(members):
        which = np.digitize(magnitudes[rows], edges)
        for number, (low, high) in enumerate(pairwise(edges), 1):
            if len(inside := rows[which == number]):
                entries.append(summary(code, inside, low, high))

    result = Table(
        entries, meta={Key.GAIA_MAGNITUDE: magnitude} | _settings(table, sigma, zero_point)
    )
    for name in result.colnames:
        if result[name].dtype.kind == "f":
            unit = (MOTIONS | {"mag": "mag"}).get(name.partition("_")[0])
            values = result[name].data
            result[name] = MaskedColumn(values, mask=np.isnan(values), unit=unit, format=".4f")
    return result


def measured(table: Table, name: str, unit: str) -> np.ndarray:
    """Return one of Gaia's columns in a unit (its own, if it has none), NaN where masked."""
    column = get_column(table, _find(table, name) or name, _MATCH_FIRST)
    return as_floats(column) * (column.unit.to(unit) if column.unit else 1)


def _find(table: Table, name: str) -> str | None:
    """Find a column. A match's copy wins: it has a suffix if the table had that name already."""
    if flag := find_name(table.colnames, "gaia_matched"):
        for column in reversed(table.colnames[: table.colnames.index(flag)]):
            if re.fullmatch(rf"{re.escape(name)}(_\d+)?", column, re.I):
                return column
    return find_name(table.colnames, name)


def _optional(table: Table, name: str, default: float) -> np.ndarray:
    found = _find(table, name)
    values = as_floats(table[found]) if found else np.full(len(table), np.nan)
    return np.where(np.isnan(values), default, values)


def _has_value(table: Table, name: str) -> np.ndarray:
    if not (found := _find(table, name)):
        return np.zeros(len(table), bool)
    values, mask = values_and_mask(table[found])
    return (values == values) & (True if mask is None else ~mask)


def _classes(table: Table, label: str | None, prefix: str) -> np.ndarray:
    return class_codes(get_column(table, label)) if label else Result(table, prefix).classes


def _moving(significance: np.ndarray, sigma: float) -> np.ndarray:
    if not sigma > 0:
        raise ValueError(f"sigma must be above 0, not {sigma}.")
    return significance > sigma


def _settings(table: Table, sigma: float, zero_point: ArrayLike) -> dict[str, Any]:
    offset = u.Quantity(zero_point, u.mas).value
    correlated = all(_has_value(table, name).any() for name in CORRELATIONS)
    return {
        Key.GAIA_SIGNIFICANCE: float(sigma),
        Key.GAIA_ZERO_POINT: "per row" if np.ndim(offset) else float(offset),
        Key.GAIA_CORRELATIONS: "used" if correlated else "absent, taken as 0",
    }


def _bin_edges(magnitudes: np.ndarray, bins: Sequence[float] | None) -> np.ndarray:
    if bins is None:
        whole = np.floor(magnitudes[np.abs(magnitudes) < 40])  # Not 99 or -9999.
        return np.arange(whole.min(), whole.max() + 2) if len(whole) else whole
    return np.array(checked_edges(bins, "bins", _MAX_BINS))


def _statistics(values: np.ndarray) -> dict[str, float]:
    if not len(values):
        return dict.fromkeys(("mean", "median", "std", "nmad"), np.nan)
    median = np.median(values)
    nmad = 1.4826 * np.median(np.abs(values - median))
    return {"mean": values.mean(), "median": median, "std": values.std(), "nmad": nmad}


def _stars_per_mover(table: Table, stars: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """Return, for each row, one over the share of equally bright stars that are seen to move."""
    level = np.clip(_optional(table, GAIA_MAGNITUDE, 0), 0, 21).astype(int)
    total, seen = (np.bincount(level[rows], minlength=22) for rows in (stars, stars & moving))
    return ((total + 1) / (seen + 1))[level]


def _contamination(weights: np.ndarray, total: int) -> dict[str, float]:
    """Return the share of stars that some movers stand for, with its 68% Wilson interval."""
    names = ("contamination", "contamination_lo", "contamination_hi")
    if not total:
        return dict.fromkeys(names, np.nan)
    count = len(weights)
    reach = np.sqrt(count * (1 - count / total) + 0.25)
    shares = [count / total, *((count + 0.5 + side * reach) / (total + 1) for side in (-1, 1))]
    scale = weights.mean() if count else 1
    return {name: min(share * scale, 1.0) for name, share in zip(names, shares, strict=True)}
