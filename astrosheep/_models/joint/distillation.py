"""Label altered rows with an ensemble of larger networks, for a small one to learn from."""

from collections.abc import Sequence

import numpy as np

from ..._blocks import block_slices
from ..sample import Sample
from ..shares import log_shares
from . import network as net
from .augmentation import Augmentation
from .losses import Labels
from .optimisation import Draw

COPIES_A_ROW, MAX_COPIES = 50, 4_000_000
REDSHIFT_DRAWS = 24
# Each class's redshift is taught even where the class is unlikely, as users ask for it anyway.
LEAST_WEIGHT = 0.02
_BLOCK_ROWS = 16_384


def distillation_set(
    teachers: Sequence[net.Network],
    sample: Sample,
    augmentation: Augmentation,
    rng: np.random.Generator,
) -> Draw:
    """Have the teachers label many altered copies of the rows, and return a way to draw them."""
    count, draw_rows = min(COPIES_A_ROW * len(sample), MAX_COPIES), sample.row_drawer(rng)
    values = np.empty((count, len(sample.inputs)), "f4")
    classes = np.empty((count, len(sample.prior)), "f4")
    redshifts = np.empty((count, REDSHIFT_DRAWS, 2), "f4")
    log_mix = log_shares(sample.prior)[:, None]
    for block in block_slices(count, _BLOCK_ROWS):
        rows = draw_rows(block.stop - block.start)
        altered = augmentation(
            sample.values.take(rows, axis=1), rng.uniform(0.5, 2, len(rows)).astype("f4")
        )
        features = teachers[0].features(np, altered)
        outputs = [teacher.outputs(np, features) for teacher in teachers]
        probabilities = [net.softmax(np, one[net.LOGITS] + log_mix) for one in outputs]
        values[block], classes[block] = altered.T, np.mean(probabilities, axis=0).T
        redshifts[block] = _draw_redshifts(outputs, rng).T
    has_redshifts = Labels.of(sample).weights.any(axis=1, keepdims=True)

    def draw(size: int) -> tuple[np.ndarray, Labels]:
        rows = rng.integers(count, size=size)
        p, z = classes[rows].T, redshifts[rows, rng.integers(REDSHIFT_DRAWS, size=size)].T
        weights = (p[:2] + LEAST_WEIGHT) * has_redshifts
        return values[rows].T, Labels(p, np.broadcast_to(log_mix, p.shape), z, weights)

    return draw


def _draw_redshifts(outputs: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Return (galaxy, quasar) x draws x rows from the teachers' mixtures, each in its turn."""
    mixtures = []
    for one in outputs:
        logits, means, scales = net.mixture(np, one)
        mixtures.append((net.softmax(np, logits).cumsum(axis=1)[:, :-1], means, scales))
    draws = []
    for number in range(REDSHIFT_DRAWS):
        edges, means, scales = mixtures[number % len(mixtures)]
        shape = (2, 1, means.shape[-1])
        component = (edges < rng.random(shape, np.float32)).sum(axis=1, keepdims=True)
        mean, scale = (np.take_along_axis(part, component, axis=1) for part in (means, scales))
        draws.append(mean + scale * rng.logistic(size=shape))
    return np.concatenate(draws, axis=1)
