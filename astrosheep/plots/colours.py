"""Colour-colour and colour-magnitude contours of each class."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from ..catalog.classes import CLASSES
from ..sky.counting import Source
from .bands import Band, Bands
from .binning import COLOURS, MAGNITUDES, Histogram, centres, widened
from .diagram import Diagram, plot
from .rows import Layout, Rows
from .style import COLOUR, LEGEND, LITERAL, PLURAL, short

ENCLOSED = (0.95, 0.8, 0.5)
_FEWEST_FOR_CONTOURS = 50

Quantity = Sequence[Band]  # One band for a magnitude, or two for a colour.


def colour_colour(
    result: Source,
    x: tuple[str, str] | None = None,
    y: tuple[str, str] | None = None,
    *,
    min_confidence: float = 0.7,
    label: str | None = None,
    prefix: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw the contours that hold 50, 80 and 95% of each class, in two colours.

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
        By default, those of a new figure.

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
    min_confidence: float = 0.7,
    label: str | None = None,
    prefix: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw the contours that hold 50, 80 and 95% of each class, in a colour and a magnitude.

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
        spans = [widened(self.histogram.span(dimension, 0.01), 0.2) for dimension in (0, 1)]
        x_edges, y_edges, counts = self.histogram.window(spans, 150)
        x, y, totals = centres(x_edges), centres(y_edges), self.histogram.totals
        handles = []
        for code in np.flatnonzero(totals):
            colour, layer = COLOUR[code], counts[code]
            if layer.sum() < _FEWEST_FOR_CONTOURS or min(layer.shape) < 3:
                columns, lines = np.nonzero(layer)
                ax.plot(x[columns], y[lines], ".", color=colour, markersize=4)
            else:
                density = smoothed(layer).T
                levels = enclosing_levels(density, totals[code])
                fills = [to_rgba(colour, alpha) for alpha in (0.08, 0.22, 0.45)][-len(levels) :]
                ax.contourf(x, y, density, [*levels, 2 * density.max()], colors=fills)
                ax.contour(x, y, density, levels, colors=colour, linewidths=0.9)
            name = f"{PLURAL[code]} ({totals[code]:,})"
            handles.append(Patch(facecolor=to_rgba(colour, 0.45), edgecolor=colour, label=name))
        names = [" \N{MINUS SIGN} ".join(short(b.label, 20) for b in q) for q in self._quantities]
        ax.set_xlabel(f"{names[0]} (mag)", **LITERAL)
        ax.set_ylabel(f"{names[1]} (mag)", **LITERAL)
        ax.set(xlim=spans[0], ylim=spans[1] if len(self._quantities[1]) == 2 else spans[1][::-1])
        ax.legend(handles=handles, title=self._selection, **LEGEND)


def smoothed(counts: np.ndarray) -> np.ndarray:
    """Return a grid of counts smoothed by Scott's rule, with widths that outliers do not sway."""
    from scipy.ndimage import gaussian_filter

    total, widths = counts.sum(), []
    for profile in counts.sum(axis=1), counts.sum(axis=0):
        lower, upper = np.searchsorted(profile.cumsum(), [0.25 * total, 0.75 * total])
        widths.append(max(0.8 * (upper - lower) / 1.349 * total ** (-1 / 6), 0.8))
    return gaussian_filter(counts.astype(float), widths, mode="constant")


def enclosing_levels(density: np.ndarray, total: int) -> np.ndarray:
    """Return the rising densities above which lie the `ENCLOSED` shares of so many rows."""
    falling = np.sort(density[density > 0])[::-1]
    ranks = np.searchsorted(falling.cumsum(), np.multiply(ENCLOSED, total))
    return np.unique(falling[ranks.clip(max=len(falling) - 1)])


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
