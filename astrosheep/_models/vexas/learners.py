"""The three algorithms of section 4.3, behind one interface."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from ..._runtime import thread_count
from ..boosters import BOOSTERS, Booster, Rows
from ..estimator import Parts
from ..sample import even_subset
from .features import centre_and_spread
from .imputer import Layers, apply_layer, layer_parts, read_layers

# Up to this many training rows, CatBoost keeps its own defaults and the neighbours are exact.
SMALL_ROWS = 20_000
MAX_POINTS = 200_000  # The training rows that a neighbour member stores.
PAPER_TREES, PAPER_PATIENCE = 8000, 500
_SMALL_RATE, _HIGHEST_RATE = 0.055, 0.3  # The first is CatBoost's choice for SMALL_ROWS.


class Examples(NamedTuple):
    """Features x rows, each row's label counted from 0, and its weight."""

    features: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


class MemberOptions(NamedTuple):
    """The options of `Ensemble.fit` that learners use."""

    epochs: int
    neighbours: int
    trees: int
    patience: int
    bins: int
    seed: int
    device: str


class Learner(ABC):
    """A fitted classifier."""

    @classmethod
    @abstractmethod
    def fit(cls, training: Examples, validation: Examples, options: MemberOptions) -> Self:
        """Train, using the validation rows only to choose when to stop."""

    @abstractmethod
    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return probabilities as labels x rows, on one thread."""

    @abstractmethod
    def parts(self, prefix: str) -> Parts:
        """Return what a model file holds, under names that start with a prefix."""

    @classmethod
    @abstractmethod
    def from_parts(cls, prefix: str, parts: dict[str, Any]) -> Self:
        """Undo `parts`."""


@dataclass(frozen=True)
class _Network(Learner):
    scaling: np.ndarray  # The features' centres and spreads.
    layers: Layers

    @classmethod
    def fit(cls, training: Examples, validation: Examples, options: MemberOptions) -> Self:
        from .networks import fit_classifier

        scaling = np.array(centre_and_spread(training.features), "f4")
        arrays = [
            (np.ascontiguousarray(_standardised(features, scaling).T), labels, weights)
            for features, labels, weights in (training, validation)
        ]
        epochs, seed, device = options.epochs, options.seed, options.device
        return cls(scaling, fit_classifier(*arrays, epochs=epochs, seed=seed, device=device))

    def predict(self, features: np.ndarray) -> np.ndarray:
        signal = _standardised(features, self.scaling)
        for layer in self.layers[:-1]:
            signal = np.maximum(apply_layer(layer, signal), 0)
        return softmax(apply_layer(self.layers[-1], signal), axis=0)

    def parts(self, prefix: str) -> Parts:
        return {f"{prefix}scaling": self.scaling} | layer_parts(prefix, self.layers)

    @classmethod
    def from_parts(cls, prefix: str, parts: dict[str, Any]) -> Self:
        return cls(parts[f"{prefix}scaling"], read_layers(prefix, parts))


def _standardised(features: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """Centre, scale and clip features: unscaled outliers are what make such networks collapse."""
    scaled = features - scaling[0]
    scaled /= scaling[1]
    return scaled.clip(-6, 6, out=scaled)


@dataclass(frozen=True)
class _Neighbours(Learner):
    """Nearest neighbours, on the principal axes of the features.

    The colours of n bands span only n - 1 axes, so the rotation keeps every distance and leaves
    few enough dimensions for a tree.
    """

    axes: np.ndarray  # Features x axes.
    points: np.ndarray  # Training rows x axes.
    votes: np.ndarray  # Training rows x labels: each row's weight, under its label.
    count: np.ndarray

    @classmethod
    def fit(cls, training: Examples, validation: Examples, options: MemberOptions) -> Self:
        kept = even_subset(training.labels, MAX_POINTS)
        features, labels, weights = (array[..., kept] for array in training)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(features)))
        axes = axes[:, variances >= 1e-10 * variances.max()][:, ::-1].copy()
        votes = np.eye(training.labels.max() + 1, dtype="f4")[labels] * weights[:, None]
        count = np.array(min(options.neighbours, len(labels)))
        return cls(axes, _project(features, axes), votes, count)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points, leafsize=48, balanced_tree=False)

    def predict(self, features: np.ndarray) -> np.ndarray:
        points = _project(features, self.axes)
        # An exact search slows as the points crowd in, when the next nearest serve just as well.
        slack = max(math.log10(len(self.points) / SMALL_ROWS), 0)
        nearest = self._tree.query(points, min(int(self.count), len(self.points)), eps=slack)[1]
        votes = self.votes[nearest.reshape(len(points), -1).T].sum(axis=0).T
        return votes / votes.sum(axis=0)

    def parts(self, prefix: str) -> Parts:
        return {prefix + name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_parts(cls, prefix: str, parts: dict[str, Any]) -> Self:
        return cls(*(parts[prefix + name] for name in cls.__dataclass_fields__))


def _project(features: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Rotate onto a fine grid, on which ties fall one way whatever the block's rounding."""
    return (np.rint(features.T @ axes * 2**14) / 2**14).astype("f4")


@dataclass(frozen=True)
class _Trees(Learner):
    booster: Booster

    @classmethod
    def fit(cls, training: Examples, validation: Examples, options: MemberOptions) -> Self:
        booster = BOOSTERS["catboost"].fit(
            Rows(*training, bins=options.bins),
            "multiclass" if training.labels.max() > 1 else "binary",
            _settings_for(len(training.labels), options.trees),
            # CatBoost sets its rate from this limit, and a small table needs no slow one.
            trees=min(options.trees, max(len(training.labels), 500)),
            validation=Rows(*validation),
            patience=options.patience,
            seed=options.seed,
            device=options.device,
            threads=thread_count(),
        )
        return cls(booster)

    def predict(self, features: np.ndarray) -> np.ndarray:
        answer = self.booster.predict(features)
        return answer if answer.ndim == 2 else np.array([1 - answer, answer])

    def parts(self, prefix: str) -> Parts:
        return {f"{prefix}{self.booster.objective}.cbm": self.booster.content}

    @classmethod
    def from_parts(cls, prefix: str, parts: dict[str, Any]) -> Self:
        objective: Any = "binary" if f"{prefix}binary.cbm" in parts else "multiclass"
        return cls(BOOSTERS["catboost"](parts[f"{prefix}{objective}.cbm"], objective))


def usual_patience(rows: int) -> int:
    """Return CatBoost's iterations without gain: the paper's, or fewer as they get longer."""
    return round(PAPER_PATIENCE / _learning_rate_scale(rows))


def _learning_rate_scale(rows: int) -> float:
    return min(max(rows / SMALL_ROWS, 1) ** 0.5, _HIGHEST_RATE / _SMALL_RATE)


def _settings_for(rows: int, trees: int) -> dict[str, Any]:
    """Return CatBoost's settings, with a higher learning rate for more rows.

    At its own rate it needs ever more trees, each of them slower, to reach the same loss.
    """
    if rows <= SMALL_ROWS:
        return {}
    rate = min(
        _SMALL_RATE * _learning_rate_scale(rows) * (PAPER_TREES / trees) ** 0.5, _HIGHEST_RATE
    )
    cheaper = {"rsm": 0.3, "bootstrap_type": "No", "leaf_estimation_iterations": 1}
    return {"learning_rate": rate, **cheaper}


LEARNERS: dict[str, type[Learner]] = {"ann": _Network, "knn": _Neighbours, "catboost": _Trees}
