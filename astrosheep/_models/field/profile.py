"""Return whether a catalogue looks like a model's training rows, at any class mix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._schema.classes import CLASSES
from ...photometry._inputs import Input, colour_pairs, reference_index
from ..sample import Sample
from ..shares import fit_shares

BINS = 8
# The share of a catalogue that may lie in other bins than training would put it in. Other
# samples of SDSS's targets reach 0.15, and fields start at 0.25 even when cut to bright sources.
_MAX_DISTANCE = 0.18


@dataclass(frozen=True)
class TrainingProfile:
    """Each class's histograms of one magnitude and of the colours.

    Attributes
    ----------
    edges : ndarray
        Quantities x the inner edges of their bins.
    counts : ndarray
        Quantities x classes x bins.
    """

    edges: np.ndarray
    counts: np.ndarray

    @classmethod
    def fit(cls, sample: Sample) -> "TrainingProfile":
        """Count training rows in bins of equal shares."""
        quantities = _quantities(sample.inputs, sample.values)
        edges = np.zeros((len(quantities), BINS - 1))
        counts = np.zeros((len(quantities), len(CLASSES), BINS), int)
        for number, values in enumerate(quantities):
            if (known := np.isfinite(values)).any():
                edges[number] = np.quantile(values[known], np.arange(1, BINS) / BINS).round(4)
                bins = np.searchsorted(edges[number], values[known])
                np.add.at(counts[number], (sample.classes[known], bins), 1)
        return cls(edges, counts)

    def fits(self, inputs: Sequence[Input], values: np.ndarray) -> bool:
        """Return whether some sources could be more of the training rows."""
        return self._distance(inputs, values) <= _MAX_DISTANCE

    def _distance(self, inputs: Sequence[Input], values: np.ndarray) -> float:
        """Return the largest total variation between a catalogue and the best mix of classes.

        What sampling alone would give is taken off.
        """
        found = np.zeros((len(self.edges), BINS))
        for total, edges, row in zip(found, self.edges, _quantities(inputs, values), strict=True):
            total += np.bincount(np.searchsorted(edges, row[row == row]), minlength=BINS)
        trained, sizes = self.counts.sum(axis=(1, 2)), found.sum(axis=1)
        if not (used := (trained > 0) & (sizes > 0)).any():
            return 0.0
        # Classes differ in how often they have a colour, so each is weighted by that too.
        rates = self.counts[used] / self.counts.sum(axis=2).max(axis=0).clip(1)[:, None]
        shapes = rates / rates.sum(axis=2, keepdims=True).clip(1e-9)
        likelihoods = shapes.swapaxes(0, 1).reshape(len(CLASSES), -1)
        shares = fit_shares(likelihoods, np.full(len(CLASSES), 1 / 3), found[used].ravel())
        expected = shares @ rates + 1e-12
        expected /= expected.sum(axis=1, keepdims=True)
        distances = np.abs(found[used] / sizes[used, None] - expected).sum(axis=1) / 2
        return float((distances - 1.5 * np.sqrt(1 / sizes[used] + 1 / trained[used])).max())


def _quantities(inputs: Sequence[Input], values: np.ndarray) -> list[np.ndarray]:
    colours = [values[blue] - values[red] for blue, red in colour_pairs(inputs)]
    return [values[reference_index(inputs) or 0], *colours]
