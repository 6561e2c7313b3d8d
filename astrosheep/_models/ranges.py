"""The magnitudes and colours that training covers, and the warning flag for every method."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._schema.flags import WarningFlag
from ..photometry._inputs import (
    Input,
    band_indices,
    colour_pairs,
    first_known,
    main_indices,
    reference_index,
    shape_pairs,
)
from ..photometry._plan import Block

TAIL = 0.001  # The share of training rows left outside each end of a range.
FAINT_TAIL = 0.005  # For the reference band, whose faintest rows are mostly failed photometry.
COLOUR_MARGIN = 0.1  # Of the range's width.
MAGNITUDE_MARGIN = 1.0  # In magnitudes, for all but the reference band.
SAFE_RATIO = 0.001  # Training rows for each catalogue row, from VEXAS section 6.1.
RATIO_BIN = 0.25


def enough_photometry(inputs: Sequence[Input], values: np.ndarray) -> np.ndarray:
    """Return the rows with two measured bands or, for a model without two, any input."""
    return _has_enough(band_indices(inputs), values == values)


def _has_enough(bands: Sequence[Sequence[int]], present: np.ndarray) -> np.ndarray:
    return (
        np.asarray(present.any(axis=0)) if len(bands) < 2 else _bands_present(bands, present) >= 2
    )


def _bands_present(bands: Sequence[Sequence[int]], present: np.ndarray) -> np.ndarray:
    """Return how many of some groups of inputs each source has a value in."""
    count = np.zeros(present.shape[1], np.min_scalar_type(2 * len(bands)))
    for band in bands:
        count += functools.reduce(np.logical_or, [present[n] for n in band]).view(np.uint8)
    return count


@dataclass(frozen=True)
class SafeRanges:
    """The lower and upper limit of each input, and of each colour and shape.

    ``usual_bands`` has the inputs of each band that most training rows had.
    """

    inputs: tuple[Input, ...]
    magnitudes: np.ndarray
    colours: np.ndarray
    usual_bands: Sequence[Sequence[int]] = ()

    @classmethod
    def fit(
        cls, inputs: tuple[Input, ...], values: np.ndarray, catalogue: np.ndarray | None = None
    ) -> "SafeRanges":
        """Measure the ranges on training rows, beside the catalogue to classify if given."""
        reference = reference_index(inputs)
        magnitudes = np.array([_central_range(row) for row in values])
        for index, item in enumerate(inputs):
            margin = np.ptp(magnitudes[index]) if item.kind == "extra" else MAGNITUDE_MARGIN
            magnitudes[index] += [-margin, margin]
        if reference is not None:
            magnitudes[reference] = (
                _central_range(values[reference], FAINT_TAIL)
                if catalogue is None
                else _range_by_ratio(values[reference], catalogue[reference])
            )
        pairs = colour_pairs(inputs) + shape_pairs(inputs)
        colours = np.array([_central_range(values[a] - values[b]) for a, b in pairs]).reshape(-1, 2)
        colours += COLOUR_MARGIN * np.diff(colours) * [-1, 1]
        usual = [[n] for n in main_indices(inputs) if np.isfinite(values[n]).mean() > 0.5]
        return cls(inputs, magnitudes.astype("f4"), colours.astype("f4"), usual)

    def to_json(self) -> dict[str, Any]:
        """Return the limits as a model file holds them."""
        limits = {"magnitudes": self.magnitudes.tolist(), "colours": self.colours.tolist()}
        return limits | {"usual_bands": self.usual_bands}

    @classmethod
    def from_json(cls, inputs: tuple[Input, ...], stored: dict[str, Any]) -> "SafeRanges":
        """Undo `to_json`."""
        limits = (np.array(stored[key], "f4").reshape(-1, 2) for key in ("magnitudes", "colours"))
        return cls(inputs, next(limits), next(limits), stored["usual_bands"])

    def joined(self, earlier: "SafeRanges", values: np.ndarray) -> "SafeRanges":
        """Return earlier ranges, widened to these wherever the rows that gave these had values."""
        colours = values[self._pairs[0]] - values[self._pairs[1]]

        def widen(old: np.ndarray, new: np.ndarray, rows: np.ndarray) -> np.ndarray:
            new = np.where(np.isfinite(rows).any(axis=1, keepdims=True), new, old)
            return np.column_stack([np.minimum(old, new)[:, 0], np.maximum(old, new)[:, 1]])

        return SafeRanges(
            self.inputs,
            widen(earlier.magnitudes, self.magnitudes, values),
            widen(earlier.colours, self.colours, colours),
            earlier.usual_bands or self.usual_bands,
        )

    @property
    def reference(self) -> tuple[str, float, float] | None:
        """The name and safe range of the magnitude nearest to the r band."""
        index = reference_index(self.inputs)
        if index is None:
            return None
        brightest, faintest = self.magnitudes[index].tolist()
        return self.inputs[index].name, brightest, faintest

    @cached_property
    def _pairs(self) -> np.ndarray:
        pairs = colour_pairs(self.inputs) + shape_pairs(self.inputs)
        return np.array(pairs, int).reshape(-1, 2).T

    @cached_property
    def _bands(self) -> list[list[int]]:
        return band_indices(self.inputs)

    def flags(
        self, block: Block, others: Iterable[tuple[WarningFlag, np.ndarray | None]] = ()
    ) -> np.ndarray:
        """Return each source's `WarningFlag`, given any other flags and the rows that have each."""
        values = block.values
        present = values == values
        measured = present.any(axis=1).tolist()
        bands, extras, colours = (np.zeros(values.shape[1], bool) for _ in range(3))
        for index, (item, limits) in enumerate(
            zip(self.inputs, self.magnitudes.tolist(), strict=True)
        ):
            if measured[index] and not item.is_error:
                _mark_outside(extras if item.kind == "extra" else bands, values[index], *limits)
        for (first, second), limits in zip(
            self._pairs.T.tolist(), self.colours.tolist(), strict=True
        ):
            if measured[first] and measured[second]:
                _mark_outside(colours, values[first] - values[second], *limits)
        flags = bands.view(np.int8)
        self._flag_by_nearest_band(values, present, flags)
        usual = _bands_present(self.usual_bands, present)
        for flag, applies in [
            (WarningFlag.OUTSIDE_COLOURS, colours | extras),
            (WarningFlag.FEW_BANDS, 2 * usual < len(self.usual_bands)),
            (WarningFlag.NOISY, block.noisy),
            (WarningFlag.SURVEY_REJECTED, block.rejected),
            *others,
        ]:
            if applies is not None:
                np.maximum(flags, applies.view(np.int8) * np.int8(flag), out=flags)
        flags[np.flatnonzero(~_has_enough(self._bands, present))] = (
            WarningFlag.TOO_LITTLE_PHOTOMETRY
        )
        return flags

    @cached_property
    def _near_reference(self) -> tuple[list[int], list[int], list[int]]:
        """The reference's survey's optical inputs, nearest first; its family's; and its band's."""
        index = reference_index(self.inputs)
        if index is None or not (own := self.inputs[index]).is_optical:
            return [], [], []
        near = [n for n, i in enumerate(self.inputs) if i.is_optical and i.survey == own.survey]
        near.sort(key=lambda n: (n != index, abs(self.inputs[n].wavelength - own.wavelength)))
        family = [n for n in near if self.inputs[n].family == own.family]
        return near, family, [n for n in near if self.inputs[n].band == own.band]

    def _flag_by_nearest_band(
        self, values: np.ndarray, present: np.ndarray, flags: np.ndarray
    ) -> None:
        """In rows that lack the reference, hold the nearest magnitude, and its family's, to it.

        A row that has only other families, with that band among them, has their ranges instead.
        """
        near, family, band = self._near_reference
        if not near or present[near[0]].all():
            return
        lacking = ~present[near[0]] & (present[family].any(axis=0) | ~present[band].any(axis=0))
        rows, (brightest, faintest) = np.flatnonzero(lacking), self.magnitudes[near[0]]
        some = values[: max(near) + 1].take(rows, axis=1, mode="wrap")
        for order in (near, family):
            nearest = first_known(some, order)
            outside = (nearest < brightest) | (nearest > faintest)
            flags[rows[outside]] = WarningFlag.OUTSIDE_MAGNITUDES


