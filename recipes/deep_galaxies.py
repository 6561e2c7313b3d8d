"""Galaxies with redshifts that were chosen by magnitude alone, as SDSS would have seen them."""

from dataclasses import replace

import numpy as np

from astrosheep._models.field.dimming import dimmed
from astrosheep._models.sample import Sample
from astrosheep._schema.classes import GALAXY
from astrosheep.catalog._values import as_floats

from . import donors
from .tables import INPUTS, MAIN, PSF, G, I, R, Tables, Z, stacked

_LEVELS = [20, 50, 80]  # The percentiles of each colour that are matched to the field's.
_BRIGHTNESS_SCATTER = 0.2  # Magnitudes. With the next, it smooths the samples' own clusters.
_REDSHIFT_SCATTER = 0.008


def zcosmos(tables: Tables) -> Sample:
    """Return zCOSMOS-bright's galaxies in total magnitudes, in its own filters."""
    table = tables.table("zcosmos")
    bands = np.array([as_floats(table[f"cosmos_{band}"]) for band in "ugriz"])
    bands += as_floats(table["i_total"]) - bands[I]
    sample = _galaxies(tables, "zcosmos", bands, as_floats(table["redshift"]))
    return sample[(sample.redshifts > 0.002) & np.isfinite(bands).all(axis=0)]


def deep2(tables: Tables) -> Sample:
    """Return the DEEP2/3 and 3D-HST galaxies, in MegaCam's filters."""
    table = tables.table("deep2")
    bands = np.array([as_floats(table[f"cfht_{band}"]) for band in "ugriz"])
    return _galaxies(tables, "deep2", bands, as_floats(table["redshift"]))[
        np.isfinite(bands).all(axis=0)
    ]


def gama(tables: Tables) -> Sample:
    """Return the DES galaxies to r = 19.8, to which GAMA is complete. They have no u band."""
    table = tables.table("des_galaxies")
    bands = np.array([as_floats(table[f"mag_auto_{band}_dered"]) for band in "ggriz"])
    sample = _galaxies(tables, "des_galaxies", bands, as_floats(table["redshift"]))
    return sample[(bands[R] < 19.8) & (bands < 30).all(axis=0)]


def _galaxies(tables: Tables, name: str, bands: np.ndarray, redshifts: np.ndarray) -> Sample:
    count = len(redshifts)
    values = np.full((len(INPUTS), count), np.nan, "f4")
    values[MAIN] = bands
    classes, origins = np.full(count, GALAXY, np.int8), np.zeros(count, np.int16)
    return Sample(INPUTS, values, classes, redshifts, origins, np.zeros(3), tables.ids(name, count))


def observed(sample: Sample, copies: int, shapes: np.ndarray, rng: np.random.Generator) -> Sample:
    """Return copies of noiseless galaxies with SDSS's noise, and the shapes of its own."""
    sample = stacked([sample] * copies)
    values = sample.values.copy()
    values[MAIN] += rng.normal(0, _BRIGHTNESS_SCATTER, len(sample))
    values[MAIN] = donors.magnitudes(10 ** (0.4 * (22.5 - values[MAIN])))
    # The shape sets the noise, and its own residuals are then added to the noisy fluxes.
    chosen = shapes[:, donors.nearest(donors.position(shapes), donors.position(values), rng)]
    noise = donors.noise_factor(donors.concentration(chosen)) * rng.lognormal(0.2, 0.3, len(sample))
    values[MAIN] += 0.02 * rng.standard_t(
        3, values[MAIN].shape
    )  # Errors of fitting and deblending.
    values = dimmed(INPUTS, values, np.zeros(len(sample)), rng, 0.0, noise)
    values[PSF] = donors.other_family(values[MAIN], chosen[MAIN], chosen[PSF])
    scatter = (1 + sample.redshifts) * rng.normal(0, _REDSHIFT_SCATTER, len(sample))
    return replace(sample, values=values, redshifts=np.abs(sample.redshifts + scatter))


def in_sdss_filters(
    sample: Sample, field: np.ndarray, window: tuple[float, float], rng: np.random.Generator
) -> Sample:
    """Stretch and shift each colour until it is spread as that of field galaxies in an r window.

    That fits the colour terms and the zero points together.
    """

    def percentiles(values: np.ndarray) -> np.ndarray:
        inside = (values[R] > window[0]) & (values[R] < window[1])
        return np.nanpercentile(-np.diff(values[MAIN][:, inside], axis=0), _LEVELS, axis=1)

    near = sample[(sample.values[R] > window[0] - 1) & (sample.values[R] < window[1] + 1)]
    wanted, slopes, shifts = percentiles(field), np.ones((4, 1)), np.zeros((4, 1))
    for _ in range(5):
        copies = 40_000 // len(near) + 1
        found = percentiles(observed(_moved(near, slopes, shifts), copies, field, rng).values)
        stretch = (np.ptp(wanted, axis=0) / np.ptp(found, axis=0))[:, None]
        # Filters this alike differ by no more; any further spread is the field's noise.
        stretch = (slopes * stretch).clip(0.9, [[1.3], [1.2], [1.05], [1.05]]) / slopes
        slopes = slopes * stretch
        shifts = (shifts - found[1][:, None]) * stretch + wanted[1][:, None]
    return _moved(sample, slopes, shifts)


def _moved(sample: Sample, slopes: np.ndarray, shifts: np.ndarray) -> Sample:
    values = sample.values.copy()
    colours = -np.diff(values[MAIN], axis=0) * slopes + shifts
    offsets = np.vstack([np.zeros(len(sample)), -colours.cumsum(axis=0)])
    values[MAIN] = values[R] + offsets - offsets[R]
    return replace(sample, values=values)


def with_u(sample: Sample, known: Sample, rng: np.random.Generator) -> Sample:
    """Return galaxies with the u - g of others that have their redshift and other colours."""

    def place(of: Sample) -> np.ndarray:
        return np.vstack([of.values[G:Z] - of.values[R : Z + 1], 4 * of.redshifts])

    chosen, values = (
        known.values[:, donors.nearest(place(known), place(sample), rng)],
        sample.values.copy(),
    )
    values[0] = values[G] + chosen[0] - chosen[G]
    return replace(sample, values=values)
