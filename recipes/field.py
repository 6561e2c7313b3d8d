"""Fit the network for fields, so that it gives the sky's probabilities from evenly drawn rows."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from astrosheep._models.class_counts import MAGNITUDES, ClassCounts
from astrosheep._models.joint import network as net
from astrosheep._models.joint.estimator import JointEstimator
from astrosheep._models.joint.features import Array
from astrosheep._models.joint.losses import (
    SUMMARY_WEIGHT,
    Labels,
    class_loss,
    density_loss,
    summary_loss,
)
from astrosheep._models.joint.optimisation import Schedule, Trainer, new_network
from astrosheep._models.joint.scaling import fit_features
from astrosheep._models.sample import Sample
from astrosheep._runtime import progress_bar
from astrosheep._schema.classes import CLASSES, GALAXY, QSO
from astrosheep.photometry import Input

from .camera import Camera
from .field_rows import FieldRows
from .sky import KIND_CLASSES, QUASAR_EDGES, kind_counts

HIDDEN = (48, 32, 32)
_EQUAL = np.full(len(CLASSES), 1 / len(CLASSES))
_MEMBERS = np.arange(len(CLASSES))[:, None] == KIND_CLASSES  # Classes x kinds.
_ARTEFACT_WEIGHT = 0.05  # Artefacts are drawn far more often than the sky has them.
_UNFAMILIAR_WEIGHT, _MOST_WEIGHT = 0.5, 10.0
_EDGES = torch.tensor(np.log1p(QUASAR_EDGES), dtype=torch.float32)[:, None, None]


class FieldLabels(NamedTuple):
    """The classes, redshifts and weights of `Labels`, and what `FieldRows` adds to them."""

    classes: Array
    redshifts: Array
    weights: Array
    boosts: Array
    own_boosts: Array
    magnitudes: Array
    is_artefact: Array

    @classmethod
    def of(cls, rows: FieldRows, sample: Sample) -> "FieldLabels":
        """Return the labels of some rows."""
        plain, boosts = Labels.of(sample), rows.boosts
        classes = plain.classes * np.where(rows.is_artefact, _ARTEFACT_WEIGHT, 1).astype("f4")
        own = np.take_along_axis(boosts, rows.kinds[None], axis=0)
        rest = (row[None].astype("f4") for row in (rows.magnitudes, rows.is_artefact))
        return cls(classes, plain.redshifts, plain.weights, boosts, own, *rest)

    def __call__(self, rows: Array) -> "FieldLabels":
        """Return some of the rows."""
        return FieldLabels(*(array[:, rows] for array in self))


def field_loss(
    outputs: Array, labels: FieldLabels, redshift_weight: float, histogram_weight: float
) -> Array:
    """Return the loss of outputs that hold for the sky, on rows that were drawn otherwise.

    The rows' likelihood is the sky's times each kind's boost. A quasar's boost depends on its
    redshift, so that of the class is the mean under the network's own p(z).
    """
    logits, means, scales = (part[QSO] for part in net.mixture(torch, outputs))
    beyond = (logits.softmax(0) * ((means - _EDGES) / scales).sigmoid()).sum(1)
    galaxy, star, ranges = labels.boosts[0], labels.boosts[1], labels.boosts[2:]
    quasar = ranges[0] + (ranges.diff(dim=0) * beyond).sum(0)
    log_mix = torch.stack([galaxy, quasar, star]).log()
    drawn = Labels(labels.classes, log_mix, labels.redshifts, labels.weights)
    density = density_loss(outputs, drawn) + (labels.weights[QSO] * log_mix[QSO]).mean()

    # The summaries are no likelihoods, so they go by weights, which average 1 at any colour.
    mean_boost = (outputs[:2].softmax(0) * log_mix[:2].exp()).sum(0).detach()
    weights = labels.weights * (mean_boost / labels.own_boosts).clamp(max=_MOST_WEIGHT)
    on_sky = drawn._replace(log_mix=torch.zeros_like(log_mix), weights=weights)
    unfamiliar = binary_cross_entropy_with_logits(outputs[net.UNFAMILIAR], labels.is_artefact[0])
    return (
        class_loss(outputs, drawn)
        + redshift_weight * density
        + SUMMARY_WEIGHT * summary_loss(outputs, on_sky)
        + histogram_weight * _histogram_loss(outputs, labels)
        + _UNFAMILIAR_WEIGHT * unfamiliar
    )


def _histogram_loss(outputs: Array, labels: FieldLabels) -> Array:
    """Return the Wasserstein distance of the galaxies' estimates from their true n(z).

    Estimates pile up in false peaks where colours say little, and this spreads them out. Each
    whole magnitude is set far from the next, so that one sort compares them all.
    """
    galaxies = labels.weights[GALAXY] > 0
    apart = 10 * labels.magnitudes[0, galaxies].clamp(min=18).round()
    estimates = net.estimates(torch, outputs[:, galaxies])[GALAXY] + apart
    truth = labels.redshifts[GALAXY, galaxies] + apart
    return (estimates.sort()[0] - truth.sort()[0]).abs().sum() / len(galaxies)


def as_labelled(rows: FieldRows, inputs: tuple[Input, ...]) -> Sample:
    """Return rows with their classes and redshifts."""
    origins = np.zeros(len(rows.kinds), np.int16)
    return Sample(inputs, rows.values, KIND_CLASSES[rows.kinds], rows.redshifts, origins, _EQUAL)


def fit_field(
    rows: FieldRows,
    camera: Camera,
    steps: int,
    rng: np.random.Generator,
    start: JointEstimator | None = None,
) -> JointEstimator:
    """Return a network trained on some rows, from the ``start`` of another if given."""
    sample = as_labelled(rows, camera.inputs)
    labels = FieldLabels.of(rows, sample)
    if start:
        network = start.network
    else:
        network = new_network(fit_features(camera.inputs, rows.values), sample, HIDDEN, rng)
        network.offsets[net.UNFAMILIAR] = network.offsets[QSO] = -4
    order, done = rng.permutation(len(sample)), 0
    values, labels = rows.values[:, order], labels(order)

    def draw(count: int) -> tuple[np.ndarray, FieldLabels]:
        nonlocal done
        chosen = (done + np.arange(count)) % len(order)
        done += count
        return values[:, chosen], labels(chosen)

    with progress_bar("Fields", steps, "steps", show=True) as bar:
        loss = partial(field_loss, histogram_weight=camera.histogram_weight)
        trainer = Trainer("cpu", net.SCALES.stop, 0, bar, loss)
        schedule = Schedule(steps, 2048, rate=0.012, decay=0.02, redshift_weight=0.4)
        network = trainer.fit(network, draw, schedule)[0]
    return estimator_of(network, _EQUAL)  # The logits hold the sky's counts already.


def estimator_of(network: net.Network, prior: np.ndarray, teachers: int = 0) -> JointEstimator:
    """Return a trained network as the package holds it."""
    settings = {
        "prior": prior.tolist(),
        "redshifts": [CLASSES[GALAXY], CLASSES[QSO]],
        "hidden": [len(layer) for layer in network.layers[:-1]],
        "teachers": teachers,
    }
    return JointEstimator(network, settings, {})


def sky_counts(faintest: float) -> tuple[np.ndarray, ClassCounts]:
    """Return the sky's mix of classes down to an i magnitude, and that at each magnitude."""
    counts = _MEMBERS @ kind_counts(MAGNITUDES)
    totals = counts[:, faintest > MAGNITUDES].sum(axis=1)
    return totals / totals.sum(), ClassCounts.from_counts(MAGNITUDES, counts)
