"""Fit a small network that gives logits alone."""

from collections.abc import Sequence

import numpy as np

from ..._runtime import progress_bar
from ...photometry._inputs import Input
from ..torch_state import one_thread
from . import network as net
from .augmentation import Augmentation
from .losses import Labels
from .optimisation import Schedule, Trainer, random_layers
from .scaling import fit_features

_HIDDEN = (48, 32)
STEPS = 1200  # Enough for a ratio of two smooth densities.


def fit_logits(
    inputs: Sequence[Input],
    values: np.ndarray,
    truth: np.ndarray,
    offsets: np.ndarray,
    rng: np.random.Generator,
    *,
    length: float = 1.0,
    jitter: bool = False,
) -> net.Network:
    """Return the network whose logits, plus ``offsets``, best give the probabilities ``truth``.

    Both are classes x sources. Training takes ``length`` times `STEPS`.
    ``jitter`` adds a little noise, so that no source is learned by
    heart; it does not suit offsets that depend on the exact values.
    """
    steps = round(length * STEPS)
    features, augmentation = fit_features(inputs, values), Augmentation(inputs, rng)
    unused = np.zeros((0, values.shape[1]), "f4")
    labels = Labels(truth.astype("f4"), offsets.astype("f4"), unused, unused)

    def draw(count: int) -> tuple[np.ndarray, Labels]:
        rows = rng.integers(values.shape[1], size=count)
        drawn = values.take(rows, axis=1)
        return augmentation.jittered(drawn) if jitter else drawn, labels(rows)

    layers = random_layers([features.size, *_HIDDEN, len(truth)], rng)
    start = net.Network(features, layers, np.zeros((len(truth), 1), "f4"))
    with one_thread(), progress_bar("Calibrating", steps, "steps", show=False) as bar:
        trainer = Trainer("cpu", len(truth), 0, bar)
        return trainer.fit(start, draw, Schedule(steps, 1024, decay=0.1))[0]
