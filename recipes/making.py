"""Make a camera's model: its networks, the ranges that it trusts, and its detector."""

import math
from dataclasses import replace

import numpy as np

from astrosheep import Model, __version__
from astrosheep._models.class_counts import ClassCounts
from astrosheep._models.field.detector import Detector
from astrosheep._models.field.fitting import fit_detector
from astrosheep._models.joint.network import INTERVALS, UNFAMILIAR
from astrosheep._models.population_model import PopulationModel
from astrosheep._models.ranges import SafeRanges
from astrosheep._models.sample import Sample
from astrosheep._models.torch_state import one_thread
from astrosheep._schema.classes import CLASSES, GALAXY
from astrosheep._schema.population import FIELD, TARGETS
from astrosheep.photometry._inputs import band_indices

from .camera import Camera
from .field import as_labelled, fit_field, sky_counts
from .field_rows import FieldRows, field_rows
from .sky import KIND_CLASSES, Sky
from .tables import Tables
from .targets import fit_targets, target_rows

_ROWS, _FIELD_STEPS = 3_000_000, 24_000
_FIRST = 0.15  # The share of the rows and steps for the network that labels the real fields.
# Log-odds in favour of flag 2. With them it marks four in five made-up colours that lie half a
# magnitude from any real one, and 2 to 3% of the SDSS training fields to r = 22.
_CAUTION = 1.5
_SURVEYED = 200_000  # Rows from which ranges, counts and the detector are measured.


def make(camera: Camera, tables: Tables, *, effort: float = 1.0, real_rows: bool = True) -> Model:
    """Train a model. ``effort`` scales its rows and steps.

    Without ``real_rows`` it sees nothing that its camera measured, which shows what a model of a
    camera that has no such rows is worth.
    """
    if not real_rows:
        releases = [replace(release, fields=()) for release in camera.releases]
        camera = replace(camera, releases=releases, targets=())
    with one_thread():
        sky = Sky(tables, [*camera.filters.values()], np.random.default_rng(0), real_rows)
        field, rows = make_field(camera, tables, sky, effort * camera.field_effort)
        populations, detector = {FIELD: field}, None
        if camera.targets:
            populations[TARGETS], spectra = make_targets(camera, tables, sky, effort)
            detector = _detector(camera, rows, spectra)
    # The reader makes the aperture, so a user's column of that name must not be taken for it.
    inputs = tuple(i if i.is_aperture else replace(i, column=i.name) for i in camera.inputs)
    record = {
        "name": camera.name,
        "version": __version__,
        "seed": camera.seed,
        "device": "cpu",
        "dereddened": True,
        "rows": dict(zip(CLASSES, np.bincount(sky.sources.classes).tolist(), strict=True)),
    }
    return Model(inputs, populations, record, detector)


def make_field(
    camera: Camera, tables: Tables, sky: Sky, effort: float
) -> tuple[PopulationModel, FieldRows]:
    """Return the part of a model for fields, and some of its rows."""
    rng, count, steps = np.random.default_rng(camera.seed), _ROWS * effort, _FIELD_STEPS * effort
    rows = field_rows(sky, camera, round(_FIRST * count), rng)
    first = fit_field(rows, camera, round(_FIRST * steps), rng)
    rows = field_rows(sky, camera, round(count), rng, (tables, first))
    estimator = fit_field(rows, camera, round(steps), rng, first)
    estimator.network.offsets[UNFAMILIAR] += _CAUTION

    rows = rows.take(rng.permutation(np.flatnonzero(~rows.is_artefact))[:_SURVEYED])
    ranges = _ranges(camera, as_labelled(rows, camera.inputs))
    for name, limits in camera.safe.items():
        ranges.magnitudes[[item.name for item in camera.inputs].index(name)] = limits
    return PopulationModel(estimator, ranges, *sky_counts(camera.faintest)), rows


def make_targets(
    camera: Camera, tables: Tables, sky: Sky, effort: float
) -> tuple[PopulationModel, Sample]:
    """Return the part of a model for spectroscopic samples, and some of its rows."""
    rng, unseen = np.random.default_rng(2), replace(tables, held_out=True)
    rows, jitters = target_rows(tables, sky, camera, round(_ROWS * effort / 4), rng)
    others = Sky(unseen, [*camera.filters.values()], rng)
    held_out = target_rows(unseen, others, camera, round(40_000 * min(effort, 1)), rng)[0]
    estimator = fit_targets(rows, jitters, held_out, camera.teachers, effort, rng)
    estimator.network.offsets[INTERVALS] += math.log(camera.interval_scale)
    rows = rows[rng.permutation(len(rows))[:_SURVEYED]]
    counts = ClassCounts.fit(rows[rows.mixes.min(axis=1)[rows.origins] > 0])
    return PopulationModel(estimator, _ranges(camera, rows), rows.prior, counts), rows


def _ranges(camera: Camera, sample: Sample) -> SafeRanges:
    """Return ranges that cover each class. Any family of magnitudes gives a usual band."""
    ranges = SafeRanges.fit(sample.inputs, sample.values)
    for code in range(len(CLASSES)):
        own = sample.values[:, sample.classes == code]
        ranges = SafeRanges.fit(sample.inputs, own).joined(ranges, own)
    bands = band_indices(sample.inputs)[: len(camera.filters)]
    usual = [band for band in bands if sample.inputs[band[0]].band in camera.usual_bands]
    return replace(ranges, usual_bands=usual)


def _detector(camera: Camera, rows: FieldRows, spectra: Sample) -> Detector:
    """Return what tells a field from spectroscopic targets, by the bands that every table has."""
    rng = np.random.default_rng(3)
    # The bright rows stay oversampled, so that a field of any depth is like this one.
    chances = 10 ** (0.1 * rows.magnitudes.clip(max=22)) / np.choose(rows.kinds, rows.boosts)
    field = rows.take(rng.choice(len(chances), len(chances) // 2, p=chances / chances.sum()))
    unusual = np.array([item.band not in [*camera.usual_bands] for item in camera.inputs])
    field.values[unusual] = np.nan
    return fit_detector(
        camera.inputs, field.values, KIND_CLASSES[field.kinds] == GALAXY, spectra, rng
    )
