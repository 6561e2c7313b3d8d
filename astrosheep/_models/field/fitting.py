"""Calibrate a model of any method to an unlabelled field.

A field's quasars are known in number, from the sky's counts, and in kind, from the labelled
ones. Taking them out of the field leaves its galaxies and stars. A small network then learns
what to add to the method's logits to separate the two.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..._schema.classes import CLASSES, GALAXY, QSO
from ...photometry._inputs import Input, band_indices, band_magnitudes, main_indices
from ..class_counts import ClassCounts
from ..estimator import Estimator
from ..gaps import random_gaps
from ..joint.logits import fit_logits
from ..joint.network import Network
from ..population_model import Correction, PopulationModel
from ..ranges import SafeRanges, enough_photometry
from ..sample import Sample
from ..shares import log_shares
from .counts import completeness, count_magnitudes
from .detector import Detector
from .dimming import dimmed, draw_quasars

_DRAWS = 120_000  # Rows that each network learns from.
_REFERENCE_ROWS = 8000
_QUASAR_SHARE = 0.15  # Of those rows; an offset in the logits undoes it.
# Labelled galaxies and stars that are added to a square degree. They bring the rare kinds that
# look like quasars, of which a small field has too few.
LABELLED_DENSITY = 150.0
MAX_QUASAR_SHARE = 0.3  # No field has more: the catalogue is then a thinned sample of one.


class SparseFieldError(ValueError):
    """A catalogue has too few rows for its area to be a field."""


def fit_field(
    estimator: Estimator,
    labelled: Sample,
    field: np.ndarray,
    area: float,
    ranges: SafeRanges,
    seed: int,
) -> tuple[PopulationModel, Detector]:
    """Return a model's parts for a field's inputs x sources, which fill some square degrees."""
    rng = np.random.default_rng(seed)
    field = field[:, enough_photometry(labelled.inputs, field)]
    indices = np.flatnonzero(np.isfinite(field).mean(axis=1) > 0.01).tolist()
    inputs = tuple(labelled.inputs[index] for index in indices)
    shared = replace(labelled, inputs=inputs, values=labelled.values[indices])
    shared = shared[enough_photometry(inputs, shared.values)]
    values, is_quasar, share = _labelled_field(shared, field[indices], area, rng)
    values = random_gaps(inputs, values, 0.03, 0.1, rng)

    matrix = np.full((len(labelled.inputs), values.shape[1]), np.nan, np.float32)
    matrix[indices] = values
    answers = estimator.probabilities(matrix).astype(float).clip(1e-12)
    # The method itself divides the rest of the field into galaxies and stars.
    truth = answers * (np.arange(len(CLASSES)) != QSO)[:, None]
    truth = np.where(is_quasar, np.eye(len(CLASSES))[:, QSO, None], truth / truth.sum(axis=0))
    offsets = np.log(answers)
    if share:
        offsets[QSO] += np.log(is_quasar.mean() / share * (1 - share) / (1 - is_quasar.mean()))
    correction = Correction(fit_logits(inputs, values, truth, offsets, rng, length=2), indices)
    prior = truth[:, ~is_quasar].mean(axis=1) * (1 - share)
    prior[QSO] = share
    sources = field[:, rng.integers(field.shape[1], size=_DRAWS // 2)]
    p_galaxy = estimator.probabilities(sources, correction(sources))[GALAXY]
    extended = rng.random(sources.shape[1]) < p_galaxy
    detector = fit_detector(labelled.inputs, sources, extended, labelled, rng)
    members = truth * (prior / truth.mean(axis=1).clip(1e-12))[:, None]
    counts = ClassCounts.of_members(labelled.inputs, matrix, members)
    return PopulationModel(estimator, ranges, prior / prior.sum(), counts, correction), detector


def _labelled_field(
    labelled: Sample, field: np.ndarray, area: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return sources of a field, which of them are quasars, and quasars' true share of it."""
    inputs, weights = labelled.inputs, np.full(field.shape[1], 1 / area)
    quasars, others = (labelled[(labelled.classes == QSO) == kind] for kind in (True, False))
    if not len(quasars):
        return draw(field, weights, _DRAWS, rng), np.zeros(_DRAWS, bool), 0.0
    magnitudes = count_magnitudes(inputs, field)
    if magnitudes is None:
        raise ValueError(
            "catalogue= needs magnitudes, or fluxes with a unit, to compare with the expected "
            "count of quasars. Set the fluxes' unit."
        )
    count = round(_QUASAR_SHARE * _DRAWS)
    own = np.asarray(count_magnitudes(inputs, quasars.values))
    drawn, dimming, density = draw_quasars(quasars, own, completeness(magnitudes), count, rng)
    if density > MAX_QUASAR_SHARE * weights.sum():
        raise SparseFieldError(
            f"The catalogue has {weights.sum():.3g} rows in a square degree, where the sky has "
            f"{density:.3g} quasars alone, so it is not a whole field. If it is a random share "
            "of one, give area= as that share of the area."
        )
    faint = dimmed(inputs, drawn.values, dimming, rng)
    weights *= not_quasar_share(inputs, field, weights, faint, density, rng)
    weights = np.append(weights, np.full(len(others), LABELLED_DENSITY / len(others)))
    rest = draw(np.hstack([field, others.values]), weights, _DRAWS - count, rng)
    values = np.hstack([faint, rest])
    return values, np.arange(_DRAWS) < count, density / (density + weights.sum())


