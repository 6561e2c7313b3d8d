"""Give a source the measurements that it lacks, from a real source like it that has them."""

import numpy as np
from scipy.spatial import KDTree

from astrosheep._models.field.dimming import sky_noise
from astrosheep.photometry._units import asinh_flux, asinh_magnitude

from .tables import INFRARED, INPUTS, MAIN, PSF, SOFTENING, W1, G, I, R, U, Z

SKY_NOISE = np.array([[sky_noise(item)] for item in INPUTS[MAIN]])
POINT_LIMIT = 0.145  # SDSS calls a source extended if its psf magnitude is fainter by this.
_NEIGHBOURS = 12
_DEEP = [G, R, I]
# A residual is noise for a source fainter than this many times the noise, and else a percentage.
_SYSTEMATIC_FLUX = 20 * SKY_NOISE


def fluxes(magnitudes: np.ndarray) -> np.ndarray:
    """Return ugriz magnitudes as nanomaggies."""
    return asinh_flux(magnitudes.astype(float), SOFTENING)


def magnitudes(flux: np.ndarray) -> np.ndarray:
    """Undo `fluxes`."""
    return np.array(
        [asinh_magnitude(f, b) for f, b in zip(flux, SOFTENING[:, 0], strict=True)], "f4"
    )


def flux_ratio(other: np.ndarray, main: np.ndarray) -> np.ndarray:
    """Return one family's flux in gri over another's."""
    over, under = (fluxes(m)[_DEEP].sum(axis=0).clip(0.1) for m in (other, main))
    return (over / under).clip(0.02, 5)


def concentration(values: np.ndarray) -> np.ndarray:
    """Return psf - model in gri together, which is NaN without psf magnitudes."""
    return -2.5 * np.log10(flux_ratio(values[PSF], values[MAIN]))


def noise_factor(concentrations: np.ndarray) -> np.ndarray:
    """Return the noise of a model flux over a point source's, as SDSS's own errors have it."""
    return 10 ** (0.2 * np.nan_to_num(concentrations).clip(0, 2.5))


def nearest(donors: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return, for each source, one of the donors nearest to it in some scaled quantities."""
    usable = np.flatnonzero(np.isfinite(donors).all(axis=0))
    wanted = np.where(np.isnan(wanted), np.median(donors[:, usable], axis=1)[:, None], wanted)
    found = KDTree(donors[:, usable].T).query(wanted.T, _NEIGHBOURS)[1]
    return usable[found[np.arange(len(found)), rng.integers(_NEIGHBOURS, size=len(found))]]


def position(values: np.ndarray) -> np.ndarray:
    """Return the quantities in which donors of shapes are near: mainly brightness."""
    return np.array([4 * values[R], values[G] - values[R], values[R] - values[I]])


def other_family(
    main: np.ndarray,
    donor_main: np.ndarray,
    donor_other: np.ndarray,
    ratio: np.ndarray | None = None,
    signs: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Return magnitudes that differ from ``main`` as each donor's two families do.

    The difference is a ratio of fluxes, the donor's unless given, and a residual in each band.
    """
    own, theirs, donor_ratio = fluxes(main), fluxes(donor_main), flux_ratio(donor_other, donor_main)
    residuals = np.nan_to_num(fluxes(donor_other) - donor_ratio * theirs)
    residuals *= np.nan_to_num(np.hypot(own, _SYSTEMATIC_FLUX) / np.hypot(theirs, _SYSTEMATIC_FLUX))
    return magnitudes((donor_ratio if ratio is None else ratio) * own + signs * residuals)


def with_shape(values: np.ndarray, donors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return sources with psf magnitudes, from donors of their own kind where they had none."""
    values, rows = values.copy(), np.isnan(concentration(values))
    donors = donors[:, np.isfinite(concentration(donors))]
    chosen = donors[:, nearest(position(donors), position(values[:, rows]), rng)]
    values[PSF, rows] = other_family(values[MAIN, rows], chosen[MAIN], chosen[PSF])
    values[PSF, rows] += 0 * chosen[PSF]  # A band that the donor lacks stays missing.
    return values


def with_psf(values: np.ndarray, donors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return sources that have psf magnitudes in gri with those in u and z too."""
    values, rows = values.copy(), np.isnan(values[PSF]).any(axis=0)
    donors, own = donors[:, np.isfinite(donors[PSF]).all(axis=0)], values[:, rows]
    places = (np.vstack([position(v), 4 * concentration(v)]) for v in (donors, own))
    chosen = donors[:, nearest(next(places), next(places), rng)]
    made = other_family(own[MAIN], chosen[MAIN], chosen[PSF], flux_ratio(own[PSF], own[MAIN]))
    values[PSF, rows] = np.where(np.isnan(own[PSF]), made, own[PSF])
    return values


def infrared(values: np.ndarray, donors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return 2MASS and WISE magnitudes at the colours of donors with the same optical ones."""

    def colours(of: np.ndarray) -> np.ndarray:
        blue, red = [U, G, R, I], [G, R, I, Z]
        return (of[blue] - of[red]) * [[0.4], [1], [1.5], [1]]

    donors = donors[:, np.isfinite(donors[W1])]
    chosen = donors[:, nearest(colours(donors), colours(values), rng)]
    return chosen[INFRARED] - chosen[I] + values[I] + rng.normal(0, 0.1, values.shape[1])
