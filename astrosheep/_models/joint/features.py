"""From magnitudes with gaps to the network's inputs, on NumPy and torch arrays alike."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...photometry._inputs import (
    APERTURE,
    Input,
    colour_pairs,
    main_indices,
    reference_index,
    shape_pairs,
)
from ..sample import for_statistics

Array = Any  # Of NumPy or of torch; ``xp`` is the module that goes with it.

SHAPE_SCALE = 0.05  # Magnitudes: about the scatter of psf - model for a point source.
_HUGE = 1e20


class Features(NamedTuple):
    """Colours, shapes and a few magnitudes, squashed by asinh, then a bit for each gap and a 1.

    A gap is first filled from the bands that track it most closely, so that the colours on
    either side still add up to the one across it.

    Attributes
    ----------
    centres : array
        The typical source, as inputs x 1.
    fill_weights : array
        The weight of each input (second axis) in filling each other.
    mixing, offsets, gains : array
        A feature is ``gain * asinh(mixing @ centred inputs + offset)``.
    shapes : array
        The two inputs of each of the first features, which are 0 unless both are measured.
    """

    centres: Array
    fill_weights: Array
    mixing: Array
    offsets: Array
    gains: Array
    shapes: Array

    @property
    def size(self) -> int:
        """The number of features."""
        return len(self.mixing) + len(self.centres) + 1

    def __call__(self, xp: Any, values: Array) -> Array:
        """Return features x sources for inputs x sources."""
        n_terms, shape = len(self.mixing), (len(values) + 1, values.shape[1])
        like = {"dtype": xp.float32, "device": values.device}
        features = xp.empty((self.size, values.shape[1]), **like)
        # Each pass over memory counts, so these have a last row of 1s that adds the constants.
        centred, present = xp.empty(shape, **like), xp.empty(shape, **like)
        centred[-1], present[-1], features[-1] = 1, 1, 1
        present[:-1] = values == values
        xp.subtract(present[-1:], present[:-1], out=features[n_terms:-1])
        inputs = xp.subtract(values, self.centres, out=centred[:-1])
        xp.fmin(inputs, _HUGE * present[-1:], out=inputs)
        inputs *= present[:-1]  # NaN is now 0.

        # A measured input's own weight is so large that nothing is added to it.
        own = _HUGE * xp.eye(len(values), **like)
        fills = self.fill_weights @ inputs
        fills /= xp.hstack([self.fill_weights + own, 1e-12 + 0 * self.centres]) @ present
        inputs += fills
        squashed = features[:n_terms]
        xp.matmul(xp.hstack([self.mixing, self.offsets]), centred, out=squashed)
        xp.arcsinh(squashed, out=squashed)
        squashed *= self.gains
        squashed[: self.shapes.shape[1]] *= present[self.shapes[0]] * present[self.shapes[1]]
        return features

    @classmethod
    def fit(cls, inputs: Sequence[Input], values: np.ndarray) -> "Features":
        """Measure the centres and scales on training rows."""
        values = for_statistics(values).astype(float)
        reference = reference_index(inputs)
        is_band = np.array([item.kind != "extra" for item in inputs])
        centres = np.array([_centre_and_scale(one)[0] for one in values])
        if reference is not None:  # Shallow bands see only bright sources, so go by colour.
            for index in np.flatnonzero(is_band):
                colour = _centre_and_scale(values[index] - values[reference])[0]
                centres[index] = centres[reference] + colour
        centred = values - centres[:, None]
        fill_weights = _fill_weights(centred.clip(-20, 20)) * is_band * is_band[:, None]
        shapes = shape_pairs(inputs)
        fill_weights[np.ix_(main_indices(inputs), [index for index, _ in shapes])] *= 0.02

        unit = np.eye(len(inputs))
        terms = [(unit[a] - unit[b], centres[b] - centres[a], SHAPE_SCALE, 0.5) for a, b in shapes]
        colours, singles = _colours_and_singles(
            inputs, np.isfinite(values).mean(axis=1), fill_weights
        )
        if any(item.family == APERTURE for item in inputs):
            # A table may then have psf magnitudes alone, or beside noisier Petrosian ones.
            further = [index for index, _ in shapes]
            colours, singles = (
                [*colours, *pairwise(further)],
                [*singles, further[len(further) // 2]],
            )
        for first, second, sign in [(*pair, -1) for pair in colours] + [(a, a, 0) for a in singles]:
            centre, scale = _centre_and_scale(centred[first] + sign * centred[second])
            terms.append((unit[first] + sign * unit[second], centre, 2 * scale, 2.0))
        rows, middles, scales, gains = (np.array(part) for part in zip(*terms, strict=True))
        return cls(
            centres[:, None].astype("f4"),
            fill_weights.astype("f4"),
            mixing=(rows / scales[:, None]).astype("f4"),
            offsets=(-middles / scales)[:, None].astype("f4"),
            gains=gains[:, None].astype("f4"),
            shapes=np.array(shapes, np.int64).reshape(-1, 2).T.copy(),
        )


def _centre_and_scale(values: np.ndarray) -> tuple[float, float]:
    values = values[np.isfinite(values)]
    if not len(values):
        return 0.0, 1.0
    centre = float(np.median(values))
    spread = np.abs(values - centre)
    # The mean serves where most values are nearly equal, as with a flag or a stellarity.
    robust_mean = np.minimum(spread, np.quantile(spread, 0.99)).mean()
    return centre, float(max(1.48 * np.median(spread), robust_mean / 2) or spread.max() or 1)


def _fill_weights(centred: np.ndarray) -> np.ndarray:
    """Return weights that fall steeply with the scatter of each two inputs' difference."""
    present, known = np.isfinite(centred).astype(float), np.nan_to_num(centred)
    counts, squares = present @ present.T, np.square(known) @ present.T
    variance = (squares + squares.T - 2 * known @ known.T) / counts.clip(1)
    weights = np.where(counts > 1, (variance.clip(0) + 0.001) ** -2, 0)
    np.fill_diagonal(weights, 0)
    return weights / weights.max(axis=1, keepdims=True).clip(1e-30)


def _colours_and_singles(
    inputs: Sequence[Input], coverage: np.ndarray, fill_weights: np.ndarray
) -> tuple[list[tuple[int, int]], list[int]]:
    """Choose the differences, and the inputs that are also given by themselves."""
    main = main_indices(inputs)
    common = [index for index in main if coverage[index] >= 0.9 * np.median(coverage[main])]
    # Without a preset, the closest input may well be the same band in another aperture.
    closest = [
        (index, int(fill_weights[index].argmax())) for index in main if not inputs[index].survey
    ]
    pairs = [*colour_pairs(inputs), *pairwise(common), *closest]
    colours = {(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]}
    extras = [index for index, item in enumerate(inputs) if item.kind == "extra"]
    singles = {reference_index(inputs), *common[-1:], *extras}
    return sorted(colours), sorted(index for index in singles if index is not None)
