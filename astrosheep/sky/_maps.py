"""Count classified sources in HEALPix pixels, and write the maps."""

import threading
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import healpy
import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from .. import catalog
from .._blocks import for_each_block
from .._checks import checked_edges
from .._keys import Key
from .._runtime import thread_count
from .._schema.classes import CLASSES, PROBABILITY_COLUMNS, STAR
from .._schema.counts import check_confidence
from .._schema.result import DEFAULT_CONFIDENCE, Result
from ..catalog._atomic import PathLike
from ..catalog._catalogue import Source, as_chunks
from ..catalog._new_columns import table_of
from ..catalog._positions import position_names
from ..catalog._stream import guarded_output
from ._counting import PixelSums, Term, look_up, merge_sums
from ._coverage import UNMEASURED, Footprint
from ._footprints import as_footprint
from ._map_table import (
    INHERITED,
    LEFT_OUT,
    footprint_of,
    inherit,
    map_settings,
    map_table,
    summed_columns,
)
from ._pixels import checked_nside, coordsys_of, nowhere, parents, pixels_of

MAX_SLICES = 20
_BLOCK_ROWS = 2**17  # One thread's work at a time.
_MAX_FULL_SKY_NSIDE = 256
_UNSURE = len(CLASSES)  # The place of n_all, which first counts the rows of no confident class.


def density_map(
    result: Source,
    nside: int = 64,
    *,
    footprint: Source | np.ndarray | None = None,
    nest: bool = False,
    min_confidence: float = DEFAULT_CONFIDENCE,
    include_flagged: bool = False,
    z_bins: ArrayLike | None = None,
    frame: str = "icrs",
    prefix: str = "",
    ra: str | None = None,
    dec: str | None = None,
    threads: int | None = None,
) -> Table:
    """Count the galaxies, quasars and stars in each HEALPix pixel.

    Parameters
    ----------
    result : `~astropy.table.Table`, DataFrame, iterable of tables, or path
        What `~astrosheep.classify` returned, or a sample of it: whole, in chunks, or in a file
        of any size.
    nside : int, optional
        The HEALPix resolution, a power of two. At 64 a pixel is 0.84 square degrees.
    footprint : catalogue, array or path, optional
        The sky that was surveyed: the catalogue that a sample was cut from, or a HEALPix mask
        of covered fractions, as an array or a FITS file of any resolution in the map's frame.
        Without one, an empty pixel looks like one that was never observed.
    nest : bool, optional
        Whether an array given as ``footprint`` is NESTED. By default it is RING, as in healpy.
    min_confidence : float, optional
        A source counts for its class if its ``confidence`` is at least this.
    include_flagged : bool, optional
        Whether to count rows whose ``warning_flag`` is not 0.
    z_bins : array-like, optional
        The edges of up to 20 slices in ``z_phot_galaxy`` and ``z_phot_qso``, or else ``z_phot``.
    frame : {"icrs", "galactic"}, optional
        The coordinates of the pixels.
    prefix : str, optional
        The prefix that the table was classified with.
    ra, dec : str, optional
        The position columns, if they are not detected automatically.
    threads : int, optional
        By default, every core.

    Returns
    -------
    `~astropy.table.Table`
        A row for each NESTED ``pixel`` of the footprint, or else each that holds a source:
        ``n_galaxy``, ``n_qso``, ``n_star``, ``n_all`` (whatever the confidence), and
        ``density_galaxy``, ``density_qso`` and ``density_star`` per square degree. Then come
        ``coverage``, if there is a footprint; ``sum_p_galaxy`` and so on, if there are
        probabilities; and the slices, as ``n_qso_z1`` and ``sum_p_qso_z1``. The metadata has the
        model, the population, the footprint (``AS_FOOT``) and the rows that were left out.

    Notes
    -----
    A footprint catalogue is counted in the smallest cells of which three quarters hold eight rows
    or more, using at most a million cells. A cell surrounded by occupied cells is fully covered,
    and an edge cell is covered in proportion to its count. If every cell is on an edge, pixels
    count as fully covered, with a warning.

    In a mask, NaN and ``healpy.UNSEEN`` mean 0. A file's ``coverage`` field is read, or else its
    first. A footprint may have 50 million pixels, which is the whole sky at ``nside=2048``.
    """
    counts = SkyCounts(
        nside,
        footprint=footprint,
        nest=nest,
        min_confidence=min_confidence,
        include_flagged=include_flagged,
        z_bins=z_bins,
        frame=frame,
        prefix=prefix,
        ra=ra,
        dec=dec,
        threads=threads,
    )
    for chunk in as_chunks(result, counts.columns):
        counts.add(chunk)
    return with_warnings(counts.table())