def draw(
    values: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return some sources, drawn with replacement by their weights."""
    return values[:, rng.choice(len(weights), count, p=weights / weights.sum())]


def log_density_ratio(
    inputs: Sequence[Input], over: np.ndarray, under: np.ndarray, rng: np.random.Generator
) -> Network:
    """Return a network whose second logit less its first is log(p_over(x) / p_under(x))."""
    counts = [under.shape[1], over.shape[1], 0]
    truth = np.repeat(np.eye(len(CLASSES)), counts, axis=1)
    offsets = np.broadcast_to(log_shares(np.array(counts))[:, None], truth.shape)
    return fit_logits(inputs, np.hstack([under, over]), truth, offsets, rng, jitter=True)


def not_quasar_share(
    inputs: Sequence[Input],
    field: np.ndarray,
    weights: np.ndarray,
    quasars: np.ndarray,
    density: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return how much of each field source is left once the sky's quasars are taken out."""
    others = draw(field, weights, 5 * quasars.shape[1], rng)
    logits = log_density_ratio(inputs, quasars, others, rng).logits(field)
    share = np.exp((logits[1] - logits[0]).clip(max=20)) * density / weights.sum()
    # Where nearly all are quasars, what is left is only the counts' error of 20%.
    return (1 - share * (1 + 0.25 * share)).clip(0)


def fit_detector(
    inputs: Sequence[Input],
    field: np.ndarray,
    extended: np.ndarray,
    targets: Sample,
    rng: np.random.Generator,
) -> Detector:
    """Return the detector for a field's sources, of which some are extended, and some targets."""
    both = [band_magnitudes(band_indices(inputs), values) for values in (field, targets.values)]
    bands = np.flatnonzero(np.minimum(*(np.isfinite(m).mean(axis=1) for m in both)) > 0.5).tolist()
    if not bands:
        raise ValueError("Most rows of the catalogue and of the labelled table share no band.")
    main, count = [inputs[main_indices(inputs)[band]] for band in bands], _DRAWS // 3
    kinds = [(both[0], extended), (both[0], ~extended)]
    kinds += [(both[1], targets.classes == code) for code in np.unique(targets.classes)]
    # The small weight on the other rows serves a field with no source of one kind.
    values = np.hstack([draw(m[bands], rows + 1e-9, count, rng) for m, rows in kinds])
    truth = np.repeat(np.eye(len(kinds)), count, axis=1)
    gappy = random_gaps(main, values, 0.05, 0.0, rng)
    network = fit_logits(main, gappy, truth, np.zeros(truth.shape), rng, length=5 / 3, jitter=True)
    return Detector(bands, network, values[:, :: values.shape[1] // _REFERENCE_ROWS].astype("f2"))
