"""Match positions on the sky, on a tree of unit vectors that has no seam or pole."""

import itertools
import re
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table, represent_mixins_as_columns
from astropy.utils.masked import Masked
from scipy.spatial import KDTree

from .._keys import Key
from .._runtime import thread_count
from ..catalog._catalogue import Catalogue, Source
from ..catalog._new_columns import ColumnSpec
from ._positions import parse_angle, positions, unit_vectors

Positions = tuple[np.ndarray, np.ndarray]
MAX_PAIRS = 200_000_000

_SEPARATION = ColumnSpec("Distance to the match", "pos.angDistance", dtype="f8", unit="arcsec")


def crossmatch(
    left: Source,
    right: Source,
    radius: u.Quantity | str,
    *,
    left_columns: tuple[str, ...] = (),
    right_columns: tuple[str, ...] = (),
    threads: int | None = None,
) -> Table:
    """Give every row of one table its nearest row in another.

    Parameters
    ----------
    left, right : `~astropy.table.Table`, DataFrame or path
        Tables with positions. A row of ``right`` may match several rows of ``left``.
    radius : `~astropy.units.Quantity` or str
        The largest separation, such as ``1.5 * u.arcsec`` or ``"1.5arcsec"``.
    left_columns, right_columns : tuple of str, optional
        The RA and Dec columns, if they are not detected automatically.
    threads : int, optional
        By default, every core.

    Returns
    -------
    `~astropy.table.Table` or DataFrame
        Every row of ``left`` once and in order, then the columns of ``right`` and ``separation``
        in arcsec, all masked where there is no match. A new column whose name is taken gets the
        suffix ``_2`` (or ``_3`` and so on, if that is taken too). Of several rows of ``right`` at
        the same position, the first is used. ``meta["AS_XMRAD"]`` is the radius in arcsec.
    """
    parse_angle(radius)  # Before any large file is read.
    catalogue = Catalogue(left)
    table = catalogue.read()
    matcher = Matcher(Catalogue(right).read(), radius, left_columns, right_columns, threads)
    if catalogue.is_frame:  # A coordinate becomes two columns.
        return catalogue.as_given(represent_mixins_as_columns(matcher(table)))
    return matcher(table if catalogue.owned else table.copy())


def is_match(catalogue: Catalogue) -> bool:
    """Return whether a catalogue could be a result of `crossmatch`."""
    return bool(re.fullmatch(r"separation(_\d+)?", catalogue.head.colnames[-1]))


class Matcher:
    """`crossmatch` with one right table, which is indexed once for any number of left ones."""

    def __init__(
        self,
        right: Table,
        radius: u.Quantity | str,
        left_columns: tuple[str, ...] = (),
        right_columns: tuple[str, ...] = (),
        threads: int | None = None,
    ) -> None:
        self._right, self._left_columns = right, left_columns
        self._index = _Index(positions(right, *right_columns), radius, threads)
        self._meta = {Key.MATCH_RADIUS: round(float(parse_angle(radius).to_value(u.arcsec)), 9)}

    def __call__(self, left: Table, at: Positions | None = None) -> Table:
        """Add the matches to a table that no user holds, and return it.

        Its rows are taken to be ``at`` other positions, if any are given.
        """
        index, separation = self._index.nearest(at or positions(left, *self._left_columns))
        unmatched = index < 0
        added = [_take(column, index, unmatched) for column in self._right.itercols()]
        added.append(_SEPARATION.column("separation", separation, unmatched))
        left.add_columns(added, names=_free_names(left.colnames, self._right.colnames), copy=False)
        left.meta = {**left.meta, **self._meta}  # The old one may be a DataFrame's attrs.
        return left


