"""Each class's share of a population, against magnitude."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._schema.classes import CLASSES
from ..photometry._inputs import Input
from .field.counts import count_magnitudes
from .sample import Sample

MAGNITUDES = np.arange(10, 28.01, 0.25)
_SMOOTHING = 0.3  # In magnitudes.
_FEW_SOURCES = 3.0  # Where a sample has no more than this, the smoothing widens.


@dataclass(frozen=True)
class ClassCounts:
    """The number counts that a model's probabilities include.

    Attributes
    ----------
    magnitudes : ndarray
        Rising AB magnitudes in the i band.
    log_shares : ndarray
        Classes x magnitudes: the natural logarithm of each class's share of the sources there.
        It is 0 for a class that the model never saw, which no prior can bring back.
    """

    magnitudes: np.ndarray
    log_shares: np.ndarray

    @classmethod
    def constant(cls, shares: np.ndarray) -> "ClassCounts":
        """Return the same shares at every magnitude."""
        return cls.from_counts(np.array([20.0]), np.asarray(shares, float)[:, None])

    @classmethod
    def from_counts(cls, magnitudes: np.ndarray, counts: np.ndarray) -> "ClassCounts":
        """Return the shares of some counts, which are classes x magnitudes."""
        shares = counts / counts.sum(axis=0)
        return cls(magnitudes, np.log(np.where(shares > 0, shares, 1)).round(4))

    @classmethod
    def fit(cls, sample: Sample) -> "ClassCounts":
        """Smooth the counts of labelled rows."""
        members = (sample.classes == np.arange(len(CLASSES))[:, None]) * sample.weights
        return cls.of_members(sample.inputs, sample.values, members)

    @classmethod
    def of_members(
        cls, inputs: Sequence[Input], values: np.ndarray, members: np.ndarray
    ) -> "ClassCounts":
        """Smooth the counts of sources that belong to each class by classes x sources weights."""
        own = count_magnitudes(inputs, values)
        if own is None or not (known := np.isfinite(own)).any():
            return cls.constant(members.sum(axis=1))
        cells = np.searchsorted((MAGNITUDES[1:] + MAGNITUDES[:-1]) / 2, own[known])
        counts = np.array([np.bincount(cells, row[known], len(MAGNITUDES)) for row in members])
        distances = np.abs(MAGNITUDES[:, None] - MAGNITUDES)
        near = counts @ np.exp(-0.5 * (distances / _SMOOTHING) ** 2)
        far = counts @ np.exp(-distances)
        return cls.from_counts(MAGNITUDES, near + _FEW_SOURCES * far / far.sum(axis=0))

    def __call__(self, inputs: Sequence[Input], values: np.ndarray) -> np.ndarray:
        """Return the logarithm of each class's share at each source's magnitude."""
        own = count_magnitudes(inputs, values)
        own = np.zeros(values.shape[1]) if own is None else np.nan_to_num(own, nan=20)
        return np.array([np.interp(own, self.magnitudes, row) for row in self.log_shares], "f4")

    def to_json(self) -> dict[str, Any]:
        """Return the table as a model file holds it."""
        return {"magnitudes": self.magnitudes.tolist(), "log_shares": self.log_shares.tolist()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ClassCounts":
        """Undo `to_json`."""
        magnitudes = np.array(stored["magnitudes"], float)
        shape = len(CLASSES), len(magnitudes)
        return cls(magnitudes, np.array(stored["log_shares"], float).reshape(shape))
