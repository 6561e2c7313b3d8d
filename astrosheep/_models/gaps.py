"""Blank bands and families of magnitudes at random, so that a model learns to do without them."""

from collections.abc import Sequence

import numpy as np

from ..photometry._cells import blank
from ..photometry._inputs import Input, band_indices, family_indices
from .ranges import enough_photometry


def gap_groups(inputs: Sequence[Input]) -> tuple[list[list[int]], list[list[int]]]:
    """Return the inputs that one source may lack together, and those that a whole table may."""
    optional = [n for n, item in enumerate(inputs) if not item.is_aperture]
    errors = [index for index in optional if inputs[index].is_error]
    extras = [[n] for n in optional if inputs[n].kind == "extra" and n not in errors]
    bands = [
        band + [n for n in errors if inputs[n].name in (f"{inputs[b].name}_error" for b in band)]
        for band in band_indices(inputs)
    ]
    return bands + extras, [f for f in family_indices(inputs) if f[0] in optional]


def random_gaps(
    inputs: Sequence[Input],
    values: np.ndarray,
    band_chance: float | np.ndarray,
    family_chances: float | Sequence[float],
    rng: np.random.Generator,
) -> np.ndarray:
    """Return a copy with gaps, in the sources that can spare them.

    ``band_chance`` may differ by source, and ``family_chances`` by family.
    """
    bands, families = gap_groups(inputs)
    chances = [band_chance] * len(bands) + [*np.broadcast_to(family_chances, len(families))]
    keep = np.ones(values.shape, bool)
    for group, chance in zip(bands + families, chances, strict=True):
        keep[group] &= rng.random(values.shape[1], np.float32) >= chance
    changed = values.copy()
    blank(changed, keep)
    emptied = ~enough_photometry(inputs, changed)
    changed[:, emptied] = values[:, emptied]
    return changed