def with_warnings(sky_map: Table) -> Table:
    """Return a map, with a warning for each of its `doubts`."""
    for doubt in doubts(sky_map):
        warnings.warn(doubt, stacklevel=3)
    return sky_map


def doubts(sky_map: Table) -> list[str]:
    """Return the reasons to think that a map is not what was meant."""
    found, meta, counted = [], sky_map.meta, sky_map["n_all"].sum()
    if meta.get(Key.FLAGGED_ROWS) and not counted and not meta.get(Key.OUTSIDE_ROWS):
        found.append(
            "Every row is flagged, so the map is empty. To count them, give include_flagged=True "
            "(--include-flagged)."
        )
    if meta.get(Key.OUTSIDE_ROWS, 0) > counted:
        found.append(
            f"Most rows ({meta[Key.OUTSIDE_ROWS]:,}) lie outside the footprint. If it is a mask, "
            "check its frame, and its ordering (nest=)."
        )
    if meta[Key.FOOTPRINT] == UNMEASURED:
        found.append(
            "The footprint's catalogue is too sparse to show its edges, so each pixel that it "
            "touches counts as wholly covered. Give a HEALPix mask, or a fuller catalogue."
        )
    return found


class SkyCounts:
    """A density map that grows chunk by chunk. The parameters are those of `density_map`."""

    def __init__(
        self,
        nside: int = 64,
        *,
        footprint: Source | np.ndarray | None = None,
        nest: bool = False,
        min_confidence: float = DEFAULT_CONFIDENCE,
        include_flagged: bool = False,
        z_bins: ArrayLike | None = None,
        frame: str = "icrs",
        prefix: str = "",
        ra: str | None = None,
        dec: str | None = None,
        threads: int | None = None,
    ) -> None:
        self._nside, self._coordsys = checked_nside(nside), coordsys_of(frame)
        self._min_confidence, self._include_flagged = (
            check_confidence(min_confidence),
            include_flagged,
        )
        self._edges = () if z_bins is None else checked_edges(z_bins, "z_bins", MAX_SLICES)
        self._prefix, self._names, self._threads = prefix, (ra, dec), thread_count(threads)
        self._footprint = None
        if footprint is not None:
            self._footprint = as_footprint(
                footprint, self._nside, self._coordsys, self._names, nest=nest
            )
        self._in_pixels = self._footprint and self._footprint.at(self._nside)
        self._left_out, self._inherited = np.zeros(len(LEFT_OUT), np.int64), dict[str, Any]()
        self._start(probabilities=False)
        self._is_started = False

    def _start(self, *, probabilities: bool) -> None:
        self._specs = summed_columns(max(len(self._edges) - 1, 0), probabilities=probabilities)
        self._sums = PixelSums(self._nside, len(self._specs))
        self._has_probabilities, self._is_started = probabilities, True

    def columns(self, table: Table) -> list[str]:
        """Return the names of the columns that are needed of a table like this one."""
        view, names = Result(table, self._prefix), ["class_pred", "confidence"]
        if self._has_probabilities or all(map(view.has, PROBABILITY_COLUMNS)):
            names += PROBABILITY_COLUMNS
        if view.has("warning_flag") and not self._include_flagged:
            names.append("warning_flag")
        if self._edges:
            names += dict.fromkeys(_redshift_column(view, code) for code in range(STAR))
        return [*position_names(table, *self._names), *view.names(*names)]

    def add(self, chunk: Table, cells: PixelSums | None = None) -> None:
        """Count the rows of a classified table, and give their places to any ``cells`` too."""
        names, view = self.columns(chunk), Result(chunk, self._prefix)
        if not self._is_started:
            self._start(probabilities=all(map(view.has, PROBABILITY_COLUMNS)))
        inherit(self._inherited, {key: view.recorded(key) for key in INHERITED})
        needed = {name: chunk[name] for name in names}
        places, lock = position_names(chunk, *self._names), threading.Lock()
        mask_nside = self._footprint.nside if self._footprint else 1
        nside = max(self._nside, mask_nside, cells.nside if cells else 1)

        def work(rows: slice) -> None:
            block = table_of({name: column[rows] for name, column in needed.items()}, None)
            fine, part = pixels_of(block, places, self._coordsys, nside), Result(block, view.prefix)
            (pixels, left_out), terms = self._counted_pixels(part, fine, nside), self._terms(part)
            with lock:
                self._sums.add(pixels, self._nside, terms)
                self._left_out += left_out
                if cells:
                    cells.add(fine, nside)

        for_each_block(work, len(chunk), _BLOCK_ROWS, self._threads)

    def occupied(self) -> int:
        """Return how many pixels hold a source so far."""
        return len(self._sums.totals()[1])

    def table(self) -> Table:
        """Return the map so far, as `density_map` does."""
        _, pixels, sums = self._sums.totals()
        sums[_UNSURE] += sums[:_UNSURE].sum(axis=0)
        # With these cards, even a plain write gives a standard partial-sky HEALPix file.
        meta = {
            "PIXTYPE": "HEALPIX",
            "ORDERING": "NESTED",
            "NSIDE": self._nside,
            "COORDSYS": self._coordsys,
            "INDXSCHM": "EXPLICIT",
            "OBJECT": "PARTIAL",
            Key.MIN_CONFIDENCE: self._min_confidence,
            **self._inherited,
            **dict(zip(LEFT_OUT, self._left_out.tolist(), strict=True)),
        }
        if self._include_flagged:
            del meta[Key.FLAGGED_ROWS]
        if not self._footprint:
            del meta[Key.OUTSIDE_ROWS]
        if self._edges:
            meta[Key.REDSHIFT_SLICES] = ",".join(map(str, self._edges))
        return map_table(pixels, sums, self._specs, meta, self._in_pixels)

    def _counted_pixels(
        self, view: Result, fine: np.ndarray, nside: int
    ) -> tuple[np.ndarray, list[int]]:
        """Return rows' pixels in the map or `nowhere`, and how many are `LEFT_OUT` each way."""
        pixels, none = parents(fine, nside, self._nside), nowhere(self._nside)
        reasons = [False, view.has("warning_flag") and view.flags > 0, False]
        if (mask := self._footprint) and mask.nside > self._nside:  # It has holes within pixels.
            reasons[-1] = look_up(mask.pixels, mask.coverage, parents(fine, nside, mask.nside)) == 0
        totals = [0]
        for rows in reasons:
            pixels[np.flatnonzero(rows)] = none
            totals.append(int(np.count_nonzero(pixels == none)))
        return pixels, np.diff(totals).tolist()

    def _terms(self, view: Result) -> list[Term]:
        """Return what each row adds to the columns of `summed_columns`."""
        is_unsure = ~(view.floats("confidence") >= self._min_confidence)
        slots = (view.classes & _UNSURE) | (is_unsure * np.int8(_UNSURE))
        names = PROBABILITY_COLUMNS if self._has_probabilities else ()
        # As multiples of 2**-23 they add up exactly, so the order of the rows changes nothing.
        sums = [(np.fmax(view.floats(name) + 1, 1) - 1).astype(float) for name in names]
        terms: list[Term] = [(slots, 1.0), *enumerate(sums, _UNSURE + 1)]
        first, each = len(terms) + _UNSURE, STAR * (1 + self._has_probabilities)
        for code in range(STAR) if self._edges else ():
            z, edges = view.floats(_redshift_column(view, code)), np.array(self._edges, "f4")
            inside = ((edges[0] <= z) & (z <= edges[-1])).astype(float)
            places = first + code + each * np.searchsorted(edges[1:-1], z, side="right")
            terms.append((places, inside * (slots == code)))
            if sums:
                terms.append((places + STAR, inside * sums[code]))
        return terms


