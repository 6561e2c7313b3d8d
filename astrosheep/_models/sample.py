"""Training rows, as every method receives them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._schema.classes import CLASSES
from ..photometry._inputs import Input

_STATISTICS_ROWS = 100_000


@dataclass(frozen=True)
class Sample:
    """Rows that have enough photometry, from one table or several.

    Attributes
    ----------
    inputs : tuple of Input
        What `values` holds.
    values : ndarray
        Native float32, inputs x sources, NaN where missing.
    classes : ndarray
        Positions in ``CLASSES``. Only a sample given as an option has unlabelled rows.
    redshifts : ndarray
        NaN where unknown.
    origins : ndarray
        The group of tables that each row came from, counted from 0.
    prior : ndarray
        The class mix for which the model's probabilities must hold; 0 for an absent class.
    source_ids : ndarray, optional
        The same number for rows that are altered copies of one source, which no split parts.
    row_weights : ndarray, optional
        How much each row counts: above 0, and about 1 on average.
    """

    inputs: tuple[Input, ...]
    values: np.ndarray
    classes: np.ndarray
    redshifts: np.ndarray
    origins: np.ndarray
    prior: np.ndarray
    source_ids: np.ndarray | None = None
    row_weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: np.ndarray | slice) -> "Sample":
        return replace(
            self,
            values=np.ascontiguousarray(self.values[:, rows]),
            classes=self.classes[rows],
            redshifts=self.redshifts[rows],
            origins=self.origins[rows],
            source_ids=None if self.source_ids is None else self.source_ids[rows],
            row_weights=None if self.row_weights is None else self.row_weights[rows],
        )

    @property
    def ids(self) -> np.ndarray:
        """A number for each row's source."""
        return np.arange(len(self)) if self.source_ids is None else self.source_ids

    @property
    def n_sources(self) -> int:
        """How many different sources the rows show."""
        return len(self) if self.source_ids is None else len(np.unique(self.source_ids))

    @property
    def has_classes(self) -> bool:
        """Whether there are classes to separate, and not only redshifts to learn."""
        return bool(np.count_nonzero(self.prior) > 1)

    @property
    def mixes(self) -> np.ndarray:
        """The class mix of each table, as tables x classes."""
        counts = np.zeros((self.origins.max() + 1, len(CLASSES)))
        np.add.at(counts, (self.origins, self.classes), self._each)
        return counts / counts.sum(axis=1, keepdims=True).clip(1e-300)

    @property
    def weights(self) -> np.ndarray:
        """The `row_weights`, times the factors that bring each table to `prior`."""
        factors = self.prior[self.classes] / self.mixes[self.origins, self.classes]
        return (factors * self._each).astype("f4")

    @property
    def _each(self) -> np.ndarray | int:
        return 1 if self.row_weights is None else self.row_weights

    def balanced_rows(self) -> np.ndarray:
        """Return every row's number, repeated for a table that a larger one would swamp."""
        sizes = np.bincount(self.origins).clip(1)
        repeats = np.sqrt(sizes.max() / sizes).round().astype(int)
        return np.repeat(np.arange(len(self)), repeats[self.origins])

    def row_drawer(self, rng: np.random.Generator) -> Callable[[int], np.ndarray]:
        """Return a function that draws a number of the `balanced_rows`, by their weights."""
        pool, chances = self.balanced_rows(), None
        if self.row_weights is not None:
            chances = self.row_weights[pool].astype(float)
            chances /= chances.sum()
        return lambda count: rng.choice(pool, count, p=chances)

    def split(self, share: float, seed: int) -> tuple["Sample", "Sample"]:
        """Return the rest, and a random share of each class that is at least one row of it."""
        ids, first = np.unique(self.ids, return_index=True)
        chosen = stratified_split(self.classes[first], (1 - share, share), seed)[1]
        held_out = np.isin(self.ids, ids[chosen])
        return self[~held_out], self[held_out]


def stratified_split(classes: np.ndarray, shares: Sequence[float], seed: int) -> list[np.ndarray]:
    """Return the rows of each part, in order, drawn class by class.

    A class of two rows or more is always in both of the first two parts.
    """
    rng, parts = np.random.default_rng(seed), np.zeros(len(classes), np.int8)
    for code in np.unique(classes):
        rows = rng.permutation(np.flatnonzero(classes == code))
        sizes = [round(len(rows) * share / sum(shares)) for share in shares[1:]]
        sizes[0] = max(sizes[0], 1)
        numbers = np.repeat(np.arange(1, len(shares)), sizes)[: len(rows) - 1]
        parts[rows[: len(numbers)]] = numbers
    return [np.flatnonzero(parts == part) for part in range(len(shares))]


def even_subset(targets: np.ndarray, most: int) -> np.ndarray:
    """Return up to ``most`` rows, in order, that keep the distribution of classes or redshifts."""
    if len(targets) <= most:
        return np.arange(len(targets))
    steps = np.linspace(0, len(targets) - 1, most).round().astype(int)
    return np.sort(np.argsort(targets, kind="stable")[steps])


def for_statistics(values: np.ndarray) -> np.ndarray:
    """Return a view of evenly spaced rows of inputs x sources, enough for centres and scales."""
    return values[:, :: max(values.shape[1] // _STATISTICS_ROWS, 1)]
