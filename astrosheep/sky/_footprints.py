"""Read a map's footprint from whatever gives it: a catalogue, or a HEALPix mask."""

from pathlib import Path
from typing import Any

import healpy
import numpy as np
from astropy.io import fits
from astropy.table import Table

from .._blocks import block_slices
from ..catalog._catalogue import Source, as_chunks
from ..catalog._parts import is_path
from ..catalog._positions import position_names
from ._counting import PixelSums
from ._coverage import MAX_CELLS, Footprint, measured_footprint
from ._pixels import checked_nside, pixels_of

_BLOCK_ROWS = 2**18
_FRAMES = {"C": "C", "Q": "C", "I": "C", "EQ": "C", "G": "G"}  # By how COORDSYS starts.


def as_footprint(
    source: Any, nside: int, coordsys: str, names: tuple[str | None, ...], *, nest: bool
) -> Footprint:
    """Return a mask at its own resolution, or a catalogue's footprint at a map's."""
    if isinstance(source, Footprint):
        return source
    if isinstance(source, np.ndarray) and source.dtype.names is None:
        if source.ndim != 1 or not healpy.isnpixok(len(source)) or not len(source):
            raise ValueError(
                "A HEALPix mask has one value for each of 12 x nside**2 pixels, but this array's "
                f"shape is {source.shape}."
            )
        return _mask(healpy.npix2nside(len(source)), None, source, nest=nest)
    if isinstance(source, Table) and source.meta.get("PIXTYPE") == "HEALPIX":
        return _stored_mask(source.meta, dict(source.columns), coordsys)
    if is_path(source) and _is_healpix_file(path := Path(source).expanduser()):
        with fits.open(path, memmap=False) as file:
            columns = {name: file[1].data[name] for name in file[1].columns.names}
            return _stored_mask(file[1].header, columns, coordsys)
    return measured_footprint(count_cells(source, nside, coordsys, names), nside)


def footprint_columns(table: Table, names: tuple[str | None, ...]) -> tuple[str, ...]:
    """Return a footprint's position columns: those named for the map, if it has them too."""
    has_them = all(name in table.colnames for name in names if name)
    return position_names(table, *names) if has_them else position_names(table)


def count_cells(
    catalogue: Source, nside: int, coordsys: str, names: tuple[str | None, ...]
) -> PixelSums:
    """Count every row of a catalogue that has a position."""
    cells = PixelSums(nside, most=MAX_CELLS)
    for chunk in as_chunks(catalogue, lambda first: footprint_columns(first, names)):
        own = footprint_columns(chunk, names)
        places = Table([chunk[name] for name in own], names=own, copy=False)
        for rows in block_slices(len(chunk), _BLOCK_ROWS):
            cells.add(pixels_of(places[rows], own, coordsys, cells.nside), cells.nside)
    return cells


def _is_healpix_file(path: Path) -> bool:
    try:
        return fits.getheader(path, 1).get("PIXTYPE") == "HEALPIX"
    except (OSError, IndexError):  # The catalogue's reader says what is wrong with it.
        return False


def _stored_mask(header: Any, columns: dict[str, Any], coordsys: str) -> Footprint:
    """Return a HEALPix table's ``coverage`` or else its first field, in either of its forms."""
    stated = str(header.get("COORDSYS") or coordsys).strip().upper()
    if not stated.startswith(tuple(start for start in _FRAMES if _FRAMES[start] == coordsys)):
        raise ValueError(
            f"The footprint's COORDSYS is {stated}, and the map's is {coordsys}. Give the frame "
            "that the mask is in."
        )
    ordering = str(header.get("ORDERING")).strip().upper()
    if not ordering.startswith(("RING", "NEST")):
        raise ValueError("The footprint's header does not give its ORDERING, RING or NESTED.")
    fields = {name.lower(): np.ravel(values) for name, values in columns.items()}
    if "n_all" in fields and "coverage" not in fields:
        raise ValueError("That map has no footprint of its own. Give its catalogue instead.")
    is_partial = header.get("INDXSCHM") == "EXPLICIT" or header.get("OBJECT") == "PARTIAL"
    pixels = np.asarray(fields.pop(next(iter(fields))), np.int64) if is_partial else None
    nside = checked_nside(header.get("NSIDE"))
    values = fields.get("coverage", next(iter(fields.values()), None))
    if values is None or not (is_partial or len(values) == 12 * nside**2):
        raise ValueError(f"The footprint does not have a value for each pixel of nside {nside}.")
    return _mask(nside, pixels, values, nest=ordering.startswith("NEST"))


def _mask(nside: int, pixels: np.ndarray | None, values: np.ndarray, *, nest: bool) -> Footprint:
    nside, values = checked_nside(nside), np.ma.filled(values, 0)
    # NaN and UNSEEN, in either precision, mean that a pixel was not surveyed.
    listed = np.flatnonzero((values != 0) & (values > np.float32(-1e30)))
    coverage, pixels = (
        np.asarray(values[listed], float),
        listed if pixels is None else pixels[listed],
    )
    if not len(listed):
        raise ValueError("The footprint's mask covers no pixel.")
    if len(wrong := coverage[(coverage < 0) | (coverage > 1 + 1e-6)]):
        raise ValueError(
            f"A mask gives each pixel's covered fraction, from 0 to 1, but this has {wrong[0]:g}."
        )
    if not 0 <= pixels.min() <= pixels.max() < 12 * nside**2:
        raise ValueError(f"The footprint lists pixels that nside {nside} does not have.")
    pixels, first = np.unique(pixels if nest else healpy.ring2nest(nside, pixels), True)
    return Footprint(nside, pixels, coverage[first].clip(max=1), f"mask of nside {nside}")
