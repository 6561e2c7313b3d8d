"""From magnitudes with gaps to the network's inputs, on NumPy and torch arrays alike."""

from typing import Any, NamedTuple

import numpy as np

Array = Any  # Of NumPy or of torch; ``xp`` is the module that goes with it.

HUGE = 1e20
_TINY = 1e-20


class Features(NamedTuple):
    """Colours, shapes, a magnitude and the extras, then a bit for each that is known, and a 1.

    A shape, such as psf - model, is the mean over the bands that have both magnitudes, so one
    band says nearly what five do. A band's level is its main magnitude, or else another
    family's less the shape, or else that of the bands that track it most closely. So the
    colours on either side of a gap still add up to the one across it. A feature of inputs that
    a source lacks is 0, and need not be computed for a table that lacks them.

    Attributes
    ----------
    rows, centres : array
        The inputs that are read, with those of a further family first, and their usual values.
    partners : array
        For each input of a further family, the position in ``rows`` of its band's main one.
    pooling : array
        The weight, at least 1, of each such pair (second axis) in each shape.
    filling : array
        The weight of each input in each band's level.
    groups : array
        The inputs of which any one sets each bit.
    mixing, knees : array
        A feature is ``x / sqrt(knee + |x|)``, where ``x = mixing @ [inputs, shapes, levels]``.
    gates : array
        Each of the first features is 0 unless two of ``[bits, shapes, 1, pairs]`` are known.
    """

    rows: Array
    centres: Array
    partners: Array
    pooling: Array
    filling: Array
    groups: Array
    mixing: Array
    knees: Array
    gates: Array

    @property
    def size(self) -> int:
        """The number of features."""
        return len(self.mixing) + len(self.groups) + len(self.pooling) + 1

    def __call__(self, xp: Any, values: Array) -> Array:
        """Return features x sources for inputs x sources."""
        like = {"dtype": xp.float32, "device": values.device}
        n_inputs, n_pairs, n_sources = len(self.rows), len(self.partners), values.shape[1]
        room = xp.empty((self.size + n_pairs, n_sources), **like)
        terms, known = room[: len(self.mixing)], room[len(self.mixing) :]
        operands = xp.empty((self.mixing.shape[1], n_sources), **like)
        inputs, levels = operands[:n_inputs], operands[n_inputs + len(self.pooling) :]
        one, present = room[self.size - 1 : self.size], xp.empty(inputs.shape, **like)
        one[:] = 1
        xp.subtract(values[self.rows], self.centres, out=inputs)
        present[:] = inputs == inputs
        xp.fmin(inputs, HUGE * one, out=inputs)
        inputs *= present  # NaN is now 0.

        xp.matmul(self.groups, present, out=known[: len(self.groups)])
        if n_pairs:
            further, shapes = inputs[:n_pairs], operands[n_inputs : n_inputs + len(self.pooling)]
            paired = xp.multiply(present[:n_pairs], present[self.partners], out=room[self.size :])
            totals = xp.matmul(self.pooling, paired, out=known[len(self.groups) : -n_pairs - 1])
            xp.matmul(self.pooling, (further - inputs[self.partners]) * paired, out=shapes)
            shapes /= totals + _TINY
            further -= shapes[self.pooling.argmax(0)] * present[:n_pairs]
        bits = known[: -n_pairs - 1]
        xp.minimum(bits, one, out=bits)
        xp.matmul(self.filling, inputs, out=levels)
        levels /= self.filling @ present + _TINY

        xp.matmul(self.mixing, operands, out=terms)
        terms[: self.gates.shape[1]] *= known[self.gates[0]] * known[self.gates[1]]
        roots = xp.abs(terms)
        roots += self.knees
        terms /= xp.sqrt(roots, out=roots)
        return room[: self.size]

    def restricted(self, measured: np.ndarray) -> tuple["Features", np.ndarray]:
        """Return the features that can be other than 0 given some inputs, and their positions."""
        live = measured[self.rows]
        further = live[: len(self.partners)]
        shapes, bits = self.pooling @ (further & live[self.partners]) > 0, self.groups @ live > 0
        # A shape moves all of its family, so each of those inputs stays in a pair.
        pairs = further & (shapes @ self.pooling > 0)
        live[self.partners[pairs]] = True
        known = np.r_[bits, shapes, True, pairs]
        terms = np.abs(self.mixing) @ np.r_[live, shapes, self.filling @ live > 0] > 0
        gated = terms[: self.gates.shape[1]]
        gated &= known[self.gates].all(axis=0)
        levels = self.mixing[terms, len(live) + len(shapes) :].any(axis=0)

        is_paired = np.r_[pairs, np.zeros(len(live) - len(pairs), bool)]
        order = np.r_[np.flatnonzero(is_paired), np.flatnonzero(live & ~is_paired)]
        positions = np.zeros(len(live), int)
        positions[order] = np.arange(len(order))
        operands = np.r_[order, len(live) + np.flatnonzero(np.r_[shapes, levels])]
        fewer = Features(
            self.rows[order],
            self.centres[order],
            positions[self.partners[pairs]],
            self.pooling[np.ix_(shapes, pairs)],
            self.filling[np.ix_(levels, order)],
            self.groups[np.ix_(bits, order)],
            self.mixing[np.ix_(terms, operands)],
            self.knees[terms],
            (known.cumsum() - 1)[self.gates[:, gated]],
        )
        return fewer, np.flatnonzero(np.r_[terms, bits, shapes, True])
