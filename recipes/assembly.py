"""The steps that end every recipe: training the networks, and making one model of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from astrosheep._models.field.calibration import FieldCalibration

from astrosheep._models.joint.estimator import JointEstimator
from astrosheep._models.model import Model
from astrosheep._models.ranges import SafeRanges
from astrosheep._models.sample import Sample
from astrosheep._schema.classes import CLASSES
from astrosheep._schema.population import by_class
from astrosheep._version import __version__
from astrosheep.photometry._inputs import APERTURE

HIDDEN = (64, 48, 48, 48)


def fit_network(
    sample: Sample, *, epochs: int, teachers: int = 0, validation: float = 0.1
) -> JointEstimator:
    """Train one of a model's two networks."""
    return JointEstimator.fit(
        sample,
        seed=0,
        device="cpu",
        progress=True,
        hidden=HIDDEN,
        teachers=teachers,
        epochs=epochs,
        validation=validation,
    )


def at_prior(sample: Sample, rng: np.random.Generator) -> Sample:
    """Return some of a sample's rows, in the class mix of its prior."""
    chances = (sample.prior / sample.mixes[0])[sample.classes]
    return sample[rng.random(len(sample)) < chances / chances.max()]


def covering_ranges(usual_bands: Sequence[Sequence[int]], *samples: Sample) -> SafeRanges:
    """Return ranges that cover each sample, for a model that needs most of some bands."""
    ranges = SafeRanges.fit(samples[0].inputs, samples[0].values)
    for sample in samples[1:]:
        ranges = SafeRanges.fit(sample.inputs, sample.values).joined(ranges, sample.values)
    return replace(ranges, usual_bands=usual_bands)


def named_model(
    name: str,
    targets: Sample,
    field: Sample,
    ranges: SafeRanges,
    for_targets: JointEstimator,
    calibration: FieldCalibration,
) -> Model:
    """Return a pretrained model, with the record of the rows that it learned from."""
    first = np.unique(targets.ids, return_index=True)[1]
    record = {
        "name": name,
        "version": __version__,
        "seed": 0,
        "device": "cpu",
        "rows": dict(zip(CLASSES, np.bincount(targets.classes[first]).tolist(), strict=True)),
        "field_rows": field.n_sources,
    }
    # The reader makes the aperture, so a user's column of that name must not be taken for it.
    inputs = tuple(i if i.family == APERTURE else replace(i, column=i.name) for i in targets.inputs)
    return Model(inputs, by_class(targets.prior), ranges, for_targets, record, calibration)
