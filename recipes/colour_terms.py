"""What to add to SDSS's magnitudes to get Pan-STARRS's or DECam's grizY."""

from typing import NamedTuple

import numpy as np

from . import donors
from .tables import MAIN, G, I, R, Z

NEAREST = [G, R, I, Z, Z]  # SDSS's band for each of grizy.
# Each band goes by the colour that it lies in, which suits galaxies and quasars as well as stars.
_BLUE, _RED = [G, R, I, I, I], [R, I, Z, Z, Z]
_COLOUR_LIMITS = np.array([[-0.6, 2.2], [-0.5, 2.2], *[[-0.5, 1.3]] * 3]).T[:, :, None]
# DECam less Pan-STARRS for stars, in rising powers of Pan-STARRS's g - i. These are the terms with
# which the Legacy Surveys' pipeline, legacypipe, calibrates its images.
_TO_DECAM = [
    [0.00062, 0.03604, 0.01028, -0.00613],
    [0.00495, -0.08435, 0.03222, -0.01140],
    [0.00904, -0.04171, 0.00566, -0.00829],
    [0.02583, -0.07690, 0.02824, -0.00898],
    [0.02332, -0.05992, 0.02840, -0.00572],
]


class ColourTerms(NamedTuple):
    """A straight line in one colour for each band, as (zero points, slopes) x bands."""

    lines: np.ndarray

    def __call__(self, sdss: np.ndarray) -> np.ndarray:
        """Return what to add to the `NEAREST` bands of some ugriz magnitudes."""
        return self.lines[0][:, None] + self.lines[1][:, None] * _colours(sdss)

    @classmethod
    def fit(cls, sdss: np.ndarray, other: np.ndarray) -> "ColourTerms":
        """Fit the bright stars among sources that have SDSS's inputs and another's grizy."""
        stars = (np.abs(donors.concentration(sdss)) < 0.1) & (sdss[I] > 15) & (sdss[I] < 19.3)
        lines = []
        for colour, offset in zip(_colours(sdss[MAIN]), other - sdss[NEAREST], strict=True):
            rows = stars & np.isfinite(colour + offset)
            for limit in (0.3, 0.1, 0.06):  # Variable stars and bad matches are clipped.
                line = np.polynomial.Polynomial.fit(colour[rows], offset[rows], 1).convert()
                rows &= np.abs(offset - line(colour)) < limit
            lines.append(line.coef)
        return cls(np.array(lines).T)


def panstarrs_to_decam(grizy: np.ndarray) -> np.ndarray:
    """Return stars' Pan-STARRS magnitudes in DECam's filters."""
    colour = (grizy[0] - grizy[2]).clip(-0.5, 3)
    return grizy + np.polynomial.polynomial.polyval(colour, np.array(_TO_DECAM).T)


def _colours(sdss: np.ndarray) -> np.ndarray:
    return (sdss[_BLUE] - sdss[_RED]).clip(*_COLOUR_LIMITS)
