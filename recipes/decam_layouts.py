"""The DECam model's inputs, and sources as the Legacy Surveys, DES and DELVE would list them.

A *bare* source has its total magnitudes and WISE's, and in the place of its morphology its
*excess*: how much more of its light misses a fibre than a star's does, in magnitudes.
"""

import numpy as np

from astrosheep._models.field.dimming import dimmed, sky_noise
from astrosheep.photometry._inputs import APERTURE, Input, survey_inputs
from astrosheep.photometry._units import asinh_flux, asinh_magnitude
from astrosheep.photometry.surveys import DECAM

INPUTS = (
    *(item for preset in DECAM for item in survey_inputs(preset.survey, preset.family)),
    Input("aperture", "extra", "DECam", APERTURE),
)
MAIN, FIBRE, PSF, EXTENDED, WISE, FAMILY = (
    slice(0, 5),
    slice(5, 8),
    slice(8, 13),
    13,
    slice(14, 16),
    16,
)
G, R, I, Z, Y = range(5)  # noqa: E741
GRZ = [G, R, Z]
LEGACY, DES = 0, 1  # The values of FAMILY.
STAR_FIBRE = 0.273  # A star's fibre magnitude less its total one.
POINT_LIMIT = 0.02  # The Tractor's point sources have no excess at all.
_SOFTENING = np.array([[item.softening] for item in INPUTS[MAIN]])
_SKY_NOISE = np.array([[sky_noise(item)] for item in INPUTS[MAIN]])
_ALLWISE_NOISE, _ALLWISE_LIMITS = 3.0, np.array([[20.3], [20.0]])  # Against forced fluxes; in AB.


def fluxes(magnitudes: np.ndarray) -> np.ndarray:
    """Return grizY asinh magnitudes as nanomaggies."""
    return asinh_flux(magnitudes.astype(float), _SOFTENING)


def magnitudes(flux: np.ndarray) -> np.ndarray:
    """Undo `fluxes`."""
    return np.array([asinh_magnitude(f, b) for f, b in zip(flux, _SOFTENING[:, 0], strict=True)])


def shown(bare: np.ndarray, is_des: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return bare sources with some of the columns that the Legacy Surveys or DES would give."""
    values, count, flux, excess = bare.copy(), bare.shape[1], fluxes(bare[MAIN]), bare[EXTENDED]

    def by_chance(legacy: float, des: float) -> np.ndarray:
        return rng.random(count) < np.where(is_des, des, legacy)

    values[FIBRE] = magnitudes(flux * 10 ** (-0.4 * (STAR_FIBRE + excess)))[GRZ]
    # In a seeing of one arcsecond, a psf fit misses about as much of a galaxy as a fibre does.
    missed = excess * rng.lognormal(-0.1, 0.25, count) + rng.normal(-0.015, 0.03, count)
    missed = missed + (0.015 + 0.06 * excess) * rng.standard_t(4, flux.shape)
    noise = _SKY_NOISE * rng.lognormal(0, 0.3, count)
    psf = flux * 10 ** (-0.4 * missed) + noise * rng.standard_normal(flux.shape)
    values[PSF] = np.where(psf > noise * rng.choice([1, 8], count), magnitudes(psf), np.nan)
    # SExtractor lists no magnitude for a non-detection, and its morphology fails sooner.
    values[MAIN][is_des & (flux < 1.3 * _SKY_NOISE)] = np.nan
    wrong = rng.random(count) < np.interp(bare[R], [21, 23, 24.5], [0.005, 0.05, 0.3])
    values[EXTENDED] = np.where(np.isnan(excess), np.nan, (excess > POINT_LIMIT) ^ (is_des & wrong))
    catalogued = dimmed(INPUTS[WISE], bare[WISE], np.zeros(count), rng, 1.0, _ALLWISE_NOISE)
    catalogued[~(catalogued < _ALLWISE_LIMITS) | ~(catalogued[0] < _ALLWISE_LIMITS[0])] = np.nan
    values[WISE] = np.where(by_chance(0.05, 0.8), catalogued, bare[WISE])

    values[FAMILY] = is_des
    with_i, with_y, with_psf = by_chance(0.45, 0.95), by_chance(0, 0.65), by_chance(0, 0.5)
    columns: list[tuple[slice | list[int], np.ndarray]] = [
        ([I, PSF.start + I], with_i),
        ([Y, PSF.start + Y], with_y),
        (FIBRE, by_chance(0.55, 0)),
        (PSF, with_psf),
        ([EXTENDED], by_chance(0.55, 0.45)),
        (WISE, by_chance(0.8, 0.25)),
        ([*range(MAIN.stop), FAMILY], ~with_psf | by_chance(1, 0.8)),
    ]
    for inputs, kept in columns:
        values[inputs] = np.where(kept, values[inputs], np.nan)
    return values
