"""Training rows for fields: the sky through a camera, with real sources where it has some."""

from typing import NamedTuple

import numpy as np

from astrosheep._models.estimator import Estimator
from astrosheep._models.field.counts import I_BAND_MICRONS, count_magnitudes
from astrosheep._models.ranges import enough_photometry
from astrosheep._schema.classes import CLASSES, QSO, STAR
from astrosheep.photometry._inputs import band_indices

from .camera import Camera, RealField
from .observing import add_errors, hide_columns, observe, sky_noise
from .sky import KIND_CLASSES, KIND_SHARES, Sky, kind_counts
from .spectra import wavelengths
from .tables import Tables, as_sample

# Every kind is drawn with these relative numbers, at magnitudes from its release's depth in i.
_FROM_DEPTH, _NUMBERS = [-10, -7, -4, -1.5, -0.3, 0.5, 2], [0.03, 0.15, 0.6, 1, 0.7, 0.2, 0]
_BRIGHTEST, _BEYOND = 12, 1.5  # A deeper release gets few rows far beyond what can be checked.
_ARTEFACTS, _ARTEFACT_SCATTER = 0.035, 1.4  # Their share of galaxies and stars, and magnitudes.
_REAL = 0.6  # The share of galaxies and stars that a real field's sources replace.
_MATCH, _FEWEST_REAL = 0.5, 25  # They are matched in bins this wide, which have this many.


class FieldRows(NamedTuple):
    """Inputs x sources, and each source's kind, redshift and true i magnitude."""

    values: np.ndarray
    kinds: np.ndarray
    redshifts: np.ndarray
    magnitudes: np.ndarray
    is_artefact: np.ndarray

    def take(self, rows: np.ndarray) -> "FieldRows":
        """Return some of the rows."""
        return FieldRows(*(array[..., rows] for array in self))

    @property
    def boosts(self) -> np.ndarray:
        """Kinds x sources: how much more often than on the sky each kind was drawn there."""
        counts = kind_counts(self.magnitudes)
        return (KIND_SHARES[:, None] * counts.sum(axis=0) / counts).astype("f4")


def field_rows(
    sky: Sky,
    camera: Camera,
    count: int,
    rng: np.random.Generator,
    real: tuple[Tables, Estimator] | None = None,
) -> FieldRows:
    """Return about ``count`` rows. ``real`` gives real fields, and what labels them."""
    parts, total = [], sum(release.share for release in camera.releases)
    for release in camera.releases:
        drawn = round(count * release.share / total)
        in_i = np.interp(I_BAND_MICRONS, wavelengths([*camera.filters.values()]), release.depths)
        depth = min(float(in_i), camera.faintest + _BEYOND)
        grid = np.arange(_BRIGHTEST, 29, 0.01)
        numbers = np.interp(grid - depth, _FROM_DEPTH, _NUMBERS)
        i = rng.choice(grid, drawn, p=numbers / numbers.sum())
        (sources, kinds), noise = sky.draw(i, rng), sky_noise(release, drawn, rng)
        values, detected = observe(sources, camera, release, noise, rng)
        rows = FieldRows(values, kinds, sources.redshifts, i, np.zeros(drawn, bool))
        rows, noise = rows.take(detected), noise[:, detected]
        shares = np.cumsum([field.share for field in release.fields])
        turns = np.searchsorted(shares, rng.random(len(rows.kinds)))
        for turn, field in enumerate(release.fields):
            if real:
                _bring_in(rows, turns == turn, camera, field, *real, rng)
        _spoil(rows, camera, rng)
        usable = hide_columns(rows.values, camera, release, rng)
        add_errors(rows.values, camera, release, noise, rng)
        parts.append(rows.take(usable & enough_photometry(camera.inputs, rows.values)))
    return FieldRows(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


def _bring_in(
    rows: FieldRows,
    chosen: np.ndarray,
    camera: Camera,
    field: RealField,
    tables: Tables,
    estimator: Estimator,
    rng: np.random.Generator,
) -> None:
    """Give some rows a real field's columns alone, and its sources for many galaxies and stars.

    Each real source stands for a class by its probability, which takes the field's quasars out.
    Its artefacts are left to `_spoil`, since one would stand for far too many like it.
    """
    real = as_sample(tables.table(field.table), camera.inputs, field.reddening).values
    log_odds = np.log(np.where(np.arange(len(CLASSES)) == STAR, field.stars, 1), dtype="f4")
    answers = estimator.predict(real, log_odds[:, None])
    probabilities = answers.probabilities * ~np.asarray(answers.unfamiliar)
    # Real errors would mark a row as real, and so as no quasar.
    real[camera.rows(f"{camera.errors} error")] = np.nan
    rows.values[np.ix_(np.isnan(real).all(axis=1), chosen)] = np.nan
    replaced = np.flatnonzero(chosen & (rng.random(len(chosen)) < _REAL))
    bins, real_bins = (
        np.floor(np.asarray(count_magnitudes(camera.inputs, values)) / _MATCH)
        for values in (rows.values[:, replaced], real)
    )
    for code in map(CLASSES.index, field.classes):
        for number in np.unique(real_bins):
            chances = (probabilities[code] * (real_bins == number)).astype(float)
            if chances.sum() >= _FEWEST_REAL:
                own = replaced[(bins == number) & (KIND_CLASSES[rows.kinds[replaced]] == code)]
                sources = rng.choice(len(chances), len(own), p=chances / chances.sum())
                rows.values[:, own], rows.redshifts[own] = real[:, sources], np.nan
                for band in band_indices(camera.inputs):  # So that none is learned by heart.
                    rows.values[np.ix_(band, own)] += rng.normal(0, 0.01, len(own))


def _spoil(rows: FieldRows, camera: Camera, rng: np.random.Generator) -> None:
    """Turn some galaxies and stars into artefacts, with one band or all of them far out."""
    is_common = KIND_CLASSES[rows.kinds] != QSO
    spoiled = np.flatnonzero(is_common & (rng.random(len(is_common)) < _ARTEFACTS))
    shifts = rng.normal(0, _ARTEFACT_SCATTER, (len(camera.filters), len(spoiled)))
    one = np.arange(len(shifts))[:, None] == rng.integers(len(shifts), size=len(spoiled))
    shifts = np.where(rng.random(len(spoiled)) < 0.4, 2 * shifts * one, shifts)
    for family in camera.optical:
        inputs = camera.rows(family)
        rows.values[np.ix_(np.array(inputs), spoiled)] += shifts[camera.bands(inputs)]
    rows.is_artefact[spoiled], rows.redshifts[spoiled] = True, np.nan
