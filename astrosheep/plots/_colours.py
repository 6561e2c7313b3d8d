"""Colour-colour and colour-magnitude contours of each class."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from .._schema.classes import CLASSES
from .._schema.result import DEFAULT_CONFIDENCE
from ..catalog._catalogue import Source
from ._bands import Band, Bands
from ._binning import COLOURS, MAGNITUDES, Histogram, centres, widened
from ._diagram import Diagram, plot
from ._rows import Layout, Rows
from ._style import COLOUR, LEGEND, LITERAL, PLURAL, short

ENCLOSED = (0.9, 0.75, 0.5)
_FEWEST_FOR_CONTOURS = 50

Quantity = Sequence[Band]  # One band for a magnitude, or two for a colour.


def colour_colour(
    result: Source,
    x: tuple[str, str] | None = None,
    y: tuple[str, str] | None = None,
    *,
    min_confidence: float = DEFAULT_CONFIDENCE,
    label: str | None = None,
    prefix: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw the contours that hold 50, 75 and 90% of each class, in two colours.

    A class of under 50 rows is drawn as points. Rows are counted on a fixed grid, so memory does
    not grow with the table: -8 to 12 in colour (steps of 1/64), -9 to 40 in magnitude (1/16) and,
    in other plots, 0 to 8 in redshift (1/128). The axes then zoom to the bulk of each class.

    Parameters
    ----------
    result : `~astropy.table.Table`, iterable of tables, or path
        A classified catalogue.
    x, y : pair of str, optional
        Bands or magnitude columns, as in ``("W1", "W2")``. By default, the two bluest colours.
    min_confidence : float, optional
        Rows of lower ``confidence`` are left out.
    label : str, optional
        A column of true classes to use in place of the predicted ones.
    prefix : str, optional
        The prefix that the table was classified with.
    ax : `~matplotlib.axes.Axes`, optional
        By default, those of a new figure. A plot with several panels divides their space.

    Returns
    -------
    `~matplotlib.axes.Axes`
    """
    return plot(
        lambda layout: colour_contours(layout, x, y),
        result,
        ax,
        min_confidence=min_confidence,
        drawn_by=label,
        prefix=prefix,
    )


