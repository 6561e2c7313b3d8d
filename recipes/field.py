"""The SDSS model's training rows for fields."""

from dataclasses import replace

import numpy as np

from astrosheep._models.field.dimming import dimmed, sky_noise
from astrosheep._models.ranges import enough_photometry
from astrosheep._models.sample import Sample
from astrosheep._schema.classes import CLASSES

from . import donors, layouts
from .field_sources import Weighted, detected
from .tables import INFRARED, INPUTS, MAIN, W1, R, Tables, stacked

_ROWS = (420_000, 280_000, 300_000)  # Of each class; an offset in the logits undoes this mix.
_SHALLOW, _DUSTY, _WITH_WISE, _BLENDED = 0.08, 0.08, 0.3, 0.02  # Shares of the rows.
_JUNK = 22.8  # Fainter than this in r, what SDSS lists is mostly spurious, at any depth.
_EXTINCTION = np.array([[item.extinction] for item in INPUTS])


def field_sample(tables: Tables, sources: Weighted, rng: np.random.Generator) -> Sample:
    """Return rows in every layout, whose ``prior`` makes their probabilities those of the sky."""
    weights = sources.weights * oversampling(sources.sample.values[R])
    wise = wise_donors(tables)
    show, parts, totals = layouts.Layouts(tables), [], np.zeros(len(CLASSES))
    for code, count in enumerate(_ROWS):
        own = Weighted(sources.sample, weights)(sources.sample.classes == code)
        drawn = own.drawn(count, rng)
        values = drawn.values
        add_infrared(values, code, wise, rng)
        values, kept = _in_other_conditions(values, rng)
        main = rng.choice(5, count, p=[0.68, 0.05, 0.18, 0.07, 0.02])
        psf = rng.choice(3, count, p=[0.38, 0.25, 0.37])
        shown = show(values, main, psf, rng)
        shown[INFRARED] = as_wise_sees(values[INFRARED], rng)
        # Rows with WISE are further copies, so that its absence says nothing about the class.
        with_wise = kept & np.isfinite(shown[W1]) & (rng.random(count) < _WITH_WISE)
        optical = shown.copy()
        optical[INFRARED] = np.nan
        part = stacked(
            [replace(drawn, values=optical)[kept], replace(drawn, values=shown)[with_wise]]
        )
        parts.append(part[enough_photometry(INPUTS, part.values)])
        totals[code] = own.weights.sum() * len(parts[-1]) / count
    return replace(stacked(parts), prior=totals / totals.sum())


def wise_donors(tables: Tables) -> Sample:
    """Return the labelled sources that have WISE magnitudes."""
    wise = stacked([tables.sample("sdss_wise"), tables.sample("sdss_red_targets")])
    return wise[(np.arange(len(wise)) % 8 == 0) | (wise.ids < wise.ids[0] + 10**6)]


def add_infrared(values: np.ndarray, code: int, wise: Sample, rng: np.random.Generator) -> None:
    """Give sources of one class the infrared magnitudes that they lack."""
    lacks = np.isnan(values[W1])
    values[INFRARED, lacks] = donors.infrared(
        values[:, lacks], wise.values[:, wise.classes == code], rng
    )
    blended = rng.random(len(lacks)) < _BLENDED  # WISE's beam often holds a neighbour.
    values[INFRARED, blended] = wise.values[INFRARED, rng.integers(len(wise), size=blended.sum())]


def oversampling(r: np.ndarray) -> np.ndarray:
    """Return how much more often than on the sky a source is drawn, by its r magnitude.

    Bright sources are few, and the faintest matter little. The factor is the same for every
    class, so it biases no probability.
    """
    return (10 ** (-0.22 * (r - 21))).clip(0.3, 6)


def _in_other_conditions(
    values: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Put some sources in worse seeing, or behind corrected dust; say which are still seen."""
    count = values.shape[1]
    worse = np.where(rng.random(count) < _SHALLOW, rng.uniform(1.1, 1.8, count), 1)
    extinction = _EXTINCTION * (rng.random(count) < _DUSTY) * rng.uniform(0.03, 0.35, count)
    noise = donors.noise_factor(donors.concentration(values))
    optical, changed = slice(0, 2 * MAIN.stop), values.copy()
    changed[optical] = dimmed(
        INPUTS[optical], values[optical], extinction[optical], rng, noise, noise * worse
    )
    changed[optical] -= extinction[optical]
    r = values[R].clip(max=_JUNK)
    still_seen = detected(r + extinction[R] + 2.5 * np.log10(worse)) / detected(r)
    return changed, rng.random(count) < still_seen


def as_wise_sees(infrared: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return noisy 2MASS and WISE magnitudes, missing where a survey of some depth has none."""
    count = infrared.shape[1]
    noise = np.array([[sky_noise(item)] for item in INPUTS[INFRARED]]) * np.ones(count)
    noise[3:5] *= 10 ** (-0.4 * rng.uniform(-0.2, 1.5, count))  # From All-Sky to forced photometry.
    flux = 10 ** (0.4 * (22.5 - infrared)) + noise * rng.standard_normal(infrared.shape)
    seen = flux > noise * [[4], [3], [3], [3], [2], [2]]
    # Without errors, a table's upper limits in W2 are read as measurements.
    limits = ~seen[4] & (rng.random(count) < 0.5)
    flux[4, limits], seen[4] = (2 * noise[4] + flux[4].clip(0))[limits], seen[4] | limits
    return 22.5 - 2.5 * np.log10(np.where(seen, flux, np.nan))
