"""Give each stage its target in training, and keep what it learned."""

from collections.abc import Callable, Sequence

import numpy as np

from ..._schema.columns import OUTLIER_THRESHOLD
from ..boosters import Objective
from ..metrics import redshift_errors
from .crossfit import CrossFitter, Member, Task
from .folds import FOLDS
from .stages import LEVEL_ONE, LEVEL_TWO, META, MONITOR, MULTI_CLASS, Outcome, binary_stage


def objective_of(stage: str) -> Objective:
    """Return the loss that a stage minimises."""
    if stage in (LEVEL_ONE, LEVEL_TWO):
        return "absolute"
    return "multiclass" if stage in (MULTI_CLASS, META) else "binary"


class StageFitter:
    """The `Answer` of training: it fits each stage and hands on only out-of-fold predictions.

    Attributes
    ----------
    classes : list of int
        The positions in ``CLASSES`` of the classes that occur.
    labels : ndarray
        Each row's position in `classes`.
    members : list of Member
        Everything fitted so far.
    """

    def __init__(
        self,
        fitter: CrossFitter,
        codes: np.ndarray,
        redshifts: np.ndarray,
        on_stages: Callable[[int], object],
    ) -> None:
        self.fitter, self.redshifts, self._on_stages = fitter, redshifts, on_stages
        classes, self.labels = np.unique(codes, return_inverse=True)
        self.classes: list[int] = classes.tolist()
        self.members: list[Member] = []

    def __call__(self, stages: Sequence[str], outcome: Outcome) -> np.ndarray:
        """Fit some stages, and return their out-of-fold predictions."""
        tasks = [
            Task(
                name,
                objective_of(name),
                outcome.features,
                outcome.names,
                *self._target(name, outcome),
            )
            for name in stages
        ]
        fitted = self.fitter.fit(tasks, best_only=stages[0] in (MONITOR, META))
        self.members += [member for members in fitted for member in members]
        self._on_stages(len(stages))
        answers = np.array([[member.out_of_fold for member in members] for members in fitted])
        return answers[..., outcome.uncertain] if stages[0] == META else answers

    def _target(self, stage: str, outcome: Outcome) -> tuple[np.ndarray, np.ndarray]:
        """Return a stage's target, and the rows to learn it from."""
        known, every = np.isfinite(self.redshifts), np.ones(len(self.labels), bool)
        if stage in (LEVEL_ONE, LEVEL_TWO):
            return 1 + self.redshifts, known
        if stage == MONITOR:
            errors = redshift_errors(outcome.columns["z_phot"], self.redshifts)
            return np.abs(errors) > OUTLIER_THRESHOLD, known
        if stage == MULTI_CLASS:
            return self.labels, every
        if stage == META:  # The confident rows, unless they leave a fold without some class.
            confident = ~outcome.uncertain
            cells = np.unique((self.labels * FOLDS + self.fitter.folds)[confident])
            return self.labels, confident if len(cells) == len(self.classes) * FOLDS else every
        return self.labels == list(map(binary_stage, self.classes)).index(stage), every
