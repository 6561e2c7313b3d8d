"""The meta-model of section 4.3: an L1 logistic regression for each class against the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit, logit, softmax

from ..._schema.classes import CLASSES
from ..sample import Sample
from .member_set import MemberProbabilities
from .members import MEMBERS

# With fewer rows the penalty shrinks in proportion, or it would leave no weight at all.
FULL_PENALTY_ROWS = 20
# Fewer rows cannot pick among the members, so their mean is offered too, at a lower penalty.
ROWS_TO_CHOOSE = 500
MEAN_DISCOUNT = 4
MAX_PROBABILITY = 0.999  # A member's probability is clipped to this.


@dataclass(frozen=True)
class Stack:
    """The weights of the members' probabilities.

    Attributes
    ----------
    weights : ndarray
        Members x the class scored x the class of the member's probability.
    intercepts : ndarray
        One for each class; minus infinity for a class that training lacked.
    """

    weights: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def fit(
        cls, member_probabilities: MemberProbabilities, sample: Sample, *, penalty: float, seed: int
    ) -> "Stack":
        """Fit to the members' answers for rows on which they did not train."""
        from sklearn.linear_model import LogisticRegression

        # Each input of the regression is a blend of members: one alone, or the mean of several.
        blends = np.eye(len(MEMBERS))[np.array(list(member_probabilities)) - 1]
        if len(sample) < ROWS_TO_CHOOSE:
            three_way = [MEMBERS[number].singled is None for number in member_probabilities]
            blends = np.vstack([blends, MEAN_DISCOUNT * blends[three_way].mean(axis=0)])
        odds = np.zeros((len(MEMBERS), len(CLASSES), len(sample)))
        for number, probabilities in member_probabilities.items():
            odds[number - 1] = log_odds(probabilities)
        table = np.tensordot(blends, odds, 1).reshape(-1, len(sample)).T
        weights = np.zeros((len(MEMBERS), len(CLASSES), len(CLASSES)))
        intercepts = np.full(len(CLASSES), -np.inf)
        for code in np.unique(sample.classes):
            regression = LogisticRegression(
                C=max(FULL_PENALTY_ROWS / len(sample), 1) / penalty,
                l1_ratio=1,
                solver="liblinear",
                intercept_scaling=10,  # liblinear penalises the intercept, in inverse proportion.
                max_iter=1000,
                random_state=seed,
            ).fit(table, sample.classes == code, sample.weights)
            weights[:, code] = blends.T @ regression.coef_.reshape(-1, len(CLASSES))
            intercepts[code] = regression.intercept_[0]
        return cls(weights, intercepts)

    @property
    def members(self) -> list[int]:
        """The members with any weight, which are all that need to be asked."""
        return (np.flatnonzero(self.weights.any(axis=(1, 2))) + 1).tolist()

    def __call__(self, member_probabilities: MemberProbabilities, rows: int) -> np.ndarray:
        """Return the three probabilities, normalised to sum to 1, as classes x rows."""
        logits = np.tile(self.intercepts[:, None], rows)
        for number in self.members:
            logits += self.weights[number - 1] @ log_odds(member_probabilities[number])
        return softmax(log_expit(logits), axis=0).astype("f4")


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Return log-odds that run from 0 to 1, the range for which the paper chose its penalty.

    A logistic function of the probabilities themselves is poorly calibrated.
    """
    return (0.5 + logit(probabilities.astype(float)) / (2 * logit(MAX_PROBABILITY))).clip(0, 1)
