"""Check a classification against Gaia: quasars and galaxies have no parallax and do not move."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import astropy.units as u
import numpy as np
from astropy.table import MaskedColumn, Table
from numpy.typing import ArrayLike

from .._checks import checked_edges, number_between
from .._keys import Key
from .._schema.classes import (
    CLASSES,
    GALAXY,
    PROBABILITY_COLUMNS,
    QSO,
    STAR,
    UNLABELLED,
    class_codes,
)
from .._schema.result import DEFAULT_CONFIDENCE, Result
from .._schema.terms import Read
from ..catalog._catalogue import as_table
from ..catalog._columns import get_column
from ..catalog._extending import with_columns
from ..catalog._frames import as_given
from ..catalog._new_columns import ColumnSpec
from ..catalog._values import as_floats, values_and_mask
from ._gaia_columns import CORRELATIONS, GAIA_MAGNITUDE, MOTIONS, gaia_names
from ._motion import ZERO_POINT, AstrometryReader, astrometry_columns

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
        Has Gaia's ``parallax``, ``pmra`` and ``pmdec``, each with its ``_error``, or those
        of VizieR or the Legacy Surveys.
        An absent correlation counts as 0, and an absent ``ruwe`` as 1.
    zero_point : float or array-like, optional
        Subtracted from the parallax, in mas: one value, or one for each row.
    """
    from scipy.special import erfcx, ndtri_exp

    table = as_table(table)
    if not (columns := astrometry_columns(table)).keys() >= MOTIONS.keys():
        raise ValueError(
            "The table needs Gaia's parallax, pmra and pmdec, each with its error and in a unit "
            f"that converts to mas or mas/yr. {_MATCH_FIRST}"
        )
    found = AstrometryReader(table, columns, dtype=np.float64)(slice(0, len(table)))
    offsets = np.broadcast_to(u.Quantity(zero_point, u.mas).value, len(table))
    half = np.full(len(table), np.nan)
    with np.errstate(all="ignore"):
        half[found.rows] = found.chi_square(offsets[found.rows])[0] / 2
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

    Examples
    --------
    >>> from astropy.table import Table
    >>> from astrosheep import sky
    >>> table = Table({"class_pred": ["QSO", "QSO"]})
    >>> for name in "parallax", "pmra", "pmdec":
    ...     table[name], table[f"{name}_error"] = [0.1, 2.5], 0.3
    >>> sky.flag_motion(table)["motion_flag"].tolist()
    [0, 1]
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
    """Summarise the Gaia astrometry of each class, and estimate its contamination by stars.

    Where `~astrosheep.classify` used the astrometry, that term is first taken out of the
    probabilities, so that the check is independent.

    Parameters
    ----------
    table : `~astropy.table.Table`
        A classified table with Gaia's columns, masked in rows that have no match.
    magnitude : str, optional
        The column to bin by.
    bins : sequence of float, optional
        Increasing bin edges. By default, every whole magnitude that the table spans.
    min_confidence : float, optional
        Rows of lower ``confidence`` are left out. It does not apply to a `label`.
    sigma, zero_point, label, prefix : optional
        As for `flag_motion`.

    Returns
    -------
    `~astropy.table.Table`
        First a row for each class as a whole, with ``mag_min`` and ``mag_max`` masked; then one
        for each class and occupied bin.

    Notes
    -----
    ``class``, ``mag_min``, ``mag_max``
        The bin, which includes its lower edge.
    ``n_sources``, ``n_matched``, ``n_astrometry``, ``n_moving``
        All rows, those that Gaia has, those with a solution, and those above ``sigma``.
    ``parallax_mean``, ``_median``, ``_std``, ``_nmad``; likewise ``pmra`` and ``pmdec``
        Of the values as published, with no zero point removed.
    ``contamination``, ``contamination_lo``, ``contamination_hi``
        The fraction of stars among the rows with astrometry, and its 68% Wilson interval.

    Not every star is seen to move. Each moving source therefore counts as 1 / s stars, where s is
    the fraction of the table's predicted stars, in the same whole G magnitude, that pass ``sigma``.
    With no such stars s is 1, and the estimate is a lower limit.

    Gaia misses most galaxies and few bright stars, so the figure for galaxies is far above that of
    the whole class. Multiply it by ``n_astrometry / n_sources`` for a lower limit on the whole.
    """
    table = as_table(table)
    number_between("min_confidence", min_confidence, 0, 1)
    if label is None:
        codes, confidence = classes_without_gaia(Result(table, prefix))
        codes[confidence < np.float32(min_confidence)] = UNLABELLED
    else:
        codes = _classes(table, label, prefix)
    significance = motion_significance(table, zero_point=zero_point)
    solved, moving = np.isfinite(significance), _moving(significance, sigma)
    motions = {name: measured(table, name, unit) for name, unit in MOTIONS.items()}
    matched = solved | _has_value(table, "source_id") | _has_value(table, GAIA_MAGNITUDE)
    weights = _stars_per_mover(table, solved & (codes == STAR), moving)
    binned = gaia_names(table).get(magnitude, magnitude)
    magnitudes = as_floats(get_column(table, binned, "Name another with magnitude=."))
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


def classes_without_gaia(result: Result) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's class and confidence, as they would be without the term for astrometry."""
    codes, rows = result.classes, slice(0, len(result.table))
    confidence = result.floats("confidence") if result.has("confidence") else np.ones(len(codes))
    if columns := _columns_that_classified(result):
        hint = "The result was made from it, and it must be there under the same name."
        term = AstrometryReader(result.table, columns, hint).log_odds(rows)
        odds = result.probabilities * np.exp(-term)
        changed = term.any(axis=0) & (odds.sum(axis=0) > 0)
        codes[changed] = odds.argmax(axis=0)[changed]
        confidence[changed] = odds[:, changed].max(axis=0) / odds[:, changed].sum(axis=0)
    return codes, confidence


def _columns_that_classified(result: Result) -> dict[str, Read]:
    if not all(map(result.has, PROBABILITY_COLUMNS)):
        return {}
    if (made := result.provenance).model:
        return made.sky.astrometry if made.sky else {}
    # With no record, as in CSV: classifying used the astrometry if it comes before the result.
    columns, place = astrometry_columns(result.table), result.table.colnames.index
    first = place(*result.names(PROBABILITY_COLUMNS[0]))
    return columns if all(place(read.name) < first for read in columns.values()) else {}


def measured(table: Table, name: str, unit: str) -> np.ndarray:
    """Return one of Gaia's columns in a unit (its own, if it has none), NaN where masked."""
    column = get_column(table, gaia_names(table).get(name, name), _MATCH_FIRST)
    return as_floats(column) * (column.unit.to(unit) if column.unit else 1)


def _optional(table: Table, name: str, default: float) -> np.ndarray:
    found = gaia_names(table).get(name)
    values = as_floats(table[found]) if found else np.full(len(table), np.nan)
    return np.where(np.isnan(values), default, values)


def _has_value(table: Table, name: str) -> np.ndarray:
    if not (found := gaia_names(table).get(name)):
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