def _redshift_column(view: Result, code: int) -> str:
    """Return the column with each row's redshift if it is of a class."""
    own = f"z_phot_{CLASSES[code].lower()}"
    return own if view.has(own) else "z_phot"


def merge_maps(maps: Iterable[Table]) -> Table:
    """Add up the density maps of separate parts of a catalogue.

    Parameters
    ----------
    maps : iterable of `~astropy.table.Table`
        Results of `density_map` with the same options, and so with one footprint or none.

    Returns
    -------
    `~astropy.table.Table`
        The map of all the parts together.
    """
    maps = list(maps)
    if len({_options(part) for part in maps}) != 1:
        raise ValueError(
            "Give one or more maps with the same nside, frame, min_confidence, include_flagged, "
            "z_bins, footprint and columns. density_map also takes a list of catalogues."
        )
    return summed_maps(maps, footprint_of(maps[0]))


def summed_maps(maps: list[Table], footprint: Footprint | None) -> Table:
    """Return the sum of like maps, in a footprint of their resolution or in none."""
    first, meta = maps[0], dict(maps[0].meta)
    slices = str(meta.get(Key.REDSHIFT_SLICES, "")).count(",")
    specs = summed_columns(slices, probabilities="sum_p_qso" in first.colnames)
    parts = [
        (np.asarray(part["pixel"], np.int64), np.array([part[name] for name in specs], float))
        for part in maps
    ]
    for part in maps:
        inherit(meta, part.meta)
    meta |= {key: sum(part.meta[key] for part in maps) for key in LEFT_OUT if key in meta}
    return map_table(*merge_sums(parts), specs, meta, footprint)


