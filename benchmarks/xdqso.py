"""XDQSO (Bovy et al. 2011), from its published mixtures: what a user would run instead."""

import numpy as np
from scipy.special import expit, softmax

from astrosheep.catalog._values import as_floats
from astrosheep.photometry._units import asinh_flux, magnitude_error

SOFTENING = np.array([0.14, 0.09, 0.12, 0.18, 0.74])
OTHERS = [0, 1, 2, 4]  # Each of these bands' fluxes is taken over that of i.


def p_quasar(table, path):
    """Its probabilities for a table's psf magnitudes and errors; 0 where one is missing."""
    stored = dict(np.load(path))
    magnitudes, errors = (
        np.transpose([as_floats(table[f"{name}_{band}"]) for band in "ugriz"])
        for name in ("psfMag", "psfMagErr")
    )
    answers = np.zeros(len(table))
    for row in np.flatnonzero(((magnitudes > 0) & (errors > 0)).all(axis=1)):
        flux, i = asinh_flux(magnitudes[row], SOFTENING), magnitudes[row, 3]
        noise = errors[row] / magnitude_error(flux, 1, SOFTENING) / flux[3]
        ratios = flux[OTHERS] / flux[3]
        own = np.diag(noise[OTHERS] ** 2) + np.outer(ratios, ratios) * noise[3] ** 2
        weights, means, covariances = (
            stored[f"optical_{part}"][:, int(np.clip((i - 17.75) / 0.1, 0, 46))]
            for part in ("weights", "means", "covariances")
        )
        offsets, total = ratios - means, covariances + own
        squares = np.einsum("kga,kgab,kgb->kg", offsets, np.linalg.inv(total), offsets)
        counts = np.array([np.interp(i, stored["i"], one) for one in stored["counts"]])
        counts[1:] *= expit((21.9 - i) / 0.2)  # The share of quasars that SDSS detects.
        priors = np.log((weights * counts[:, None]).clip(1e-300))
        answers[row] = softmax(priors - (squares + np.linalg.slogdet(total)[1]) / 2)[1:].sum()
    return answers