def colour_magnitude(
    result: Source,
    colour: tuple[str, str] | None = None,
    band: str | None = None,
    *,
    min_confidence: float = DEFAULT_CONFIDENCE,
    label: str | None = None,
    prefix: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw the contours that hold 50, 75 and 90% of each class, in a colour and a magnitude.

    Parameters
    ----------
    result : `~astropy.table.Table`, iterable of tables, or path
        A classified catalogue.
    colour : pair of str, optional
        Bands or magnitude columns. By default g - r, or the survey's nearest to it.
    band : str, optional
        The magnitude. By default r, or the survey's nearest to it.
    min_confidence, label, prefix, ax : optional
        As for `colour_colour`.

    Returns
    -------
    `~matplotlib.axes.Axes`
    """
    return plot(
        lambda layout: magnitude_contours(layout, colour, band),
        result,
        ax,
        min_confidence=min_confidence,
        drawn_by=label,
        prefix=prefix,
    )


class Contours(Diagram):
    """The density of each class in a colour and in another colour or a magnitude."""

    def __init__(self, layout: Layout, x: Quantity, y: Quantity) -> None:
        self._quantities = x, y
        self._selection = layout.need_classes()
        layout.need_bands(*x, *y)
        self.histogram = Histogram(len(CLASSES), COLOURS, COLOURS if len(y) == 2 else MAGNITUDES)

    def add(self, rows: Rows) -> None:
        """Count some rows."""
        values = [
            rows.magnitude(first) - rows.magnitude(*second) if second else rows.magnitude(first)
            for first, *second in self._quantities
        ]
        self.histogram.add(rows.classes(), *values)

    def draw(self, ax: Axes) -> None:
        """Draw contours, or points for a class with too few rows."""
        spans = [widened(self.histogram.span(dimension, 0.02), 0.2) for dimension in (0, 1)]
        x_edges, y_edges, counts = self.histogram.window(spans, 150)
        x, y, totals = centres(x_edges), centres(y_edges), self.histogram.totals
        handles = []
        for code in np.flatnonzero(totals):
            colour, layer = COLOUR[code], counts[code]
            if layer.sum() < _FEWEST_FOR_CONTOURS or min(layer.shape) < 3:
                columns, lines = np.nonzero(layer)
                ax.plot(x[columns], y[lines], ".", color=colour, markersize=4)
            else:
                _draw_contours(ax, x, y, layer, totals[code], colour)
            name = f"{PLURAL[code]} ({totals[code]:,})"
            handles.append(Patch(facecolor=to_rgba(colour, 0.45), edgecolor=colour, label=name))
        names = [" \N{MINUS SIGN} ".join(short(b.label, 20) for b in q) for q in self._quantities]
        ax.set_xlabel(f"{names[0]} (mag)", **LITERAL)
        ax.set_ylabel(f"{names[1]} (mag)", **LITERAL)
        ax.set(xlim=spans[0], ylim=spans[1] if len(self._quantities[1]) == 2 else spans[1][::-1])
        ax.legend(handles=handles, title=self._selection, **LEGEND)


def _draw_contours(
    ax: Axes, x: np.ndarray, y: np.ndarray, counts: np.ndarray, total: int, colour: str
) -> None:
    density = smoothed(counts)
    levels = enclosing_levels(density, counts, total)
    fills = [to_rgba(colour, alpha) for alpha in (0.08, 0.22, 0.45)][-len(levels) :]
    filled = ax.contourf(x, y, density.T, [*levels, 2 * density.max()], colors=fills)
    # Unlike a contour set, a line is something that the legend keeps clear of.
    outlines = [np.vstack([ring, [np.nan] * 2]) for rings in filled.allsegs for ring in rings]
    ax.plot(*np.vstack(outlines).T, color=colour, linewidth=0.8)


def smoothed(counts: np.ndarray) -> np.ndarray:
    """Return a grid of counts smoothed by Scott's rule, along a locus more than across it."""
    cells = np.nonzero(counts)
    weights = counts[cells]
    quartiles = np.array(
        [np.quantile(axis, [0.25, 0.75], weights=weights, method="inverted_cdf") for axis in cells]
    )
    widths = np.diff(quartiles)[:, 0] / 1.349 * weights.sum() ** (-1 / 6)  # Outliers sway none.
    widths *= 0.65  # The rule is for one Gaussian, and would blur the stellar locus.
    moments = np.cov(cells, aweights=weights, ddof=0) + np.eye(2)
    slant = moments[0, 1] / np.sqrt(moments.diagonal().prod())
    shape = 2 * counts.shape[0], 2 * counts.shape[1]  # Padded, so that nothing wraps round.
    u, v = 2 * np.pi * np.fft.fftfreq(shape[0])[:, None], 2 * np.pi * np.fft.rfftfreq(shape[1])
    a, b = widths[0] * u, widths[1] * v
    kernel = np.exp(-(a**2 + 2 * slant * a * b + b**2 + u**2 + v**2) / 2)  # At least a cell wide.
    return np.fft.irfft2(np.fft.rfft2(counts, shape) * kernel)[: counts.shape[0], : counts.shape[1]]


def enclosing_levels(density: np.ndarray, counts: np.ndarray, total: int) -> np.ndarray:
    """Return the rising densities above which lie the `ENCLOSED` shares of so many rows."""
    density, counts = density[counts > 0], counts[counts > 0]
    falling = np.argsort(-density)
    ranks = np.searchsorted(counts[falling].cumsum(), np.multiply(ENCLOSED, total))
    return np.unique(0.999 * density[falling[ranks.clip(max=len(falling) - 1)]])


def magnitude_contours(
    layout: Layout,
    colour: tuple[str, str] | None = None,
    band: str | None = None,
) -> Contours:
    """Return the colour-magnitude diagram, by default that of the reference band."""
    bands = layout.bands
    place = bands.main.index(bands.reference) if bands.reference in bands.main else 0
    magnitude = bands[band] if band else bands.reference
    return Contours(layout, _colour(bands, colour, max(place - 1, 0)), [magnitude])


def colour_contours(
    layout: Layout, x: tuple[str, str] | None = None, y: tuple[str, str] | None = None
) -> Contours:
    """Return the colour-colour diagram, by default that of the two bluest colours."""
    return Contours(layout, _colour(layout.bands, x, 0), _colour(layout.bands, y, 1))


def infrared_contours(layout: Layout, *, with_magnitude: bool) -> Contours:
    """Return a diagram of W1 - W2, with W2 or with the colour from the reference band to W1."""
    w1, w2 = layout.bands.near(3.4), layout.bands.near(4.6)
    if not w1 or not w2 or layout.bands.reference in (w1, w2):
        raise ValueError("The table lacks bands at 3.4 and 4.6 microns, and a bluer one.")
    return Contours(layout, [w1, w2], [w2] if with_magnitude else [layout.bands.reference, w1])


def _colour(bands: Bands, names: tuple[str, str] | None, default: int) -> Quantity:
    """Return the two named bands, or else the pair of neighbours at a place from the blue end."""
    if names is None:
        if len(bands.main) < default + 2:
            raise ValueError(f"This needs {default + 2} bands; the table has {len(bands.main)}.")
        return bands.main[default : default + 2]
    if isinstance(names, str) or len(names) != 2:
        raise ValueError(f"Give a colour as two bands, such as ('g', 'r'), not {names!r}.")
    return [bands[name] for name in names]
