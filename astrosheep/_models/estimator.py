"""The one interface that every method implements."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from .._blocks import for_each_block
from .._schema.classes import CLASSES
from ..photometry._inputs import Input
from .sample import Sample
from .shares import reweight

METHODS = ("joint", "sheep", "vexas")
MAX_WIDTH = 4096  # Units in a layer of any network.

# What a model file holds beside its JSON: arrays, and the boosters' own formats.
Parts = dict[str, np.ndarray | bytes]
# A small table as plain lists, by column name.
Report = dict[str, list[Any]]


@dataclass
class Prediction:
    """A method's answer for one block of rows.

    Attributes
    ----------
    probabilities : ndarray
        Classes x sources, summing to 1 over the classes.
    classes : ndarray
        The predicted class's position in ``CLASSES``.
    columns : dict
        Values for each of the estimator's `Estimator.outputs`, by name.
    unfamiliar : ndarray, optional
        The sources whose colours are far from every class, for a method that can see that.
    """

    probabilities: np.ndarray
    classes: np.ndarray
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    unfamiliar: np.ndarray | None = None


class Estimator(ABC):
    """A fitted method. Its sub-package exposes the subclass as ``ESTIMATOR``.

    Attributes
    ----------
    block_rows : int
        How many rows `predict` likes to get at once.
    settings : dict
        What was chosen in training and what `predict` needs of it, as JSON.
    reports : dict
        Tables of what training found. "importances" has ``learner``, ``feature`` and
        ``importance``.
    """

    method: ClassVar[str]
    table_options: ClassVar[tuple[str, ...]] = ()  #: The options of `fit` that take a table.
    block_rows: int = 8192
    settings: dict[str, Any]
    reports: dict[str, Report]

    @classmethod
    @abstractmethod
    def fit(cls, sample: Sample, *, seed: int, device: str, progress: bool) -> Self:
        """Train. Further keywords are the method's options; a Table among them is a `Sample`.

        ``device`` is "cpu" or a CUDA device that exists.
        """

    @abstractmethod
    def predict(self, values: np.ndarray, log_odds: np.ndarray | None = None) -> Prediction:
        """Answer for a block of inputs x sources, which is never empty, on one thread.

        Several threads call this at once. ``log_odds`` is added to those of the population that
        it was trained for, as classes x 1 or classes x sources.
        """

    def probabilities(self, values: np.ndarray, log_odds: np.ndarray | None = None) -> np.ndarray:
        """Return the probabilities alone, for any number of sources."""
        answers = np.empty((len(CLASSES), values.shape[1]), np.float32)

        def work(rows: slice) -> None:
            answers[:, rows] = self._own_probabilities(values[:, rows])

        for_each_block(work, values.shape[1], self.block_rows)
        return reweight(answers, log_odds)

    def _own_probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.predict(values).probabilities

    @abstractmethod
    def parts(self) -> Parts:
        """Return what, with `settings` and `reports`, rebuilds this estimator."""

    @classmethod
    @abstractmethod
    def from_parts(
        cls,
        inputs: tuple[Input, ...],
        settings: dict[str, Any],
        reports: dict[str, Report],
        parts: Parts,
    ) -> Self:
        """Rebuild an estimator."""

    @property
    def outputs(self) -> tuple[str, ...]:
        """Those of the schema's columns that this estimator adds to every method's."""
        return ()

    def manifest(self) -> dict[str, Any]:
        """Return what a model file's JSON says of this estimator."""
        return {"method": self.method, "settings": self.settings, "reports": self.reports}

    def redshift_cdf(
        self, values: np.ndarray, redshifts: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Return the distribution function as sources x redshifts.

        ``weights`` is (galaxy, quasar) x sources, and weighs the two classes' solutions.
        """
        raise ValueError(
            f"A {self.method} model gives no redshift distributions; a joint one does."
        )

    def on_gpu(self, device: str) -> "Estimator":
        """Return an estimator that predicts on a CUDA device, or this one if it cannot."""
        return self


def estimator_class(method: str) -> type[Estimator]:
    """Import a method by name."""
    if method not in METHODS:
        raise ValueError(f"Unknown method {method!r}: the methods are {', '.join(METHODS)}.")
    return importlib.import_module(f"{__package__}.{method}").ESTIMATOR


def prefixed(prefix: str, parts: Parts) -> Parts:
    """Return parts under names that keep them apart from others in one file."""
    return {prefix + name: part for name, part in parts.items()}


def parts_under(prefix: str, parts: Parts) -> Parts:
    """Undo `prefixed`."""
    return {n.removeprefix(prefix): part for n, part in parts.items() if n.startswith(prefix)}


def check_width(layers: Iterable[np.ndarray]) -> None:
    """Refuse a network whose layers would take too much memory for a block of sources."""
    if (width := max((max(layer.shape) for layer in layers), default=0)) > MAX_WIDTH + 1:
        raise ValueError(f"a layer of {width:,} units passes the limit of {MAX_WIDTH:,}")
