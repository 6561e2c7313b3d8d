"""A last stretch of training, which sharpens the redshifts of a table that has rows to spare."""

from collections.abc import Sequence

import numpy as np

from astrosheep._models.joint.augmentation import Augmentation
from astrosheep._models.joint.estimator import JointEstimator
from astrosheep._models.joint.losses import Targets
from astrosheep._models.joint.network import SCALES
from astrosheep._models.joint.optimisation import Schedule, Trainer
from astrosheep._models.sample import Sample
from astrosheep._models.torch_state import one_thread
from astrosheep._runtime import progress_bar

_GAPPY = 0.4  # The share of rows that get training's usual gaps.


def polished(
    estimator: JointEstimator,
    sample: Sample,
    held_out: Sample,
    shares: Sequence[float],
    jitters: Sequence[float],
    steps: int,
) -> JointEstimator:
    """Return an estimator trained further, with no dropout, and calibrated on held-out rows.

    Each origin has its share of the draws, and its strength of jitter: a small table needs that
    not to be learned by heart, and a large one is only blurred by it.
    """
    rng, targets = np.random.default_rng(0), Targets.of(sample)
    augmentation, strengths = Augmentation(sample.inputs, rng), np.array(jitters, "f4")
    chances = (np.array(shares) / np.bincount(sample.origins))[sample.origins]
    pool = rng.choice(len(sample), 10 * len(sample), p=chances / chances.sum())

    def draw(count: int) -> tuple[np.ndarray, Targets]:
        rows = rng.choice(pool, count)
        values = augmentation.jittered(sample.values[:, rows], strengths[sample.origins[rows]])
        gappy = rng.random(count) < _GAPPY
        return np.where(gappy, augmentation.gaps(values), values), targets(rows)

    schedule = Schedule(steps, 1024, rate=0.004, decay=0.02, redshift_weight=1.0)
    with one_thread(), progress_bar("Polishing", steps, "steps", show=True) as bar:
        trainer = Trainer("cpu", SCALES.stop, 0, bar)
        network = trainer.fit(estimator.network, draw, schedule)[0]
        held_out = held_out[held_out.balanced_rows()]
        network = trainer.calibrate(network, held_out.values, Targets.of(held_out))
    return JointEstimator(network, estimator.settings, estimator.reports)
