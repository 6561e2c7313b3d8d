"""The features of networks in model files of formats 1 and 2, which keep their answers."""

from typing import Any, NamedTuple

import numpy as np

from .features import HUGE, Array


class StoredFeatures(NamedTuple):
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
        values = values[: len(self.centres)]  # A model may have gained inputs since.
        n_terms, shape = len(self.mixing), (len(values) + 1, values.shape[1])
        like = {"dtype": xp.float32, "device": values.device}
        features = xp.empty((self.size, values.shape[1]), **like)
        # Each pass over memory counts, so these have a last row of 1s that adds the constants.
        centred, present = xp.empty(shape, **like), xp.empty(shape, **like)
        centred[-1], present[-1], features[-1] = 1, 1, 1
        present[:-1] = values == values
        xp.subtract(present[-1:], present[:-1], out=features[n_terms:-1])
        inputs = xp.subtract(values, self.centres, out=centred[:-1])
        xp.fmin(inputs, HUGE * present[-1:], out=inputs)
        inputs *= present[:-1]  # NaN is now 0.

        # A measured input's own weight is so large that nothing is added to it.
        own = HUGE * xp.eye(len(values), **like)
        fills = self.fill_weights @ inputs
        fills /= xp.hstack([self.fill_weights + own, 1e-12 + 0 * self.centres]) @ present
        inputs += fills
        squashed = features[:n_terms]
        xp.matmul(xp.hstack([self.mixing, self.offsets]), centred, out=squashed)
        sizes = xp.abs(squashed).clip(0, 1e18)  # Without AVX-512, arcsinh is slow and log is not.
        xp.copysign(xp.log(sizes + xp.sqrt(sizes * sizes + 1)), squashed, out=squashed)
        squashed *= self.gains
        squashed[: self.shapes.shape[1]] *= present[self.shapes[0]] * present[self.shapes[1]]
        return features

    def restricted(self, measured: np.ndarray) -> tuple["StoredFeatures", np.ndarray]:
        """Return all of the features, since these fill in every input that a table lacks."""
        return self, np.arange(self.size)
