"""Checks of a classified table: against another (section 6.3), and at the faint end."""

from collections.abc import Iterable

import numpy as np
from astropy import units as u
from astropy.table import Table

from .._models.vexas.reports import confusion
from .._schema.classes import CLASSES, PROBABILITY_COLUMNS, UNLABELLED, class_codes
from .._schema.result import Result
from .._train import usable_inputs
from ..catalog._catalogue import as_table
from ..catalog._columns import get_column
from ..catalog._new_columns import ColumnSpec
from ..catalog._values import as_floats
from ..photometry._inputs import reference_index
from ..photometry._plan import ColumnPlan
from ..sky._matching import nearest_neighbours
from ..sky._positions import positions
from ._matched_sample import spectroscopic_sample
from ._surveys import MATCH_RADIUS

_SEPARATION = ColumnSpec("Distance between the two", "pos.angDistance", unit="arcsec")
_DIFFERENCE = ColumnSpec("Left probability minus right", "stat.probability;arith.diff")


def compare(
    left: Table,
    right: Table,
    radius: u.Quantity | str | None = MATCH_RADIUS,
    *,
    left_prefix: str = "",
    right_prefix: str = "",
) -> Table:
    """Compare two classifications of the sources that the tables have in common.

    Parameters
    ----------
    left, right : `~astropy.table.Table`
        Results of `~astrosheep.classify`.
    radius : `~astropy.units.Quantity`, str or None
        Sources are common if each is the other's nearest within it. With None, the tables have
        the same rows in the same order.
    left_prefix, right_prefix : str
        The prefixes that they were classified with.

    Returns
    -------
    `~astropy.table.Table`
        For each common source ``left_row``, ``right_row``, ``separation``, ``class_left``,
        ``class_right``, and ``dp_galaxy``, ``dp_qso`` and ``dp_star``, which are left minus right.
    """
    first = Result(as_table(left), left_prefix).classes
    second = Result(as_table(right), right_prefix).classes
    rows = np.arange(len(left))
    if radius is not None:
        here, there = positions(left), positions(right)
        others, separation = nearest_neighbours(here, there, radius)
        back = np.append(nearest_neighbours(there, here, radius)[0], -1)
        rows = rows[back[others] == rows]
    elif len(left) == len(right):
        others, separation = rows, np.zeros(len(left))
    else:
        raise ValueError(f"Tables of {len(left)} and {len(right)} rows need a radius to match.")
    rows = rows[(first[rows] != UNLABELLED) & (second[others[rows]] != UNLABELLED)]
    others = others[rows]

    result = Table({"left_row": rows, "right_row": others})
    result["separation"] = _SEPARATION.column("separation", separation[rows])
    result["class_left"] = np.array(CLASSES)[first[rows]]
    result["class_right"] = np.array(CLASSES)[second[others]]
    differences = Result(left, left_prefix).probabilities[:, rows]
    differences -= Result(right, right_prefix).probabilities[:, others]
    for name, values in zip(PROBABILITY_COLUMNS, differences, strict=True):
        result[f"d{name}"] = _DIFFERENCE.column(f"d{name}", values)
    return result


def agreement(comparison: Table) -> Table:
    """Summarise a comparison, for each class and for all three.

    Parameters
    ----------
    comparison : `~astropy.table.Table`
        A result of `compare`.

    Returns
    -------
    `~astropy.table.Table`
        ``class``, ``rows`` and three fractions of the common sources. ``same_class`` is the
        fraction for which the tables agree on membership of the class. ``over_0p1`` and
        ``over_0p5`` are the fractions whose probabilities differ by more than 0.1 and 0.5.
    """
    hint = "Give the result of vexas.compare."
    left, right = (
        class_codes(get_column(as_table(comparison), f"class_{side}", hint))
        for side in ("left", "right")
    )
    if not len(comparison):
        raise ValueError("The tables have no classified source in common. Check the radius.")
    gaps = np.abs([as_floats(get_column(comparison, f"d{p}", hint)) for p in PROBABILITY_COLUMNS])
    gaps = np.vstack([gaps, gaps.max(axis=0)])
    same = [(left == code) == (right == code) for code in range(len(CLASSES))] + [left == right]
    return Table(
        {
            "class": [*CLASSES, "all"],
            "rows": [len(comparison)] * len(same),
            "same_class": np.mean(same, axis=1),
            "over_0p1": np.mean(gaps > 0.1, axis=1),
            "over_0p5": np.mean(gaps > 0.5, axis=1),
        }
    )


def faint_test(
    result: Table,
    spectra: Table | Iterable[Table],
    *,
    fainter_than: float = 22.0,
    magnitude: str | None = None,
    radius: u.Quantity | str = MATCH_RADIUS,
    prefix: str = "",
) -> Table:
    """Check a classified table's faint sources against deep spectra, as in appendix A.

    Parameters
    ----------
    result : `~astropy.table.Table`
        A result of `~astrosheep.classify`.
    spectra : `~astropy.table.Table` or list of them
        Results of `clean_spectra`, for sources that the model did not train on. The paper uses
        DEEP2, VIPERS, VVDS and the test rows of SDSS. For those rows, add a ``survey`` column to
        the last table from `split`.
    fainter_than : float
        Only sources fainter than this magnitude are counted.
    magnitude : str, optional
        The column to which that applies. The default is the band nearest to r.
    radius : `~astropy.units.Quantity` or str
        The largest separation.
    prefix : str
        The prefix that ``result`` was classified with.

    Returns
    -------
    `~astropy.table.Table`
        The confusion matrix: for each spectroscopic ``class``, its ``rows``, how many were given
        each class (``n_galaxy``, ``n_qso``, ``n_star``), and the share given the right one
        (``recall``).
    """
    inputs = usable_inputs([as_table(result)], magnitudes=[magnitude] if magnitude else None)
    ra, dec = positions(result)
    # Bright sources take part in the match, or their spectra would go to faint neighbours.
    sources = Table({"ra": ra, "dec": dec, "row": np.arange(len(result))}, copy=False)
    matched = spectroscopic_sample(sources, spectra, radius=radius)
    labelled = result[np.asarray(matched["row"])]
    magnitudes = ColumnPlan.match(result, inputs).read(labelled)[reference_index(inputs) or 0]
    faint = magnitudes > fainter_than
    truth, predicted = class_codes(matched["class"]), Result(labelled, prefix).classes
    table = Table(confusion(truth[faint], predicted[faint]))
    hits = [table[f"n_{name.lower()}"][code] for code, name in enumerate(CLASSES)]
    table["recall"] = np.ma.divide(hits, np.asarray(table["rows"]))
    return table
