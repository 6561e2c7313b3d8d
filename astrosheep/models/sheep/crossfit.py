"""Tune the three boosters for a task, and get their out-of-fold predictions."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._runtime import thread_count
from ..boosters import BOOSTERS, Booster, Objective, Rows
from ..metrics import log_losses
from .folds import FOLDS
from .stages import LEARNERS
from .tuning import fixed_settings, most_trees, search

BINS = (31, 127)  # A bin for every ten rows, within these limits.
PATIENCE = 20
TUNING_ROWS = 6000
# Up to this size, fits run side by side on a thread each. Beyond it their copies of the
# features would fill the memory, and one fit can keep every core busy.
SIDE_BY_SIDE_ROWS = 500_000


@dataclass(frozen=True)
class Task:
    """One thing to learn, from the rows that are `usable`; every row gets a prediction."""

    name: str
    objective: Objective
    features: np.ndarray
    feature_names: list[str]
    target: np.ndarray
    usable: np.ndarray


@dataclass
class Member:
    """One learner's work on a task.

    Attributes
    ----------
    settings, rounds
        What tuning chose.
    trials : list
        The settings and the loss of each trial.
    booster : Booster
        Trained on every usable row, for new rows.
    out_of_fold : ndarray
        Each training row's prediction from a booster that was trained without its fold.
    """

    task: Task
    learner: str
    settings: dict[str, Any]
    rounds: int
    trials: list[tuple[dict[str, Any], float]] = field(default_factory=list)
    booster: Booster = field(init=False)
    out_of_fold: np.ndarray = field(init=False)

    @property
    def record(self) -> dict[str, Any]:
        """What a refit needs, and the trees and device that the booster really has."""
        real = {"trees": self.booster.trees, "device": self.booster.device}
        return {"settings": self.settings, "rounds": self.rounds} | real


@dataclass
class CrossFitter:
    """What the tasks of one training share: the folds, the budget and the devices.

    Attributes
    ----------
    trials : int or None
        The most trials of each search.
    seconds : float or None
        The time for all the searches of a task.
    recorded : mapping
        An earlier model's choices by task and learner, to use in place of tuning.
    """

    folds: np.ndarray
    weights: np.ndarray
    seed: int
    device: str
    trials: int | None
    seconds: float | None
    max_trees: int | None
    recorded: Mapping[str, Any]
    devices: dict[str, str] = field(default_factory=dict)
    _abandoned: threading.Event = field(default_factory=threading.Event)

    @property
    def workers(self) -> int:
        """How many fits run at once."""
        side_by_side = self.device == "cpu" and len(self.folds) <= SIDE_BY_SIDE_ROWS
        return thread_count() if side_by_side else 1

    def fit(self, tasks: Sequence[Task], *, best_only: bool = False) -> list[list[Member]]:
        """Return each task's members: all three, or the one that tuning found best."""
        pool = ThreadPoolExecutor(self.workers)
        try:
            searches = [
                [
                    pool.submit(self._choose, task, learner)
                    for learner in self.recorded.get(task.name, LEARNERS)
                ]
                for task in tasks
            ]
            chosen: list[list[Member]] = []
            fits = []
            for futures in searches:
                members = []
                for future in futures:
                    members.append(future.result())
                    if not best_only:
                        fits += self._submit_fits(pool.submit, members[-1])
                if best_only:
                    members = [min(members, key=_best_loss)]
                    fits += self._submit_fits(pool.submit, members[0])
                chosen.append(members)
            for fit in as_completed(fits):
                fit.result()
            return chosen
        except BaseException:
            self._abandoned.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def _choose(self, task: Task, learner: str) -> Member:
        """Tune on a bounded subsample, validating on the first fold."""
        if task.name in self.recorded:
            record = self.recorded[task.name][learner]
            return Member(task, learner, dict(record["settings"]), record["rounds"])
        training, validation = task.usable & (self.folds > 0), task.usable & (self.folds == 0)
        rows = self._rows(task, training, TUNING_ROWS)
        held = self._rows(task, validation, TUNING_ROWS)
        fixed = fixed_settings(learner, task.objective)
        most = self.max_trees or most_trees(learner, len(self.folds))
        rounds = []

        def loss(settings: dict[str, Any]) -> float:
            if self._abandoned.is_set():
                raise InterruptedError
            booster = self._train(learner, task, rows, fixed | settings, most, held)
            rounds.append(booster.trees)
            return mean_loss(task.objective, booster.predict(held.matrix.T), held)

        seconds = self.seconds and self.seconds / math.ceil(len(LEARNERS) / self.workers)
        trials = list(search(learner, loss, self.trials, seconds, self.seed))
        best = int(np.argmin([result for _, result in trials]))
        member = Member(task, learner, fixed | trials[best][0], max(rounds[best], 1), trials)
        if training.sum() > TUNING_ROWS:  # More rows repay more trees.
            rows, held = self._rows(task, training), self._rows(task, validation)
            member.rounds = self._train(learner, task, rows, member.settings, most, held).trees
        return member

    def _submit_fits(self, submit: Callable[..., Any], member: Member) -> list[Any]:
        task = member.task
        classes = (int(task.target.max()) + 1,) if task.objective == "multiclass" else ()
        member.out_of_fold = np.full((*classes, len(self.folds)), np.nan, np.float32)

        def fit(fold: int | None) -> None:
            held = self.folds == fold
            rows = self._rows(task, task.usable & ~held)
            booster = self._train(member.learner, task, rows, member.settings, member.rounds)
            if fold is None:
                member.booster = booster
            else:
                member.out_of_fold[..., held] = booster.predict(task.features[:, held])

        return [submit(fit, fold) for fold in (None, *range(FOLDS))]

    def _rows(self, task: Task, chosen: np.ndarray, most: int | None = None) -> Rows:
        rows = np.flatnonzero(chosen)
        if most and len(rows) > most:  # Even steps through the targets keep every class's share.
            steps = np.linspace(0, len(rows) - 1, most).round().astype(int)
            rows = np.sort(rows[np.argsort(task.target[rows], kind="stable")[steps]])
        features = task.features.take(rows, axis=1)
        bins = int(np.clip(len(self.folds) // 10, *BINS))
        return Rows(features, task.target[rows], self.weights[rows], bins=bins)

    def _train(
        self,
        learner: str,
        task: Task,
        rows: Rows,
        settings: Mapping[str, Any],
        trees: int,
        validation: Rows | None = None,
    ) -> Booster:
        booster = BOOSTERS[learner].fit(
            rows,
            task.objective,
            settings,
            trees=trees,
            validation=validation,
            patience=PATIENCE,
            seed=self.seed,
            device=self.devices.get(learner, self.device),
            threads=thread_count() // self.workers,
        )
        self.devices[learner] = booster.device  # One that fell back is not asked again.
        return booster


def mean_loss(objective: Objective, predicted: np.ndarray, rows: Rows) -> float:
    """Return the weighted log-loss of classes, or the absolute error of values."""
    if objective == "binary":
        predicted = np.array([1 - predicted, predicted])
    if objective in ("binary", "multiclass"):
        losses = log_losses(rows.target.astype(int), predicted)
    else:
        losses = np.abs(predicted - rows.target)
    return float(np.average(losses, weights=rows.weights))


def _best_loss(member: Member) -> float:
    return min((loss for _, loss in member.trials), default=0.0)
