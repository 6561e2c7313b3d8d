"""How many quasars the sky holds, and how many of them a catalogue can have detected."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from ...photometry._inputs import Input, band_indices, first_known, reference_index

I_BAND_MICRONS = 0.76
REDSHIFT_EDGES = (2.2, 3.5)
# Quasars in a square degree and a magnitude, at these i magnitudes and in the three ranges of
# redshift. They are rounded from the luminosity function of Hopkins, Richards & Hernquist (2007)
# as Bovy et al. (2011) tabulate it, and are good to about 20%.
_MAGNITUDES = np.arange(14, 26)
_LOG_COUNTS = np.log(
    [
        [0.002, 0.012, 0.08, 0.45, 2.8, 13.5, 31, 59, 88, 121, 168, 220],
        [0.0005, 0.0026, 0.014, 0.077, 0.42, 2.1, 8.5, 23, 44, 65, 86, 105],
        [0.0003, 0.001, 0.004, 0.014, 0.054, 0.2, 0.74, 2.5, 7.3, 16, 29, 45],
    ]
)
GRID = np.arange(14, 25, 0.05) + 0.025  # Magnitudes, for sums over the counts.
_FIELD_SLOPE = 0.3  # Of the logarithm of all sources' counts, for each magnitude.


def quasar_counts() -> np.ndarray:
    """Return the quasars in a square degree, as ranges of redshift x cells of `GRID`."""
    return np.exp([np.interp(GRID, _MAGNITUDES, row) for row in _LOG_COUNTS]) * (GRID[1] - GRID[0])


def quasars_brighter_than(magnitude: float) -> float:
    """Return the quasars in a square degree, down to an i magnitude."""
    return float(quasar_counts()[:, magnitude > GRID].sum())


def count_magnitudes(inputs: Sequence[Input], values: np.ndarray) -> np.ndarray | None:
    """Return the AB magnitudes to compare with the counts, or None if the inputs have none.

    Each is from the band nearest to i that the source has. Quasars are flat enough in AB for any
    band to serve.
    """
    order = _nearest_to_i(tuple(inputs))
    return first_known(values, order, [inputs[n].vega_offset for n in order]) if order else None


@functools.lru_cache(32)
def _nearest_to_i(inputs: tuple[Input, ...]) -> list[int]:
    index = reference_index(inputs, I_BAND_MICRONS)
    if index is None or inputs[index].unit != "nanomaggy":
        return []

    def distance(band: list[int]) -> tuple[bool, float]:
        return index not in band, abs(inputs[band[0]].wavelength - I_BAND_MICRONS)

    order = itertools.chain(*sorted(band_indices(inputs), key=distance))
    return [n for n in order if inputs[n].unit == "nanomaggy"]


def completeness(magnitudes: np.ndarray) -> np.ndarray:
    """Return the share of sources that a catalogue holds on `GRID`, from where its counts turn."""
    counts, edges = np.histogram(magnitudes[np.isfinite(magnitudes)], np.arange(10, 30, 0.25))
    centres, peak = edges[:-1] + 0.125, counts.argmax()
    expected = max(counts[peak], 1) * 10 ** (_FIELD_SLOPE * (centres - centres[peak]))
    return np.interp(GRID, centres, np.where(centres > centres[peak], counts / expected, 1))
