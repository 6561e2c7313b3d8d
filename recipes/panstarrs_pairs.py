"""Show SDSS's sources as Pan-STARRS would list them, by real sources that both surveys saw."""

from dataclasses import replace

import numpy as np

from astrosheep._models.field.dimming import dimmed, sky_noise
from astrosheep._models.sample import Sample
from astrosheep.photometry import PRESETS
from astrosheep.photometry._inputs import named_input

from . import donors
from . import tables as sdss
from .colour_terms import NEAREST, ColourTerms
from .field import as_wise_sees

INPUTS = (
    *(
        named_input(preset.survey, preset.family, band)
        for family in ("psf", "kron")
        for preset in PRESETS
        if (preset.survey, preset.family) == ("Pan-STARRS", family)
        for band in "grizy"
    ),
    *sdss.INPUTS[sdss.W1 : sdss.W1 + 2],
)
PSF, KRON, OPTICAL, WISE = slice(0, 5), slice(5, 10), slice(0, 10), slice(10, 12)
R, I = 1, 2  # noqa: E741
_PAIRS = "panstarrs_sdss_pairs"
# The pairs are from the stacked images. Mean magnitudes are from single exposures, which end here.
MEAN_LIMITS = np.array([[22.3], [22.1], [21.8], [21.1], [20.1]])
_AS_MEANS, _WITHOUT_KRON, _WITHOUT_PSF = 0.45, 0.15, 0.03  # Shares of the rows.
_SKY_NOISE = np.array([[sky_noise(item)] for item in INPUTS[PSF]])


class Pairs:
    """The real pairs, from which other sources take colour terms, shapes, noise and gaps.

    Attributes
    ----------
    real : Sample
        Every row in Pan-STARRS's inputs, whether or not SDSS saw it.
    extended : ndarray
        The table's own morphology.
    sdss : ndarray
        The same rows in SDSS's inputs.
    """

    def __init__(self, tables: sdss.Tables) -> None:
        self.real = tables.measured(_PAIRS, INPUTS)
        self.extended = np.asarray(tables.table(_PAIRS)["extended"], bool)
        self.sdss = tables.measured(_PAIRS, sdss.INPUTS).values
        self._terms = ColourTerms.fit(self.sdss, self.real.values[PSF])
        self._residuals = self.real.values[OPTICAL] - self._expected(self.sdss)

    def moved(self, sample: Sample, rng: np.random.Generator) -> tuple[Sample, np.ndarray]:
        """Return SDSS's sources in Pan-STARRS's inputs, and the pair that each one followed."""
        values = sample.values
        chosen = donors.nearest(_position(self.sdss), _position(values), rng)
        rows = (sample.ids - self.real.ids[0]).clip(0, len(self.real) - 1)
        is_pair = (self.real.ids[rows] == sample.ids) & (self.sdss[sdss.R, rows] == values[sdss.R])
        chosen = np.where(is_pair, rows, chosen)
        optical = self._expected(values) + self._residuals[:, chosen]
        # A donor is used often, and must not be known again by its residuals.
        optical += ~is_pair * rng.normal(0, 0.012, optical.shape)
        wise = as_wise_sees(values[sdss.INFRARED], rng)[3:5]
        return replace(sample, inputs=INPUTS, values=np.vstack([optical, wise], dtype="f4")), chosen

    def _expected(self, values: np.ndarray) -> np.ndarray:
        total = values[NEAREST] + self._terms(values[sdss.MAIN])
        return np.vstack([total + donors.concentration(values), total])


def shown(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return stacked photometry as users' tables have it: as means, or in one family alone."""
    values, count = values.copy(), values.shape[1]
    rows = rng.random(count) < _AS_MEANS
    some, size = values[OPTICAL][:, rows], np.count_nonzero(rows)
    noise = rng.uniform(1, 2.2, size)
    some = dimmed(INPUTS[OPTICAL], some, np.zeros(size), rng, 1.0, noise)
    kron_errors = (noise * _SKY_NOISE * 10 ** (0.4 * (some[PSF] - 22.5))).clip(max=0.3)
    some[KRON] += kron_errors * rng.standard_normal((5, size)) + rng.normal(0, 0.03, size)
    limits = MEAN_LIMITS + rng.normal(0, 0.25, size) + rng.normal(0, 0.2, (5, size))
    some[np.tile(~(some[PSF] < limits), (2, 1))] = np.nan
    values[OPTICAL, rows] = some
    family = rng.random(count)
    values[KRON, family < _WITHOUT_KRON] = np.nan
    values[PSF, family > 1 - _WITHOUT_PSF] = np.nan
    return values


def _position(values: np.ndarray) -> np.ndarray:
    colours = -np.diff(values[sdss.G : sdss.Z + 1], axis=0)
    return np.vstack([1.5 * values[sdss.I], colours, 4 * donors.concentration(values)])