def _options(sky_map: Table) -> tuple[Any, ...]:
    settings, footprint = map_settings(sky_map), footprint_of(sky_map)
    sky = footprint and (footprint.pixels.tobytes(), footprint.coverage.tobytes())
    flags, slices = Key.FLAGGED_ROWS in sky_map.meta, sky_map.meta.get(Key.REDSHIFT_SLICES)
    return *settings, sky, flags, slices, *sky_map.colnames


def write_map(sky_map: Table, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a density map as a standard HEALPix FITS file, with a field for each column.

    Up to ``nside=256`` the file covers the whole sky, with ``healpy.UNSEEN`` in the pixels that
    have no row. A finer map lists its pixels, in the standard's partial-sky form.

    Parameters
    ----------
    sky_map : `~astropy.table.Table`
        A result of `density_map`.
    path : path-like
        A name that ends in ``.fits`` or ``.fits.gz``.
    overwrite : bool, optional
        Whether to replace an existing file.
    """
    check_map_name(path)
    nside, coordsys, _ = map_settings(sky_map)
    if nside > _MAX_FULL_SKY_NSIDE:
        catalog.write(sky_map, path, overwrite=overwrite)
        return
    fields = [column for column in sky_map.itercols() if column.name != "pixel"]
    values = np.full((len(fields), healpy.nside2npix(nside)), healpy.UNSEEN)
    values[:, sky_map["pixel"]] = fields
    with guarded_output(path, overwrite=overwrite) as temporary:
        healpy.write_map(
            temporary,
            values,
            nest=True,
            coord=coordsys,
            dtype=np.float64,
            fits_IDL=False,
            column_names=[field.name for field in fields],
            column_units=[field.unit.to_string("fits") if field.unit else "" for field in fields],
            extra_header=[card for card in sky_map.meta.items() if card[0].startswith("AS_")],
        )


def check_map_name(path: PathLike) -> None:
    """Refuse a name that does not say FITS."""
    if Path(Path(path).name.lower().removesuffix(".gz")).suffix not in (".fits", ".fit"):
        raise ValueError(f"A HEALPix map is a FITS file, so {path} should end in .fits.")
