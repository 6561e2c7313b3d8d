"""The forward pass and what its outputs mean, on NumPy and torch arrays alike.

Everything is laid out as units x sources, and redshifts are log(1 + z). The layers have no
biases, which would cost a pass over memory each: a constant feature stands in for them.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._blocks import block_slices
from ..estimator import Parts, check_width, parts_under, prefixed
from .features import Array, Features
from .stored_features import StoredFeatures

COMPONENTS = 6
# The output rows. Those about redshift have the galaxy's half first, then the quasar's.
LOGITS = slice(0, 3)  # Under equal class shares.
UNFAMILIAR = 3  # The log-odds that the colours are like no class's.
INTERVALS = slice(4, 8)  # Log distances from the estimate to the 16th and 84th percentiles.
OUTLIER_LOGITS = slice(8, 14)  # That each class's estimate is an outlier, given the true class.
MEANS = slice(14, 14 + 2 * COMPONENTS)
# Log weight - PEAKINESS * log scale.
MIXTURE_LOGITS = slice(MEANS.stop, MEANS.stop + 2 * COMPONENTS)
# Only distributions need these.
SCALES = slice(MIXTURE_LOGITS.stop, MIXTURE_LOGITS.stop + 2 * COMPONENTS)
NEVER = -20.0  # Log-odds.

# The estimate is the mean of the components' means under a sharp softmax of their heights. That
# is nearly the mode, and yet continuous, so that rounding cannot flip it between two peaks.
PEAKINESS, SHARPNESS = 0.75, 6.0
MEAN_UNIT = 0.15
NARROWEST = 0.002
TILE = 4176  # Sources. Not a power of two, at which the units collide in the cache.
MAX_LOG_REDSHIFT = 2.4  # Of log(1 + z), which caps z near 10.


class Network(NamedTuple):
    """The features, the layers' weights, and what is added to the last layer's outputs."""

    features: Features | StoredFeatures
    layers: Sequence[Array]
    offsets: Array

    def converted(self, convert: Callable[[Array], Array]) -> "Network":
        """Return the network with a function applied to each array."""
        features = type(self.features)(*map(convert, self.features))
        return Network(features, [*map(convert, self.layers)], convert(self.offsets))

    def parts(self) -> Parts:
        """Return the arrays, by their names in a model file."""
        layers = {f"layers/{number}": layer for number, layer in enumerate(self.layers)}
        return prefixed("features/", self.features._asdict()) | layers | {"offsets": self.offsets}

    @classmethod
    def from_parts(cls, parts: Parts) -> "Network":
        """Undo `parts`."""
        kind = Features if "features/knees" in parts else StoredFeatures
        features = kind._make(parts[f"features/{name}"] for name in kind._fields)
        stored = parts_under("layers/", parts)
        layers = [np.asarray(stored[str(number)]) for number in range(len(stored))]
        if len(layers) < 2:
            raise ValueError("a network has no hidden layer")
        check_width(layers)
        return cls(features, layers, parts["offsets"])

    def restricted(self, measured: np.ndarray) -> "Network":
        """Return a quicker network, which is the same for sources that have only some inputs."""
        features, kept = self.features.restricted(measured)
        return Network(features, [self.layers[0][:, kept], *self.layers[1:]], self.offsets)

    def logits(self, values: np.ndarray, count: int = LOGITS.stop) -> np.ndarray:
        """Return the class logits for inputs x sources."""
        return self.outputs(np, self.features(np, values), count)

    def outputs(
        self,
        xp: Any,
        hidden: Array,
        count: int = SCALES.stop,
        dropout: Callable[[Array], Array] | None = None,
    ) -> Array:
        """Return the first ``count`` outputs for features x sources."""
        if xp is np:
            return self._in_tiles(hidden, count)
        for weights in self.layers[:-1]:
            hidden = xp.relu_(weights @ hidden)
            hidden = dropout(hidden) if dropout else hidden
        return self.layers[-1][:count] @ hidden + self.offsets[:count]

    def _in_tiles(self, features: np.ndarray, count: int) -> np.ndarray:
        """Do `outputs` for as many sources at a time as stay in the processor's cache."""
        last, n_sources = np.hstack([self.layers[-1], self.offsets])[:count], features.shape[1]
        outputs = np.empty((len(last), n_sources), np.float32)
        room = np.empty((2, (max(map(len, self.layers)) + 1) * min(TILE, n_sources)), np.float32)
        zero = np.zeros_like(room[0])  # NumPy's maximum is far slower against a scalar.
        for tile in block_slices(n_sources, TILE):
            hidden, width = features[:, tile], tile.stop - tile.start
            for depth, weights in enumerate(self.layers[:-1]):
                flat = room[depth % 2, : len(weights) * width]
                hidden = np.matmul(weights, hidden, out=flat.reshape(-1, width))
                np.maximum(flat, zero[: len(flat)], out=flat)
            hidden = room[depth % 2, : flat.size + width].reshape(-1, width)
            hidden[-1] = 1  # This row adds the offsets, which spares a pass over the outputs.
            np.matmul(last, hidden, out=outputs[:, tile])
        return outputs


def softmax(xp: Any, logits: Array) -> Array:
    """Return the softmax over the last axis but one."""
    powers = _powers(xp, logits)
    return powers / powers.sum(axis=-2, keepdims=True)


def _powers(xp: Any, logits: Array, sharpness: float = 1.0) -> Array:
    below = logits - xp.amax(logits, axis=-2, keepdims=True)
    if sharpness != 1:
        below *= sharpness
    # The floor keeps the result clear of subnormal numbers, which are slow.
    if xp is np:
        return np.exp(below.clip(-60, 0, out=below), out=below)
    return xp.exp(below.clip(-60, 0))


def per_class(outputs: Array, rows: slice) -> Array:
    """Return some outputs as (galaxy, quasar) x values x sources."""
    return outputs[rows].reshape(2, -1, outputs.shape[-1])


def mixture(xp: Any, outputs: Array) -> tuple[Array, Array, Array]:
    """Return the logits, means and scales of each class's mixture of logistic distributions."""
    log_scales = per_class(outputs, SCALES).clip(-9, 2)
    logits = per_class(outputs, MIXTURE_LOGITS) + PEAKINESS * log_scales
    return logits, MEAN_UNIT * per_class(outputs, MEANS), xp.exp(log_scales) + NARROWEST


def estimates(xp: Any, outputs: Array) -> Array:
    """Return the redshift if it is a galaxy, and if it is a quasar."""
    gates = _powers(xp, per_class(outputs, MIXTURE_LOGITS), SHARPNESS)
    means = xp.einsum("cks,cks->cs", gates, per_class(outputs, MEANS)) / gates.sum(axis=1)
    return (MEAN_UNIT * means).clip(0, MAX_LOG_REDSHIFT)


def interval(xp: Any, centres: Array, log_reaches: Array) -> tuple[Array, Array]:
    """Return the 16th and 84th percentiles about some estimates, from their `INTERVALS`."""
    reaches = xp.exp(log_reaches.clip(-9, 1))
    return centres - reaches[..., 0, :], centres + reaches[..., 1, :]
