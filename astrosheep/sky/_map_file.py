"""Map a catalogue file and take its census, reading it once."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from astropy.table import Table

from .._blocks import in_order
from .._runtime import progress_bar
from .._schema.counts import Counts
from .._schema.result import Result
from ..catalog import count_rows
from ..catalog._sources import as_chunks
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
    is_own = footprint is not None and footprint.samefile(source)
    counts = SkyCounts(nside, footprint=None if is_own else footprint, **options)
    cells = (
        PixelSums(nside, most=MAX_CELLS if is_own else _CENSUS_CELLS)
        if is_own or not footprint
        else None
    )
    by_threshold = Counts(THRESHOLDS)

    def add(chunk: Table) -> int:
        nonlocal cells
        counts.add(chunk, cells)
        # Only a small field needs smaller cells than the map's own to give its area.
        if cells and not is_own and counts.occupied() >= ENOUGH_PIXELS:
            cells = None
        return len(chunk)

    def chunks() -> Iterator[Table]:
        for chunk in as_chunks(source, counts.columns):
            by_threshold.add(Result(chunk, options["prefix"]))
            yield chunk

    with (
        progress_bar("Mapping", count_rows(source), "rows") as bar,
        in_order(add, chunks(), 1) as mapped,  # One is read while the last is mapped.
    ):
        for rows in mapped:
            bar.update(rows)
    sky_map = counts.table()
    if cells and is_own:
        sky_map = summed_maps([sky_map], measured_footprint(cells, nside))
    census, doubt = take_census(sky_map, cells)
    found = [*doubts(sky_map), *filter(None, [doubt])]
    return MappedFile(sky_map, threshold_table(by_threshold), census, found)
