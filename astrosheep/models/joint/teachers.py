"""An ensemble of larger networks and boosters, and the lessons that it gives a small network."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..._runtime import thread_count
from ..boosters import BOOSTERS, Booster, Rows
from ..estimator import log_shares
from ..sample import Sample
from . import network as net
from .augmentation import Augmentation
from .losses import Targets
from .optimisation import Draw

BOOSTER_SHARE = 0.35
LESSONS_A_ROW, MOST_LESSONS = 40, 4_000_000
REDSHIFT_DRAWS = 24
# Each class's redshift is taught even where the class is unlikely, as users ask for it anyway.
LEAST_WEIGHT = 0.02
_BLOCK_ROWS = 16_384
_MOST_COLOURS_FROM = 16
_BOOSTERS = (
    ("catboost", {"learning_rate": 0.08, "depth": 7, "rsm": 0.3}),
    ("lightgbm", {"learning_rate": 0.05, "feature_fraction": 0.3, "min_data_in_leaf": 60}),
)


@dataclass(frozen=True)
class Teacher:
    """A network for classes and redshifts, and a booster for classes, trained on the same rows."""

    network: net.Network
    booster: Booster

    @classmethod
    def with_booster(
        cls,
        network: net.Network,
        rest: Sample,
        held_out: Sample,
        augmentation: Augmentation,
        number: int,
        seed: int,
    ) -> "Teacher":
        """Train a booster to stand beside a network; teachers take the libraries in turn."""

        def rows(sample: Sample) -> Rows:
            values = np.hstack([sample.values, augmentation.gaps(sample.values)])
            targets = (np.tile(part, 2) for part in (sample.classes, sample.weights))
            return Rows(_booster_features(network, values), *targets)

        learner, settings = _BOOSTERS[number % len(_BOOSTERS)]
        booster = BOOSTERS[learner].fit(
            rows(rest),
            "multiclass",
            settings,
            trees=800,
            validation=rows(held_out),
            seed=seed + number,
            threads=thread_count(),
        )
        return cls(network, booster)

    def answer(self, values: np.ndarray, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return class probabilities under the training prior, and the network's outputs."""
        outputs = self.network.outputs(np, self.network.features(np, values))
        p = (1 - BOOSTER_SHARE) * net.softmax(np, outputs[net.LOGITS] + log_shares(prior)[:, None])
        boosted = self.booster.predict(_booster_features(self.network, values))
        p[: len(boosted)] += BOOSTER_SHARE * boosted
        return p, outputs


def _booster_features(network: net.Network, values: np.ndarray) -> np.ndarray:
    colours = [blue - red for blue, red in combinations(values[:_MOST_COLOURS_FROM], 2)]
    return np.vstack([values, *colours, network.features(np, values)[:-1]])


def lessons(
    teachers: Sequence[Teacher],
    sample: Sample,
    augmentation: Augmentation,
    rng: np.random.Generator,
) -> Draw:
    """Have the teachers label many altered copies of the rows, and return a way to draw them."""
    count, pool = min(LESSONS_A_ROW * len(sample), MOST_LESSONS), sample.balanced_rows()
    values = np.empty((count, len(sample.inputs)), "f4")
    classes = np.empty((count, len(sample.prior)), "f4")
    redshifts = np.empty((count, REDSHIFT_DRAWS, 2), "f4")
    for start in range(0, count, _BLOCK_ROWS):
        block = slice(start, min(start + _BLOCK_ROWS, count))
        rows = rng.choice(pool, block.stop - start)
        altered = augmentation(
            sample.values.take(rows, axis=1), rng.uniform(0.5, 2, len(rows)).astype("f4")
        )
        probabilities, outputs = zip(
            *(t.answer(altered, sample.prior) for t in teachers), strict=True
        )
        values[block], classes[block] = altered.T, np.mean(probabilities, axis=0).T
        redshifts[block] = _draw_redshifts(outputs, rng).T
    log_mix = log_shares(sample.prior)[:, None]
    has_redshifts = Targets.of(sample).weights.any(axis=1, keepdims=True)

    def draw(size: int) -> tuple[np.ndarray, Targets]:
        rows = rng.integers(count, size=size)
        p, z = classes[rows].T, redshifts[rows, rng.integers(REDSHIFT_DRAWS, size=size)].T
        weights = (p[:2] + LEAST_WEIGHT) * has_redshifts
        return values[rows].T, Targets(p, np.broadcast_to(log_mix, p.shape), z, weights)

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
