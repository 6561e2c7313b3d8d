"""The autoencoder of appendix C, as it runs on NumPy, and its file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..._blocks import block_slices
from ...photometry._inputs import Input, band_indices
from .. import storage
from ..estimator import Parts, Report, check_width
from ..ranges import enough_photometry

# Each layer is a matrix of outputs x inputs, with the bias as a further last column.
Layers = tuple[np.ndarray, ...]

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772
_MAX_OFFSET = 10.0  # Offsets beyond this are clipped, to limit the effect of one bad value.
_BLOCK_ROWS = 8192


def apply_layer(layer: np.ndarray, signal: np.ndarray) -> np.ndarray:
    """Return a layer's outputs x rows, before any activation."""
    return layer[:, :-1] @ signal + layer[:, -1:]


def layer_parts(prefix: str, layers: Layers) -> Parts:
    """Name some layers for a model file."""
    return {f"{prefix}layer{depth}": layer for depth, layer in enumerate(layers)}


def read_layers(prefix: str, parts: dict[str, Any]) -> Layers:
    """Undo `layer_parts`."""
    count = sum(name.startswith(f"{prefix}layer") for name in parts)
    layers = tuple(parts[f"{prefix}layer{depth}"] for depth in range(count))
    check_width(layers)
    return layers


@dataclass(frozen=True, eq=False, repr=False)
class Imputer:
    """A trained imputer, from `~astrosheep.vexas.train_imputer` or `Imputer.read`.

    Attributes
    ----------
    inputs : tuple of `~astrosheep.photometry.Input`
        What it reads from a table.
    centre, scale : ndarray
        Each input's median and width, as columns. A magnitude's width is 1.
    layers : tuple of ndarray
        The network's weights.
    scores : dict
        The ``band``, ``rows`` and ``r2`` found on the rows that training held out.
    """

    inputs: tuple[Input, ...]
    centre: np.ndarray
    scale: np.ndarray
    layers: Layers = ()
    scores: Report = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Imputer: {', '.join(item.name for item in self.inputs)}>"

    @cached_property
    def is_band(self) -> np.ndarray:
        """Whether each input is a magnitude, as a column."""
        return np.array([[item.kind != "extra"] for item in self.inputs])

    def encode(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the network's inputs x rows, and the values to which its outputs are offsets.

        It sees each source's shape of spectrum apart from its brightness, and which bands it has.
        """
        missing = np.isnan(values)
        offsets = np.where(missing, 0, (values - self.centre) / self.scale)
        bands = (self.is_band & ~missing).sum(axis=0)
        brightness = (offsets * self.is_band).sum(axis=0) / bands.clip(1)
        shift = brightness * self.is_band
        signal = np.vstack([np.where(missing, 0, offsets - shift), missing, brightness / 2])
        return signal.clip(-_MAX_OFFSET, _MAX_OFFSET), self.centre + shift

    def fill(self, values: np.ndarray) -> np.ndarray:
        """Return a copy of inputs x rows with every gap filled.

        It works in float64, so that no rounding that depends on a row's block is left in the
        float32 result to tip a tree's threshold or the choice of a neighbour.
        """
        filled, gappy = values.copy(), np.flatnonzero(np.isnan(values).any(axis=0))
        for part in block_slices(len(gappy), _BLOCK_ROWS):
            rows = gappy[part]
            block = values[:, rows]
            filled[:, rows] = np.where(np.isnan(block), self._reconstruct(block), block)
        return filled

    def _reconstruct(self, values: np.ndarray) -> np.ndarray:
        signal, base = self.encode(values)
        hidden = signal
        for layer in self.layers[:-1]:
            hidden = apply_layer(layer, hidden)
            below = _SELU_ALPHA * (np.exp(np.minimum(hidden, 0)) - 1)
            hidden = _SELU_SCALE * (np.maximum(hidden, 0) + below)
        return base + self.scale * apply_layer(self.layers[-1], np.vstack([hidden, signal]))

    def hide_each_band(self, values: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Yield each band's matrix row, the sources that can spare it, and those without it."""
        for rows in band_indices(self.inputs):
            hidden = values.copy()
            hidden[rows] = np.nan
            sources = np.isfinite(values[rows[0]]) & enough_photometry(self.inputs, hidden)
            if sources.any():
                yield rows[0], np.flatnonzero(sources), hidden[:, sources]

    def parts(self) -> Parts:
        """Return the arrays that a model file holds."""
        scaling = {"imputer/centre": self.centre, "imputer/scale": self.scale}
        return scaling | layer_parts("imputer/", self.layers)

    @classmethod
    def from_parts(
        cls, inputs: tuple[Input, ...], reports: dict[str, Report], parts: dict[str, Any]
    ) -> "Imputer":
        """Undo `parts`."""
        centre, scale = parts["imputer/centre"], parts["imputer/scale"]
        return cls(inputs, centre, scale, read_layers("imputer/", parts), reports["imputation"])

    def write(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Save the imputer as a model file. A failed write leaves any old file whole.

        Parameters
        ----------
        path : str or path-like
            The file, by custom with the suffix ``.sheep``.
        overwrite : bool
            Whether to replace a file that exists.
        """
        manifest = {
            "method": "imputer",
            "inputs": self.inputs,
            "reports": {"imputation": self.scores},
        }
        storage.write_members(storage.pack(manifest, self.parts()), path, overwrite=overwrite)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Imputer":
        """Open an imputer's own file, or take the imputer from that of a "vexas" model.

        Parameters
        ----------
        path : str or path-like
            A file made by `Imputer.write` or `astrosheep.Model.write`.

        Returns
        -------
        Imputer
        """
        members = storage.read_members(Path(path).expanduser())
        if "imputer/centre.npy" not in members:
            raise no_imputer(path)
        try:
            manifest, parts = storage.unpack(members)
            inputs = manifest["inputs"]
            imputer = cls.from_parts(inputs, manifest["reports"], parts)
            if not np.isfinite(imputer.fill(np.full((len(inputs), 1), np.nan))).all():
                raise ValueError("it gives no magnitudes")
        except storage.DAMAGE as error:
            raise storage.damaged(path, error) from error
        return imputer


def no_imputer(model: object) -> ValueError:
    """Return the error for a model of another method."""
    return ValueError(
        f"{model} has no imputer. Make one with astrosheep.vexas.train_imputer(table), or use a "
        "model from train(table, method='vexas')."
    )


def r_squared(true: np.ndarray, imputed: np.ndarray) -> float:
    """Return the coefficient of determination, or NaN if the true values do not vary."""
    variance = np.var(true, dtype=float)
    return float(1 - np.mean((imputed - true) ** 2, dtype=float) / variance) if variance else np.nan
