"""What a density map is as a table: its columns and its header."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from astropy.table import Table

from .._keys import Key
from .._schema.classes import CLASSES, STAR
from ..catalog._new_columns import ColumnSpec
from ._counting import look_up
from ._coverage import Footprint
from ._pixels import pixel_area

COUNT_COLUMNS = tuple(f"n_{name.lower()}" for name in CLASSES)
NO_FOOTPRINT = "none"
#: What a map repeats of its catalogue's metadata.
INHERITED = (
    Key.SIMULATED,
    Key.METHOD,
    Key.MODEL,
    Key.MODEL_NAME,
    Key.POPULATION,
    Key.SELECTED,
    Key.PURITY,
    Key.COMPLETENESS,
)
LEFT_OUT = (Key.UNPLACED_ROWS, Key.FLAGGED_ROWS, Key.OUTSIDE_ROWS)

_PIXEL = ColumnSpec("NESTED HEALPix pixel", "pos.healpix", None, "i8")
_COVERAGE = ColumnSpec("Fraction of the pixel that was surveyed", "arith.ratio", ".3f", "f8")


def summed_columns(slices: int, *, probabilities: bool) -> dict[str, ColumnSpec]:
    """Return the columns that add up from one part of a catalogue to another, in order."""

    def counts(classes: tuple[str, ...], suffix: str = "", where: str = "") -> dict[str, Any]:
        about = f"Confident {{}} sources{where}".format
        return {
            f"n_{name.lower()}{suffix}": ColumnSpec(about(name), "meta.number", None, "i8")
            for name in classes
        }

    def sums(classes: tuple[str, ...], suffix: str = "", where: str = "") -> dict[str, Any]:
        about = f"Sum of the probabilities of class {{}}{where}".format
        return {
            f"sum_p_{name.lower()}{suffix}": ColumnSpec(about(name), "meta.number", ".2f", "f8")
            for name in classes
            if probabilities
        }

    columns = counts(CLASSES)
    columns["n_all"] = ColumnSpec("Sources of any confidence", "meta.number", None, "i8")
    columns |= sums(CLASSES)
    for number in range(1, slices + 1):
        within = CLASSES[:STAR], f"_z{number}", f" in redshift slice {number}"
        columns |= counts(*within) | sums(*within)
    return columns


def map_table(
    pixels: np.ndarray,
    sums: np.ndarray,
    specs: Mapping[str, ColumnSpec],
    meta: dict[str, Any],
    footprint: Footprint | None,
) -> Table:
    """Return a map of the sums of `summed_columns`, in a footprint of the same nside or in none."""
    area: Any = pixel_area(meta["NSIDE"])
    meta = meta | {Key.FOOTPRINT: footprint.origin if footprint else NO_FOOTPRINT}
    if footprint:
        total, sums = sums[len(CLASSES)].sum(), look_up(pixels, sums, footprint.pixels)
        pixels, area = footprint.pixels, area * footprint.coverage
        outside = meta.get(Key.OUTSIDE_ROWS, 0) + int(total - sums[len(CLASSES)].sum())
        meta |= {Key.OUTSIDE_ROWS: outside, Key.AREA: round(footprint.area, 9)}
    summed = [specs[name].column(name, values) for name, values in zip(specs, sums, strict=True)]
    # Scripts read a file's fields by number, so the first seven stay in their places.
    columns = [_PIXEL.column("pixel", pixels.copy()), *summed[: len(CLASSES) + 1]]
    for name, values in zip(CLASSES, sums, strict=False):
        spec = ColumnSpec(f"Confident {name} sources per area", "src.density", ".4g", "f8", "deg-2")
        columns.append(spec.column(f"density_{name.lower()}", values / area))
    if footprint:
        columns.append(_COVERAGE.column("coverage", footprint.coverage.copy()))
    return Table([*columns, *summed[len(CLASSES) + 1 :]], meta=meta, copy=False)


def inherit(meta: dict[str, Any], other: Mapping[str, Any]) -> None:
    """Note what another part of a catalogue says of itself, or "mixed" where the parts differ."""
    for key in INHERITED:
        if (value := other.get(key)) is not None:
            meta[key] = value if meta.get(key, value) == value else "mixed"


def map_settings(sky_map: Table) -> tuple[int, str, float]:
    """Return a map's nside, HEALPix letter for its frame, and least confidence."""
    if Key.MIN_CONFIDENCE not in sky_map.meta or "pixel" not in sky_map.colnames:
        raise ValueError("This table is not a density map. Make one with density_map.")
    return int(sky_map.meta["NSIDE"]), sky_map.meta["COORDSYS"], sky_map.meta[Key.MIN_CONFIDENCE]


def pixels_and_counts(sky_map: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return a map's pixels, and its counts of each class and of all sources as 4 x pixels."""
    counts = [sky_map[name] for name in (*COUNT_COLUMNS, "n_all")]
    return np.asarray(sky_map["pixel"], np.int64), np.array(counts, np.int64)


def footprint_of(sky_map: Table) -> Footprint | None:
    """Return the footprint that a map was made in, if any."""
    if "coverage" not in sky_map.colnames:
        return None
    pixels, first = np.unique(np.asarray(sky_map["pixel"], np.int64), return_index=True)
    coverage = np.asarray(sky_map["coverage"], float)[first]
    return Footprint(map_settings(sky_map)[0], pixels, coverage, sky_map.meta[Key.FOOTPRINT])