def nearest_neighbours(
    left: Positions, right: Positions, radius: u.Quantity | str, *, threads: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Find the nearest of one set of positions to each of another.

    Parameters
    ----------
    left, right : tuple of `~numpy.ndarray`
        RA and Dec in degrees, NaN where missing.
    radius : `~astropy.units.Quantity` or str
        The largest separation.
    threads : int, optional
        By default, every core.

    Returns
    -------
    index : `~numpy.ndarray`
        For each of ``left``, a row of ``right`` (the first, of repeats), or -1 for no match.
    separation : `~numpy.ndarray`
        In arcsec, NaN where there is no match.
    """
    return _Index(right, radius, threads).nearest(left)


class _Index:
    """Positions to search, whose tree is built while the first search is put in order."""

    def __init__(self, points: Positions, radius: u.Quantity | str, threads: int | None) -> None:
        self._points, self._reach, self._threads = points, _chord(radius), thread_count(threads)
        self._built: Future[tuple[np.ndarray, KDTree]] | None = None

    def nearest(self, left: Positions) -> tuple[np.ndarray, np.ndarray]:
        with ThreadPoolExecutor(min(self._threads, 2)) as pool:
            self._built = self._built or pool.submit(_tree_of_distinct, *self._points)
            rows, vectors = pool.submit(_in_sky_order, *left).result()
            right_rows, tree = self._built.result()
        chords, found = tree.query(vectors, distance_upper_bound=self._reach, workers=self._threads)
        matched = found < tree.n
        rows = rows[matched]
        index, separation = np.full(len(left[0]), -1), np.full(len(left[0]), np.nan)
        index[rows] = right_rows[found[matched]]
        separation[rows] = np.degrees(2 * np.arcsin(np.minimum(chords[matched] / 2, 1))) * 3600
        return index, separation


def pairs_within(points: Positions, radius: u.Quantity | str) -> np.ndarray:
    """Find every pair in one set of positions that is no further apart than a radius.

    Parameters
    ----------
    points : tuple of `~numpy.ndarray`
        RA and Dec in degrees, NaN where missing.
    radius : `~astropy.units.Quantity` or str
        The largest separation. One that would give over 200 million pairs is refused.

    Returns
    -------
    `~numpy.ndarray`
        Row numbers, pairs x 2, with the lower one first.
    """
    rows, vectors = _in_sky_order(*points)
    tree, reach = _tree(vectors), _chord(radius)
    step = max(len(rows) // 1000, 1)
    around = tree.query_ball_point(vectors[::step], reach, return_length=True)
    if np.sum(around - 1) * step / 2 > MAX_PAIRS:
        raise ValueError(
            f"Over {MAX_PAIRS:,} pairs lie within {radius}. Use a smaller radius, and mask "
            "any stand-in position that many rows share."
        )
    return np.sort(rows[tree.query_pairs(reach, output_type="ndarray")], axis=1)


def _chord(radius: u.Quantity | str) -> float:
    """Return the straight distance across an angle, with room for rounding at the limit."""
    return 2 * np.sin(parse_angle(radius).to_value(u.rad) / 2) + 2e-15


def _in_sky_order(ra: np.ndarray, dec: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows with a position and their vectors, neighbours together to suit the cache."""
    ra, dec = np.asarray(ra, float), np.asarray(dec, float)
    rows = np.flatnonzero(np.isfinite(ra) & np.isfinite(dec))
    rows = rows[np.argsort(np.floor(dec[rows] * 4) * 360 + ra[rows])]
    return rows, unit_vectors(ra[rows], dec[rows])


def _tree(vectors: np.ndarray) -> KDTree:
    return KDTree(vectors, leafsize=32, balanced_tree=False, compact_nodes=False)


def _tree_of_distinct(ra: np.ndarray, dec: np.ndarray) -> tuple[np.ndarray, KDTree]:
    """Index the first row at each position: repeats would make ties, and slow searches."""
    rows, vectors = _in_sky_order(ra, dec)
    differs = vectors[1:] != vectors[:-1]
    is_new = differs[:, 0] | differs[:, 1] | differs[:, 2]
    if not is_new.all():
        starts = np.flatnonzero(np.r_[True, is_new])
        rows, vectors = np.minimum.reduceat(rows, starts), vectors[starts]
    return rows, _tree(vectors)


def _take(column: Any, index: np.ndarray, unmatched: np.ndarray) -> Any:
    """Return a column's matched rows, with no other source's value beneath the mask."""
    if not len(column):  # One blank row to take, and then to mask.
        is_array = isinstance(column, np.ndarray)
        column = np.zeros_like(column, shape=(1, *column.shape[1:])) if is_array else Column([0.0])
    taken = column[index]
    if isinstance(taken, Column | u.Quantity):
        taken = MaskedColumn(taken, copy=False) if isinstance(taken, Column) else Masked(taken)
        blank = np.nan if taken.dtype.kind == "f" else np.zeros((), taken.dtype)
        np.asarray(getattr(taken, "unmasked", taken))[unmatched] = blank
    taken[unmatched] = np.ma.masked
    if "ucd" in (meta := taken.info.meta or {}):  # The main id and position are the left table's.
        taken.info.meta = {**meta, "ucd": str(meta["ucd"]).replace(";meta.main", "")}
    return taken


def _free_names(left: list[str], right: list[str]) -> list[str]:
    """Name the right table's columns and the separation, with one suffix for all that clash."""
    names = [*right, "separation"]
    # A plain ra and dec from the right would be taken for the result's own position.
    taken = {name.lower() for name in left} | {"ra", "dec"}
    clashes = [name.lower() in taken | {"separation"} for name in right] + ["separation" in taken]
    used = taken | {name.lower() for name in names}
    for number in itertools.count(2):
        renamed = [f"{name}_{number}" for name in itertools.compress(names, clashes)]
        if used.isdisjoint(name.lower() for name in renamed):
            break
    return [
        f"{name}_{number}" if clash else name for name, clash in zip(names, clashes, strict=True)
    ]
