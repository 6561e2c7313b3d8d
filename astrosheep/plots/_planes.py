"""One source's place among the classes, in planes of two colours."""

import numpy as np
from matplotlib.axes import Axes

from .._results.band_names import band_label
from .._results.explanation import Explanation, colour_indices, only_bands
from .._schema.classes import GALAXY, QSO, STAR
from ..photometry._inputs import Input
from ._style import (
    COLOUR,
    LITERAL,
    short,
)

_MOST_NEIGHBOURS = 4000
_SIMILAR_MAGNITUDE = 1.0
_GRID = 48


def colour_planes(source: Explanation) -> list[list[int]]:
    """Return the bands of two planes: the bluest colours, and the infrared or else the reddest."""
    inputs = source.plan.model.inputs
    bands = colour_indices(inputs, source.values)
    infrared = [n for n in bands if inputs[n].is_mid_infrared]
    optical = [n for n in bands if inputs[n].is_optical] or bands
    planes = [optical[:3], optical[-3:]]
    if infrared and optical[-1] not in infrared:
        # g - i against i - W1, in which the three classes lie well apart.
        g, i = (min(optical, key=lambda n: abs(inputs[n].wavelength - at)) for at in (0.48, 0.8))
        planes[1] = [g, i, infrared[0]] if g != i else [i, *infrared[:2]]
    planes = [plane for plane in planes if len({*plane}) == 3]
    return planes[:1] if planes[:1] == planes[1:] else planes


def draw_plane(
    source: Explanation, bands: list[int], others: np.ndarray, classes: np.ndarray, ax: Axes
) -> None:
    """Draw the source in two colours, with those ``others`` that are about as bright."""
    items, own = [source.plan.model.inputs[n] for n in bands], source.values[bands]
    near = np.abs(others[1] - own[1]) < _SIMILAR_MAGNITUDE
    rows = np.flatnonzero(near & np.isfinite(others).all(axis=0))[:_MOST_NEIGHBOURS]
    points, place = -np.diff(others[:, rows], axis=0), -np.diff(own)
    spans = [_colour_range(items[n], items[n + 1], place[n]) for n in (0, 1)]
    if source.plan.model.method != "sheep":  # Its trees have not learned to do with three bands.
        _shade_classes(source, bands, spans, ax)
    size = float(np.clip(110 / np.sqrt(len(rows) or 1), 2.4, 6))
    for code in (GALAXY, STAR, QSO):
        ax.plot(*points[:, classes[rows] == code], ".", color=COLOUR[code], ms=size, mew=0)
    ax.plot(*place, "*", color="black", markeredgecolor="white", markersize=15, mew=0.8)
    ax.set(xlim=spans[0], ylim=spans[1])
    names = [short(band_label(item), 14) for item in items]
    for n, axis in enumerate((ax.xaxis, ax.yaxis)):
        system = " (Vega)" if items[n].vega_offset else " (AB \N{MINUS SIGN} Vega)"
        system *= bool(items[n + 1].vega_offset)
        axis.set_label_text(" \N{MINUS SIGN} ".join(names[n : n + 2]) + system, **LITERAL)
    ax.set_title(f"Colours near {names[1]} = {own[1]:.1f}", size="medium", **LITERAL)


def _shade_classes(
    source: Explanation, bands: list[int], spans: list[tuple[float, float]], ax: Axes
) -> None:
    """Shade a plane by the class that its two colours favour alone, at the source's magnitude."""
    (blue, middle, red), inputs = bands, source.plan.model.inputs
    x, y = np.meshgrid(*(np.linspace(*span, _GRID) for span in spans))
    grid = np.repeat(only_bands(inputs, source.values, bands)[:, None], x.size, axis=1)
    grid[blue], grid[red] = grid[middle] + x.ravel(), grid[middle] - y.ravel()
    odds = source.log_posterior(grid) - source.plan.part.counts(inputs, grid)
    p = np.exp(odds - np.logaddexp.reduce(odds, axis=0)).reshape(-1, *x.shape)
    for code, own in enumerate(p):
        lead = own - np.delete(p, code, axis=0).max(axis=0)
        ax.contourf(x, y, lead, [0, 1.1], colors=COLOUR[code], alpha=0.16)


def _colour_range(blue: Input, red: Input, own: float) -> tuple[float, float]:
    """Return the colours from a hot star's to a cool one's, and at least around the source's."""
    if not (blue.wavelength and red.wavelength):
        return own - 1.5, own + 1.5
    # The colour of a spectrum whose flux density goes as a power of the wavelength.
    per_power = 2.5 * np.log10(red.wavelength / blue.wavelength)
    flat = red.vega_offset - blue.vega_offset
    low, high = (
        (-2, 9.5) if red.is_optical else (-3.2, 3.5) if blue.is_mid_infrared else (-1.5, 2.2)
    )
    margin = 0.12 * (high - low) * per_power
    return min(flat + low * per_power, own - margin), max(flat + high * per_power, own + margin)
