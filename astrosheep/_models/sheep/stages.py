"""The order of the pipeline's stages, written once for training and for new rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._schema.classes import CLASSES
from .features import Features
from .voting import claims, hard_vote

APPROACHES = ONE_VERSUS_ALL, MULTI_CLASS = "one-versus-all", "multi-class"
LEVEL_ONE, LEVEL_TWO, MONITOR, META = "photo-z 1", "photo-z 2", "monitor", "meta-learner"
LEARNERS = ("catboost", "xgboost", "lightgbm")  # The slowest to train goes first.
THRESHOLDS = (0.0, 0.5, 0.7, 0.9, 0.99, 0.999)
SUSPECT = 0.5  # Above this p_z_outlier, oof_flag_outlier is 1.


def binary_stage(code: int) -> str:
    """Return the name of the stage that separates one class from the others."""
    return f"{CLASSES[code]} versus all"


@dataclass
class Outcome:
    """What the stages have found so far. Classes are counted among those that training had.

    Attributes
    ----------
    features, names
        What the next stage is given, as features x rows.
    columns : dict
        The redshifts of both levels and ``p_z_outlier``.
    probabilities : ndarray
        Learners x classes x rows.
    claims : ndarray
        Classes x rows: where most of a class's one-versus-all learners said yes.
    meta : ndarray
        The meta-learner's probabilities, as classes x uncertain rows.
    """

    features: np.ndarray
    names: list[str]
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    probabilities: np.ndarray = field(init=False)
    claims: np.ndarray | None = None
    meta: np.ndarray = field(init=False)

    @property
    def uncertain(self) -> np.ndarray:
        """The rows that several classes claimed, or none."""
        assert self.claims is not None
        return self.claims.sum(axis=0) != 1

    def verdicts(self, fallback: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the classes, and the rows where an unsure meta-learner left ``fallback``."""
        unresolved = np.zeros(len(fallback), bool)
        if self.claims is None:
            return hard_vote(self.probabilities), unresolved
        classes, uncertain = self.claims.argmax(axis=0), self.uncertain
        classes[uncertain] = self.meta.argmax(axis=0)
        unresolved[uncertain] = self.meta.max(axis=0) < threshold
        return np.where(unresolved, fallback, classes), unresolved

    def best_threshold(self, fallback: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> float:
        """Return the lowest of the thresholds with which `verdicts` makes the fewest mistakes."""
        return min(THRESHOLDS, key=lambda one: weights @ (self.verdicts(fallback, one)[0] != truth))


# Answers some stages for `Outcome.features`, as stages x learners (x classes) x rows: out of
# fold in training, and with the stored boosters later. `META` is asked of uncertain rows only.
Answer = Callable[[Sequence[str], Outcome], np.ndarray]


def run_stages(
    values: np.ndarray, features: Features, answer: Answer, settings: Mapping[str, Any]
) -> Outcome:
    """Take inputs x rows through the stages that a model's settings call for."""
    # Every stage sees one matrix, whose last rows change: a large table's fills the memory.
    matrix, own = features(values, spare=2), len(features.names)
    outcome = Outcome(matrix[:own], features.names)

    def soft_vote(stage: str) -> np.ndarray:
        return answer([stage], outcome)[0].mean(axis=0)

    def hand_on(**added: np.ndarray) -> None:
        outcome.features, outcome.names = matrix[: own + len(added)], [*features.names, *added]
        outcome.features[own:] = list(added.values())

    if settings["photo_z"]:  # The regressors' target is 1 + z.
        first = outcome.columns["z_phot_level1"] = (soft_vote(LEVEL_ONE) - 1).clip(0)
        hand_on(z_level1=first)
        second = outcome.columns["z_phot"] = (soft_vote(LEVEL_TWO) - 1).clip(0)
        hand_on(imp_z=second)
        suspicion = outcome.columns["p_z_outlier"] = soft_vote(MONITOR)
        hand_on(imp_z=second, oof_flag_outlier=suspicion > SUSPECT)

    if settings["approach"] == MULTI_CLASS:
        outcome.probabilities = answer([MULTI_CLASS], outcome)[0]
        return outcome
    stages = [binary_stage(code) for code in settings["classes"]]
    by_class = answer(stages, outcome)
    outcome.probabilities = by_class.swapaxes(0, 1)
    outcome.claims = claims(outcome.probabilities)
    outcome.features = by_class.reshape(-1, values.shape[1])
    outcome.names = [f"{stage}/{learner}" for stage in stages for learner in LEARNERS]
    outcome.meta = answer([META], outcome)[0, 0]
    return outcome
