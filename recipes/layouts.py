"""Show fully measured sources as users' tables have them: in one family or another, with gaps."""

import numpy as np

from astrosheep.photometry._units import magnitude_error

from . import donors
from .tables import EXTENDED, FAMILY, INPUTS, MAIN, PSF, SOFTENING, G, I, R, Tables, U, Z

MODEL, CMODEL, PETRO, PSF_ALONE, MODEL_R_ALONE = range(5)  # What gives the main magnitudes.
NO_PSF, PSF_GRI, PSF_ALL = range(3)
_WITH_TYPE, _WITH_ERRORS = 0.3, 0.35  # Shares of the rows.


class Layouts:
    """Makes cModel and Petrosian magnitudes, from the frames that have all four families."""

    def __init__(self, tables: Tables) -> None:
        frames = tables.table("frames")
        psf = [f"psfMag_{band}" for band in "ugriz"]
        self._frames, *self._families = (
            tables.sample("frames", frames[[f"{family}Mag_{b}" for b in "ugriz"] + psf]).values
            for family in ("model", "cModel", "petro")
        )

    def __call__(
        self, values: np.ndarray, main: np.ndarray, psf: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return sources with the given kinds of main and psf magnitudes."""
        values, n_sources = values.copy(), values.shape[1]
        shape = donors.concentration(values)
        noise = donors.SKY_NOISE * np.exp(rng.normal(0, 0.2, (len(SOFTENING), n_sources)))
        main_noise = noise * donors.noise_factor(shape) * np.where(main == PETRO, 2, 1)
        known = np.vstack([donors.position(self._frames), 4 * donors.concentration(self._frames)])
        for family, measured in zip((CMODEL, PETRO), self._families, strict=True):
            rows = main == family
            usable = np.where(np.isfinite(measured[MAIN]).all(axis=0), known, np.nan)
            wanted = np.vstack([donors.position(values[:, rows]), 4 * shape[rows]])
            chosen = donors.nearest(usable, wanted, rng)
            # The donors are few, and their residuals are noise that could have had either sign.
            signs = rng.choice([-1, 1], (len(SOFTENING), len(chosen))) * rng.uniform(
                0.8, 1.4, len(chosen)
            )
            values[MAIN, rows] = donors.other_family(
                values[MAIN, rows], self._frames[MAIN, chosen], measured[MAIN, chosen], signs=signs
            )
        has_errors = rng.random(n_sources) < _WITH_ERRORS
        for bands, sigma in (MAIN, main_noise), (PSF, noise):
            errors = magnitude_error(donors.fluxes(values[bands]), sigma, SOFTENING)
            values[bands][has_errors & (errors >= INPUTS[R].max_error)] = np.nan

        values[EXTENDED] = np.where(
            np.isnan(values[EXTENDED]), shape > donors.POINT_LIMIT, values[EXTENDED]
        )
        values[EXTENDED, rng.random(n_sources) > _WITH_TYPE] = np.nan
        values[FAMILY] = np.choose(main, [MODEL, CMODEL, PETRO, np.nan, MODEL])
        values[MAIN, main == PSF_ALONE] = np.nan
        values[np.ix_([U, G, I, Z], main == MODEL_R_ALONE)] = np.nan
        psf = np.where(main >= PSF_ALONE, PSF_ALL, psf)
        values[PSF, psf == NO_PSF] = np.nan
        values[np.ix_([PSF.start + U, PSF.start + Z], psf == PSF_GRI)] = np.nan
        return values
