"""Fit the network for spectroscopic samples, from their own rows and from their sources anew."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from astrosheep._models.joint import network as net
from astrosheep._models.joint.augmentation import Augmentation
from astrosheep._models.joint.distillation import distillation_set
from astrosheep._models.joint.estimator import JointEstimator
from astrosheep._models.joint.losses import Labels
from astrosheep._models.joint.optimisation import Schedule, Trainer, new_network
from astrosheep._models.joint.scaling import fit_features
from astrosheep._models.ranges import enough_photometry
from astrosheep._models.sample import Sample
from astrosheep._runtime import progress_bar

from .camera import Camera, Spectra
from .field import HIDDEN, estimator_of
from .libraries import Library
from .observing import add_errors, hide_columns, observe, sky_noise
from .sky import Sky
from .tables import Tables, as_sample, stacked

_GAPPY = 0.5  # The share of measured rows that get training's usual gaps.
_ALONE = Schedule(12_000, 2048, decay=0.04, redshift_weight=0.6)
_TEACHER = Schedule(6000, 1024, decay=0.2, redshift_weight=0.5)
_STUDENT = Schedule(36_000, 2048, decay=0.01, redshift_weight=0.4)
_TEACHER_HIDDEN, _STUDENT_HIDDEN = (128,) * 4, (48, 40, 40, 32)


def measured_rows(tables: Tables, camera: Camera, spectra: Spectra) -> Sample:
    """Return a table of spectra as the model reads it."""
    table = tables.table(spectra.library)
    # A table with its own extinction is corrected by the reader.
    reddening = Library.named(spectra.library).reddening * ("ebv" not in table.colnames)
    sample = as_sample(table, camera.inputs, reddening)
    return sample[sample.classes >= 0]


def simulated_rows(
    sky: Sky, camera: Camera, spectra: Spectra, count: int, rng: np.random.Generator
) -> Sample:
    """Return about ``count`` copies of a table's sources, observed through the camera."""
    releases = [one for one in camera.releases if one.name in (spectra.releases or [one.name])]
    parts, total = [], sum(release.share for release in releases)
    for release in releases:
        sources = sky.library(spectra.library, round(count * release.share / total), rng)
        noise = sky_noise(release, len(sources.classes), rng)
        values, detected = observe(sources, camera, release, noise, rng)
        usable = hide_columns(values, camera, release, rng) & detected
        add_errors(values, camera, release, noise, rng)
        origins = np.zeros(len(usable), np.int16)
        part = Sample(
            camera.inputs, values, sources.classes, sources.redshifts, origins, np.ones(3)
        )
        parts.append(part[usable & enough_photometry(camera.inputs, values)])
    return stacked(parts)


def target_rows(
    tables: Tables, sky: Sky, camera: Camera, count: int, rng: np.random.Generator
) -> tuple[Sample, np.ndarray]:
    """Return ``count`` rows, and the strength of the noise that each needs.

    Each part is an origin with its own mix, so a table of galaxies teaches redshifts alone.
    """
    parts, jitters = [], []
    for spectra in camera.targets:
        if spectra.measured:
            rows = measured_rows(tables, camera, spectra)
            copies = np.resize(rng.permutation(len(rows)), round(count * spectra.measured))
            parts.append(rows[copies])
            jitters.append(spectra.jitter)
        if spectra.simulated:
            wanted = round(count * spectra.simulated)
            parts.append(simulated_rows(sky, camera, spectra, wanted, rng))
            jitters.append(spectra.jitter / 2)
    rows = stacked([replace(p, origins=np.full(len(p), n, np.int16)) for n, p in enumerate(parts)])
    strengths = np.array(jitters, "f4")[rows.origins]
    return replace(rows, prior=np.array(camera.target_shares)), strengths


def fit_on_labels(
    rows: Sample,
    jitters: np.ndarray,
    held_out: Sample,
    hidden: Sequence[int],
    schedule: Schedule,
    rng: np.random.Generator,
) -> net.Network:
    """Return a network trained on some rows, and calibrated on others."""
    labels, augmentation = Labels.of(rows), Augmentation(rows.inputs, rng)

    def draw(count: int) -> tuple[np.ndarray, Labels]:
        chosen = rng.integers(len(rows), size=count)
        values = augmentation.jittered(rows.values.take(chosen, axis=1), jitters[chosen])
        gappy = rng.random(count) < _GAPPY
        values[:, gappy] = augmentation.gaps(values[:, gappy])
        return values, labels(chosen)

    start = new_network(fit_features(rows.inputs, rows.values), rows, hidden, rng)
    with progress_bar("Targets", schedule.steps, "steps", show=True) as bar:
        trainer = Trainer("cpu", net.SCALES.stop, 0, bar)
        network = trainer.fit(start, draw, schedule)[0]
    values = np.hstack([held_out.values, augmentation.gaps(held_out.values)])
    both = np.tile(np.arange(len(held_out)), 2)
    return trainer.calibrate(network, values, Labels.of(held_out)(both))


def fit_targets(
    rows: Sample,
    jitters: np.ndarray,
    held_out: Sample,
    teachers: int,
    effort: float,
    rng: np.random.Generator,
) -> JointEstimator:
    """Return a small network that learned from larger teachers, or else from the labels."""
    if not teachers:
        schedule = replace(_ALONE, steps=round(_ALONE.steps * effort))
        network = fit_on_labels(rows, jitters, held_out, HIDDEN, schedule, rng)
        return estimator_of(network, rows.prior)
    each, last = (replace(one, steps=round(one.steps * effort)) for one in (_TEACHER, _STUDENT))
    larger = [
        fit_on_labels(rows, jitters, held_out, _TEACHER_HIDDEN, each, rng) for _ in range(teachers)
    ]
    draw = distillation_set(larger, rows, Augmentation(rows.inputs, rng), rng)
    start = new_network(fit_features(rows.inputs, rows.values), rows, _STUDENT_HIDDEN, rng)
    with progress_bar("Targets", last.steps, "steps", show=True) as bar:
        network = Trainer("cpu", net.SCALES.stop, 0, bar).fit(start, draw, last)[0]
    return estimator_of(network, rows.prior, teachers)
