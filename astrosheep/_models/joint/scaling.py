"""Choose a network's features, and measure their centres and scales on training rows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...photometry._inputs import Input, band_indices, band_magnitudes, reference_index
from ..sample import for_statistics
from .features import Features

# The factor and the knee of a feature. Shapes and errors matter most near 0.05 magnitudes.
_SHAPE, _RESIDUAL = (8.0, 0.4), (10.0, 4.0)
_KNEE = 16.0  # Any other feature is nearly linear out to four times its scatter.
_SHAPE_FLOOR = 0.03  # Magnitudes of scatter, so that no one band takes over a shape.
_TIER = 1e5  # A better source of a band's level outweighs the next by this.


def fit_features(inputs: Sequence[Input], values: np.ndarray) -> Features:
    """Return the features of the inputs that some rows have."""
    values = for_statistics(values).astype(float)
    measured = np.isfinite(values).any(axis=1)
    bands = [band for band in band_indices(inputs) if measured[band].any()]
    pairs = [(index, band[0]) for band in bands for index in band[1:]]
    extras = [n for n, item in enumerate(inputs) if item.kind == "extra" and measured[n]]
    rows = [further for further, _ in pairs] + [band[0] for band in bands] + extras
    heads = [inputs[band[0]] for band in bands]
    reference = reference_index(heads) or 0

    levels, centres = band_magnitudes(bands, values), np.zeros(len(inputs))
    for band, level in zip(bands, levels, strict=True):
        # Shallow bands see only bright sources, so go by colour.
        centres[band] = sum(
            _centre_and_scale(v)[0] for v in (level - levels[reference], levels[reference])
        )
    levels -= centres[[band[0] for band in bands], None]
    closeness = _fill_weights(levels.clip(-20, 20))
    # The reference band's survey is always there; another's bands come and go together.
    surveys = np.array([item.survey for item in heads])
    is_core = surveys == surveys[reference : reference + 1]
    closeness *= is_core[:, None] | (surveys[:, None] == surveys)
    filling = np.zeros((len(bands), len(inputs)))
    for number, band in enumerate(bands):
        filling[:, band] = closeness[:, [number]] / np.where(np.arange(len(band)), _TIER, 1)
        filling[number, band] = _TIER ** np.linspace(3, 1, len(band))

    families: dict[object, list[int]] = {}
    for index in extras:
        families.setdefault(inputs[index].family if inputs[index].is_error else index, []).append(
            index
        )
    others = sorted(set(surveys[~is_core]))
    whole = [[n for n in rows if inputs[n].survey == name and n not in extras] for name in others]
    groups = [np.isin(rows, group) for group in [*whole, *bands, *families.values()]]
    pooling = _pooling(inputs, pairs, values)

    # Each term is its weights on the operands, its factor and knee, and its gates.
    operands = np.eye(len(rows) + len(pooling) + len(bands))
    of_input = dict(zip(rows, operands, strict=False))
    of_level, one = operands[len(rows) + len(pooling) :], len(groups) + len(pooling)
    terms: list[tuple[np.ndarray, float, float, tuple[int, ...]]] = [
        (of_input[further] - of_input[main], *_RESIDUAL, (one + 1 + number, one))
        for number, (further, main) in enumerate(pairs)
    ]
    for blue, red in _colours(heads, is_core, closeness):
        needs = tuple(one if is_core[band] else others.index(surveys[band]) for band in (blue, red))
        terms.append((of_level[blue] - of_level[red], *_scaled(levels[blue] - levels[red]), needs))
    if bands:
        terms.append((of_level[reference], *_scaled(levels[reference]), (one, one)))
    terms += [(shape, *_SHAPE, (one, one)) for shape in operands[len(rows) :][: len(pooling)]]
    for index in extras:
        is_error = inputs[index].is_error
        centres[index] = 0 if is_error else _centre_and_scale(values[index])[0]
        terms.append(
            (of_input[index], *(_SHAPE if is_error else _scaled(values[index])), (one, one))
        )

    terms.sort(key=lambda term: term[3] == (one, one))
    weights, factors, knees, gates = (np.array(part) for part in zip(*terms, strict=True))
    return Features(
        np.array(rows, np.int64),
        centres[rows, None].astype("f4"),
        np.array([rows.index(main) for _, main in pairs], np.int64),
        pooling.astype("f4"),
        filling[:, rows].astype("f4"),
        np.array(groups, "f4"),
        (weights * factors[:, None]).astype("f4"),
        knees[:, None].astype("f4"),
        gates[(gates != one).any(axis=1)].T.copy(),
    )


def _scaled(values: np.ndarray) -> tuple[float, float]:
    return _KNEE**0.5 / _centre_and_scale(values)[1], _KNEE


def _pooling(
    inputs: Sequence[Input], pairs: list[tuple[int, int]], values: np.ndarray
) -> np.ndarray:
    """Return families x pairs: weights that fall with the scatter of each band's difference."""
    names = [(inputs[further].survey, inputs[further].family) for further, _ in pairs]
    pooling = np.zeros((len(set(names)), len(pairs)))
    for weights, name in zip(pooling, dict.fromkeys(names), strict=True):
        own = [number for number, other in enumerate(names) if other == name]
        differences = np.ma.masked_invalid([values[pairs[n][0]] - values[pairs[n][1]] for n in own])
        residuals = (differences - np.ma.median(differences, axis=0)).filled(np.nan)
        variances = np.square([_centre_and_scale(one)[1] for one in residuals]) + _SHAPE_FLOOR**2
        weights[own] = variances.max() / variances
    return pooling


def _colours(
    heads: Sequence[Input], is_core: np.ndarray, closeness: np.ndarray
) -> list[tuple[int, int]]:
    """Return the pairs of bands whose differences are features."""
    core, bands = np.flatnonzero(is_core).tolist(), range(len(heads))
    pairs = [*pairwise(bands), *pairwise(core)]
    # Each other survey is tied to the core, whichever of the rest a table has.
    firsts = {heads[band].survey: band for band in reversed(bands) if not is_core[band]}
    pairs += [(band, min(core, key=lambda other: abs(other - band))) for band in firsts.values()]
    # Without a preset, the closest input may well be the same band in another aperture.
    pairs += [(band, int(closeness[band].argmax())) for band in bands if not heads[band].survey]
    return sorted({(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]})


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
    return weights / weights.max(axis=1, keepdims=True, initial=1e-30)
