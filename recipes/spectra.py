"""Move a source's fluxes from the filters that measured them to any others.

Templates are fitted at the source's redshift, and carry its lines and breaks. What they leave
unfitted is interpolated smoothly, so the filters that measured a source get its own fluxes back.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import numpy as np
import speclite.filters
from astropy.io import fits
from scipy.optimize import nnls

from astrosheep._schema.classes import QSO, STAR

Filter = str | Sequence[float]  # A curve of speclite or kcorrect, or its two edges in angstroms.

_WAVELENGTHS = np.geomspace(2900, 11500, 900)
_REDSHIFTS = np.expm1(np.arange(0, 2.2, 0.004))
_TEMPERATURES = np.array([1400, 2200, 3000, 4000, 5500, 8000, 30000])
_SLOPES = np.array([-0.3, 0.5, 1.8])  # Of quasars' flux densities against wavelength.
# Centre, width and equivalent width in angstroms, rounded from the composite spectrum of Vanden
# Berk et al. (2001). The broad one at 2900 is for Fe II and the Balmer continuum.
_QUASAR_LINES = np.array(
    [
        [1033, 8, 10],
        [1216, 19, 93],
        [1398, 12, 9],
        [1549, 15, 30],
        [1906, 23, 22],
        [2800, 35, 32],
        [2900, 450, 250],
        [4346, 20, 13],
        [4862, 40, 46],
        [5008, 8, 17],
        [6565, 47, 195],
    ]
)
# Residuals are a Gaussian process (Matern 3/2) in ln wavelength: its scatter and its length.
_RESIDUAL, _SMOOTHNESS = 0.15, 0.3


def responses(filters: Sequence[Filter]) -> np.ndarray:
    """Return filters x wavelengths: the weights that average a flux density into each filter."""
    curves = []
    for name in filters:
        if not isinstance(name, str):
            waves, passed = np.repeat(name, 2) * [0.97, 1.03, 0.98, 1.02], np.array([0, 1, 1, 0])
        elif "-" in name:
            curve = speclite.filters.load_filter(name)
            waves, passed = curve.wavelength, curve.response
        else:
            lines = (files("kcorrect") / f"data/responses/{name}.dat").read_text().splitlines()
            rows = [line.strip("| ").split("|") for line in lines if line.startswith("|")]
            waves, passed = np.unique(np.array(rows[1:], float), axis=0).T  # Some run red to blue.
        curves.append(np.interp(_WAVELENGTHS, waves, passed, 0, 0))
    return np.array(curves) / np.sum(curves, axis=1, keepdims=True)


def wavelengths(filters: Sequence[Filter]) -> np.ndarray:
    """Return the filters' mean wavelengths in microns."""
    return responses(filters) @ _WAVELENGTHS / 1e4


def transferred(
    code: int,
    redshifts: np.ndarray,
    fluxes: np.ndarray,
    noise: np.ndarray,
    measured: Sequence[Filter],
    wanted: Sequence[Filter],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return one class's fluxes and their noise, as wanted filters x sources."""
    curves, count = responses([*measured, *wanted]), len(measured)
    steps = np.searchsorted(_REDSHIFTS, redshifts * (code != STAR)).clip(max=len(_REDSHIFTS) - 1)
    bases = _templates(code) @ curves.T  # Redshifts x templates x filters.
    known = np.isfinite(fluxes)
    weights = np.nan_to_num(1 / np.hypot(noise, 0.05 * fluxes))
    models = np.empty((len(curves), len(steps)))
    for row, (step, flux, weight) in enumerate(
        zip(steps, np.nan_to_num(fluxes).T, weights.T, strict=True)
    ):
        amounts = nnls((bases[step, :, :count] * weight).T, flux * weight, maxiter=200)[0]
        models[:, row] = amounts @ bases[step]

    # Adding the noise keeps the ratio finite where a source is not detected.
    mixing = [np.interp(wavelengths(wanted), wavelengths(measured), one) for one in np.eye(count)]
    new_noise = np.transpose(mixing) @ noise
    residuals = np.log((fluxes + noise).clip(0.3 * noise) / (models[:count] + noise))
    distances = np.abs(np.log(_WAVELENGTHS[:, None] / _WAVELENGTHS)) / _SMOOTHNESS
    covariance = curves @ (_RESIDUAL**2 * (1 + distances) * np.exp(-distances)) @ curves.T
    shifts = np.empty(new_noise.shape)
    for pattern in np.unique(known, axis=1).T:
        rows, bands = (pattern == known.T).all(axis=1), np.flatnonzero(pattern)
        between = covariance[bands, count:]
        gains = np.linalg.solve(
            covariance[np.ix_(bands, bands)] + 1e-6 * np.eye(len(bands)), between
        )
        # A filter beyond the measured ones is uncertain, and must not look well known.
        unknown = np.sqrt((covariance.diagonal()[count:] - (gains * between).sum(axis=0)).clip(0))
        shifts[:, rows] = gains.T @ residuals[np.ix_(bands, rows)]
        shifts[:, rows] += unknown[:, None] * rng.standard_normal(rows.sum())
    return (models[count:] + new_noise) * np.exp(shifts) - new_noise, new_noise


@cache
def _templates(code: int) -> np.ndarray:
    """Return a class's flux densities, as redshifts x templates x wavelengths."""
    if code == STAR:
        planck = _WAVELENGTHS**-3 / np.expm1(1.4388e8 / _WAVELENGTHS / _TEMPERATURES[:, None])
        return (planck / planck.mean(axis=1, keepdims=True))[None]
    table = fits.getdata(str(files("kcorrect") / "data/templates/kcorrect-default-v4.fits"), "FLUX")
    rest = table["wave"][0].astype(float)
    spectra = table["flux"][0].reshape(5, -1) * rest**2
    if code == QSO:
        centres, widths, strengths = _QUASAR_LINES.T[:, :, None]
        lines = strengths / widths / 2.507 * np.exp(-(((rest - centres) / widths) ** 2) / 2)
        spectra = (rest / 3000) ** _SLOPES[:, None] * (1 + lines.sum(axis=0))
    spectra /= spectra[:, (rest > 3000) & (rest < 8000)].mean(axis=1, keepdims=True)
    # Differences of the integral keep narrow lines, which sampling would hit or miss.
    integrals = np.cumsum(spectra * np.gradient(np.log(rest)), axis=1)
    step = np.log(_WAVELENGTHS[1] / _WAVELENGTHS[0])
    templates = []
    for z in _REDSHIFTS:
        shifted = [np.interp(_WAVELENGTHS / (1 + z), rest, one) for one in integrals]
        templates.append(np.gradient(shifted, step, axis=1) * _transmission(z))
    return np.array(templates)


def _transmission(redshift: float) -> np.ndarray:
    """Return what intergalactic hydrogen lets through, on average."""
    depth = np.zeros_like(_WAVELENGTHS)
    for line, strength in [(1215.7, 1.0), (1025.7, 0.35), (972.5, 0.25)]:
        absorber = _WAVELENGTHS / line  # 1 + z. The forest's depth is that of Fan et al. (2006).
        forest = 0.85 * (absorber / 5) ** np.where(absorber > 5, 4.3, 3.7)
        depth += strength * forest * (absorber < 1 + redshift)
    beyond_limit = (1 + redshift - _WAVELENGTHS / 911.8).clip(0)
    return np.exp(-depth - 0.045 * (1 + redshift) ** 2.5 * beyond_limit)