def _mark_outside(marks: np.ndarray, values: np.ndarray, lowest: float, highest: float) -> None:
    marks |= values < lowest
    marks |= values > highest


def _central_range(values: np.ndarray, upper_tail: float = TAIL) -> np.ndarray:
    values = values[np.isfinite(values)]
    if not len(values):
        return np.array([-99.0, 99.0])
    return np.quantile(values, [TAIL, 1 - upper_tail]).astype(float)


def _range_by_ratio(training: np.ndarray, catalogue: np.ndarray) -> tuple[float, float]:
    """Return the run of magnitudes, about the training peak, that training samples well enough."""
    training = training[np.isfinite(training)]
    first, last = np.floor(np.array([training.min(), training.max()]) / RATIO_BIN)
    edges = np.arange(first - 1, last + 3) * RATIO_BIN  # With an empty bin at each end.
    trained, wanted = (np.histogram(rows, edges)[0] for rows in (training, catalogue))
    unsafe = np.flatnonzero(trained <= SAFE_RATIO * wanted)
    peak = np.argmax(trained)
    if peak in unsafe:
        raise ValueError(
            f"The training rows are under {SAFE_RATIO:.1%} of the catalogue's even where they are "
            "densest, so no magnitude is safe. Add labels, or leave out catalogue=."
        )
    return edges[unsafe[unsafe < peak].max() + 1], edges[unsafe[unsafe > peak].min()]
