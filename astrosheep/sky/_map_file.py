"""Map a catalogue file and take its census, reading it once."""

from pathlib import Path
from typing import Any, NamedTuple

from astropy.table import Table

from .._schema.counts import Counts
from .._schema.result import Result
from ..catalog._catalogue import Catalogue
from ..catalog._stream import tracked
from ._census import ENOUGH_PIXELS, THRESHOLDS, take_census, threshold_table
from ._counting import PixelSums
from ._coverage import MAX_CELLS, measured_footprint
from ._maps import SkyCounts, doubts, summed_maps

_CENSUS_CELLS = 2**14


class MappedFile(NamedTuple):
    """The results of `density_map`, `threshold_counts` and `mean_density`, and their warnings."""

    sky_map: Table
    by_threshold: Table
    census: Table
    doubts: list[str]


def map_file(source: Path, nside: int, footprint: Path | None, **options: Any) -> MappedFile:
    """Map a file or a folder, which may be its own footprint. Options are `density_map`'s."""
    catalogue, is_own = Catalogue(source), footprint is not None and footprint.samefile(source)
    counts = SkyCounts(nside, footprint=None if is_own else footprint, **options)
    by_threshold, cells = Counts(THRESHOLDS), None
    if is_own or footprint is None:
        cells = PixelSums(nside, most=MAX_CELLS if is_own else _CENSUS_CELLS)
    with tracked(catalogue, counts.columns(catalogue.head), description="Mapping") as chunks:
        for chunk in chunks:
            by_threshold.add(Result(chunk, options["prefix"]))
            counts.add(chunk, cells)
            # Only a small field needs smaller cells than the map's own to give its area.
            if cells and not is_own and counts.occupied() >= ENOUGH_PIXELS:
                cells = None
    sky_map = counts.table()
    if cells and is_own:
        sky_map = summed_maps([sky_map], measured_footprint(cells, nside))
    census, doubt = take_census(sky_map, cells)
    found = [*doubts(sky_map), *filter(None, [doubt])]
    return MappedFile(sky_map, threshold_table(by_threshold), census, found)
