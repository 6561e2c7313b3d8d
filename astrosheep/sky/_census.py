"""Totals of a classified catalogue: counts against confidence, and mean densities on the sky."""

import warnings
from collections.abc import Sequence

import numpy as np
from astropy.table import Table

from .._keys import Key
from .._schema.classes import CLASSES, QSO
from .._schema.counts import Counts
from .._schema.result import Result
from ..catalog._catalogue import Source, as_chunks
from ..catalog._new_columns import ColumnSpec
from ._counting import PixelSums
from ._coverage import UNMEASURED, Cells, filled_cells
from ._footprints import count_cells
from ._map_table import COUNT_COLUMNS, footprint_of, map_settings, pixels_and_counts

THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
ENOUGH_PIXELS = 1000  # Fewer than this leave too much of a field in its edge.
_ONE_CLASS = 0.95  # No whole catalogue has this share of its sources in one class.
_UNEVEN = 0.25  # The relative scatter of counts, beyond Poisson's, that suggests gaps in cells.

_THRESHOLD = ColumnSpec("Minimum confidence", "stat.probability", "g", "f8")
_COUNT = ColumnSpec("Confident sources", "meta.number", None, "i8")
_CLASS = ColumnSpec("Predicted class", "src.class", None, "U6")
_DENSITY = ColumnSpec("Mean density over the footprint", "src.density", ".5g", "f8", "deg-2")
_ERROR = ColumnSpec("Poisson error of the density", "stat.error;src.density", ".2g", "f8", "deg-2")


def threshold_counts(
    result: Source, thresholds: Sequence[float] = THRESHOLDS, *, prefix: str = ""
) -> Table:
    """Count each class at several confidence thresholds, as in table 5 of VEXAS DR2.

    Flagged rows are counted too.

    Parameters
    ----------
    result : `~astropy.table.Table`, iterable of tables, or path
        What `~astrosheep.classify` returned, chunks of it, or a file of any size that holds it.
    thresholds : sequence of float, optional
        A source counts for its class where its ``confidence`` is at least the threshold.
    prefix : str, optional
        The prefix that the table was classified with.

    Returns
    -------
    `~astropy.table.Table`
        A row for each ``threshold``, with ``n_galaxy``, ``n_qso`` and ``n_star``.
    """
    counts = Counts(thresholds)
    for chunk in as_chunks(result, lambda t: Result(t, prefix).names("class_pred", "confidence")):
        counts.add(Result(chunk, prefix))
    return threshold_table(counts)


def threshold_table(counts: Counts) -> Table:
    """Return totals as `threshold_counts` does."""
    columns = map(_COUNT.column, COUNT_COLUMNS, counts.confident)
    return Table([_THRESHOLD.column("threshold", np.array(counts.thresholds)), *columns])


def mean_density(
    sky_map: Table,
    result: Source | None = None,
    *,
    prefix: str = "",
    ra: str | None = None,
    dec: str | None = None,
) -> Table:
    """Give each class's mean density over the footprint, as in table 6 of VEXAS DR2.

    If the map has no footprint, its area is inferred from where its sources lie. That suits a
    whole catalogue; for a sample, or sources that are sparse and uneven, there is a warning.

    Parameters
    ----------
    sky_map : `~astropy.table.Table`
        A result of `~astrosheep.density_map`.
    result : `~astropy.table.Table` or path, optional
        What a map with no footprint was made from. If it is given, a field that spans few of
        the map's pixels is measured in smaller ones.
    prefix, ra, dec : str, optional
        Those that the map was made with.

    Returns
    -------
    `~astropy.table.Table`
        A row for each ``class``, with its ``count``, and its ``density`` and Poisson
        ``density_error`` per square degree. ``meta["AS_AREA"]`` is the area, and
        ``meta["AS_FOOT"]`` says how it is known. If it is not, the densities are masked.
    """
    nside, coordsys, _ = map_settings(sky_map)
    cells = None
    if result is not None and len(sky_map) < ENOUGH_PIXELS and not footprint_of(sky_map):
        cells = count_cells(result, nside, coordsys, (ra, dec))
    census, doubt = take_census(sky_map, cells)
    if doubt:
        warnings.warn(doubt, stacklevel=2)
    return census


def take_census(sky_map: Table, finer: PixelSums | None) -> tuple[Table, str | None]:
    """Return `mean_density`, and any reason to doubt it."""
    nside, _, min_confidence = map_settings(sky_map)
    pixels, counts = pixels_and_counts(sky_map)
    totals, doubt, area = counts[:-1].sum(axis=1), None, np.nan
    if footprint := footprint_of(sky_map):
        origin, area = (
            footprint.origin,
            np.nan if footprint.origin == UNMEASURED else footprint.area,
        )
    else:
        origin, order = "none: inferred from the sources", pixels.argsort()
        cells = filled_cells(*finer.totals() if finer else (nside, pixels[order], counts[:, order]))
        if cells:
            area, doubt = cells.footprint.area, _doubt(sky_map, totals, cells)
    unknown = np.full(len(CLASSES), np.isnan(area))
    census = Table(
        [
            _CLASS.column("class", np.array(CLASSES)),
            _COUNT.column("count", totals),
            _DENSITY.column("density", totals / area, unknown),
            _ERROR.column("density_error", np.sqrt(totals) / area, unknown),
        ],
        meta={Key.MIN_CONFIDENCE: min_confidence, Key.FOOTPRINT: origin},
    )
    if not np.isnan(area):
        census.meta[Key.AREA] = area
    return census, doubt


def _doubt(sky_map: Table, totals: np.ndarray, cells: Cells) -> str | None:
    """Say why a map's own sources may not show the sky that was surveyed."""
    inside = cells.counts[cells.interior]
    is_uneven = inside.var() - inside.mean() > (_UNEVEN * inside.mean()) ** 2
    is_lopsided = totals.max() > _ONE_CLASS * totals.sum() or 2 * totals[QSO] > totals.sum()
    if Key.SELECTED in sky_map.meta or is_lopsided:
        what = "is of a sample"
    elif is_uneven and cells.nside <= sky_map.meta["NSIDE"]:
        what = "has sources too sparse or uneven to show gaps"
    else:
        return None
    return (
        f"The map has no footprint and {what}, so its area and mean densities may be wrong. "
        "Make it with footprint= (--footprint): the whole catalogue, or a HEALPix mask."
    )
