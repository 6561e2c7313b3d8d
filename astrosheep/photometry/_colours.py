"""Refuse a band whose colours show that it is not in the system that it is read in."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ._inputs import Input, band_indices
from ._units import magnitude_system

# No catalogue's typical colour is beyond these, in magnitudes. The hottest stars reach -0.5
# between optical bands, and 0 between Vega bands.
_BLUEST_OPTICAL, _BLUEST_VEGA, _BLUEST_AB, _REDDEST = -1.2, -0.3, -3.5, 9.0
# Only dust, a redshift or a cool atmosphere makes a source this red at 3 to 5 microns, in Vega
# magnitudes. Each also makes it far redder than a star from the optical to there.
_RED_IN_THE_MID_INFRARED, _BLUEST_IF_SO = 0.25, 2.2
_FEW_ROWS = 10  # Noise alone may make fewer stars than this that red.


class Reading(NamedTuple):
    """One of a model's bands, as the survey that gave it defines it."""

    number: int  #: Among the model's inputs.
    item: Input
    column: str
    unit: Any
    offset: float  #: The model's magnitude minus the survey's.

    @property
    def may_be_ab(self) -> bool:
        """Whether it is read as Vega only because its unit does not say."""
        return bool(self.item.vega_offset) and magnitude_system(self.unit) not in ("AB", "Vega")


class ColourCheck:
    """Raises if most rows have a colour that no catalogue has, as from AB read as Vega.

    It is called with the values of its own ``bands``, which are the main ones.
    """

    def __init__(self, readings: Sequence[Reading]) -> None:
        main = [readings[band[0]] for band in band_indices([r.item for r in readings])]
        self.bands = bands = [reading for reading in main if reading.item.is_comparable]
        optical = [n for n, band in enumerate(bands) if band.item.is_optical][-1:]
        vega = [(blue, n) for blue in optical for n, b in enumerate(bands) if b.item.vega_offset]
        self._pairs = pairs = list(dict.fromkeys([*pairwise(range(len(bands))), *vega]))
        self._blue, self._red = np.array(pairs, int).reshape(-1, 2).T
        self._offsets = np.array([band.offset for band in bands], "f4")[:, None]
        self._bluest = np.array([_bluest(bands[b], bands[r]) for b, r in pairs], "f4")[:, None]
        self._faintest = np.array([_beyond_depth(bands[r].item) for _, r in pairs], "f4")[:, None]
        self._reliable = np.array([_infrared_depth(bands[b].item) for b, _ in pairs], "f4")[:, None]
        infrared = [
            n for n, band in enumerate(bands) if band.may_be_ab and band.item.is_mid_infrared
        ]
        self._infrared = (
            (pairs.index((optical[0], infrared[0])), *infrared[:2])
            if optical and infrared[1:]
            else None
        )

    def __call__(self, values: np.ndarray) -> None:
        magnitudes = values - self._offsets
        red = magnitudes[self._red]
        colours = magnitudes[self._blue] - red
        wrong = (colours < self._bluest) | (colours > _REDDEST)
        if self._infrared and values.shape[1] >= _FEW_ROWS:
            pair, first, second = self._infrared
            is_red = magnitudes[first] - magnitudes[second] > _RED_IN_THE_MID_INFRARED
            wrong[pair] |= is_red & (colours[pair] < _BLUEST_IF_SO)
        judged = (colours == colours) & (red <= self._faintest)
        judged &= magnitudes[self._blue] <= self._reliable
        # Where a shallow band has few of the redder one's sources, those few may be its noise.
        counts, wrong = judged.sum(axis=1), wrong & judged
        failed = _are_most(wrong.sum(axis=1), counts) & (4 * counts >= (red == red).sum(axis=1))
        for pair in np.flatnonzero(failed).tolist():
            # A source that is listed many times counts once.
            if not _are_most(
                *(len(np.unique(colours[pair, rows[pair]])) for rows in (wrong, judged))
            ):
                continue
            blue, (_, item, column, _, _) = (self.bands[n] for n in self._pairs[pair])
            raise ValueError(
                f"The colour {blue.column} - {column} is typically "
                f"{np.median(colours[pair, judged[pair]]):.2f}, which is implausible. "
                f"{item.name} is read in {'Vega' if item.vega_offset else 'AB'} magnitudes unless "
                f"its unit says otherwise: set the unit of {column!r} to mag(AB), mag(Vega) or a "
                "flux, or check that both columns hold the bands that they are named for."
            )


def _are_most(wrong: Any, counts: Any) -> Any:
    """Half of a large table is most, but nearly all of a small one, which may be of odd sources."""
    return (counts >= 3) & (2 * wrong >= counts + np.sqrt(counts))


def _beyond_depth(item: Input) -> float:
    """Return the asinh magnitude from which a source is not detected, and so has no colour."""
    return item.depth + 1 if item.softening and item.depth else np.inf


def _infrared_depth(item: Input) -> float:
    """Return the magnitude beyond which an infrared band lists mostly upward fluctuations."""
    return item.depth - item.vega_offset if item.depth and not item.is_optical else np.inf


def _bluest(blue: Reading, red: Reading) -> float:
    if blue.item.is_optical and red.item.is_optical:
        return _BLUEST_OPTICAL
    if not red.may_be_ab:
        return _BLUEST_AB
    # Against z, a star of the Sun's colour has 0.45 of W1's offset, and more of the others'.
    return _BLUEST_VEGA if blue.item.vega_offset else 0.35 * min(red.item.vega_offset, 2.7)
