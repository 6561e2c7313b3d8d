"""The class probabilities: their triangle, and how they differ between two classifications."""

import re
from typing import Any

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from .._schema.classes import CLASSES, GALAXY, PROBABILITY_COLUMNS, QSO, STAR
from .._schema.result import DEFAULT_CONFIDENCE
from ..catalog._catalogue import Source
from ._binning import Axis, Histogram
from ._diagram import Diagram, plot
from ._rows import Layout, Rows
from ._style import (
    COLOUR,
    LITERAL,
    NEUTRAL,
    add_colourbar,
    corner_text,
    draw_counts,
    log_scale,
    short,
    split,
)

_ALMOST_ONE = np.float32(0.99999)  # The last bin takes its upper edge too.
_HEIGHT = np.sqrt(3) / 2
_CORNERS = np.array([[0, 0], [0.5, _HEIGHT], [1, 0]])  # In the order of the classes.
_DISAGREEMENTS = (0.1, 0.5)


def probability_triangle(
    result: Source,
    *,
    min_confidence: float = DEFAULT_CONFIDENCE,
    prefix: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw the sources in each 0.01 x 0.01 cell of probability, with a class at each corner.

    Parameters
    ----------
    result : `~astropy.table.Table`, iterable of tables, or path
        A classified catalogue.
    min_confidence : float, optional
        The probability at which each corner is marked off.
    prefix, ax : optional
        As for `colour_colour`.

    Returns
    -------
    `~matplotlib.axes.Axes`
    """
    return plot(Triangle, result, ax, min_confidence=min_confidence, prefix=prefix)


def probability_differences(
    left: Source,
    right: Table | None = None,
    *,
    radius: Any = "1.5arcsec",
    prefix: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw, for each class, how much two classifications' probabilities differ.

    Parameters
    ----------
    left : `~astropy.table.Table`, iterable of tables, or path
        A classified table. With no ``right``: the result of `astrosheep.vexas.compare`, or a
        catalogue with a second set of probabilities, such as ``p_qso_2`` or ``sheep_p_qso``.
    right : `~astropy.table.Table`, optional
        Another classified table.
    radius : `~astropy.units.Quantity`, str or None, optional
        Within which sources of the two are matched; None pairs them row by row.
    prefix, ax : optional
        As for `colour_colour`.

    Returns
    -------
    `~matplotlib.axes.Axes`
        The first panel.
    """
    if right is not None:
        from ..vexas import compare

        left = compare(left, right, radius=radius, left_prefix=prefix, right_prefix=prefix)
    return plot(Differences, left, ax, prefix=prefix)


class Triangle(Diagram):
    """Counts in cells of the quasar and star probabilities."""

    def __init__(self, layout: Layout) -> None:
        layout.need_probabilities()
        self._threshold = layout.min_confidence
        self.histogram = Histogram(1, Axis(0, 1, 100), Axis(0, 1, 100))

    def add(self, rows: Rows) -> None:
        """Count some rows."""
        qso, star = (rows.result(PROBABILITY_COLUMNS[code]) for code in (QSO, STAR))
        # Shrinking keeps a source on the far edge, where the two sum to 1, inside the triangle.
        self.histogram.add(
            np.asarray(rows.drawn(), np.int8) - 1, qso * _ALMOST_ONE, star * _ALMOST_ONE
        )

    def draw(self, ax: Axes) -> None:
        """Draw the cells, the outline and the thresholds."""
        qso, star = np.meshgrid(*(axis.edges for axis in self.histogram.axes))
        cells = draw_counts(ax, star + qso / 2, qso * _HEIGHT, self.histogram.counts[0])
        outline = ax.add_patch(Polygon(_CORNERS, fill=False, edgecolor=NEUTRAL, linewidth=0.8))
        cells.set_clip_path(outline)
        for code, corner in enumerate(_CORNERS):
            ends = self._threshold * corner + (1 - self._threshold) * np.delete(_CORNERS, code, 0)
            ax.plot(*ends.T, color="white", linewidth=2.6, solid_capstyle="butt")
            ax.plot(*ends.T, color=COLOUR[code], linewidth=1.6, linestyle="--")
            text: dict[str, Any] = {
                "color": COLOUR[code],
                "textcoords": "offset points",
                "va": "center",
            }
            ax.annotate(
                CLASSES[code],
                corner,
                (0, 9 if code == QSO else -11),
                ha="center",
                weight="bold",
                **text,
            )
            end, shift, align = (ends[1], 6, "left") if code == STAR else (ends[0], -6, "right")
            ax.annotate(
                f"$p$ = {self._threshold:g}", end, (shift, 2), ha=align, size="small", **text
            )
        ax.set(xlim=(-0.12, 1.1), ylim=(-0.08, _HEIGHT + 0.08), aspect="equal")
        ax.set_axis_off()
        add_colourbar(ax, cells, "Sources per cell", shrink=0.75)


class Differences(Diagram):
    """A histogram, for each class, of one probability minus another."""

    size = (9.6, 3.0)

    def __init__(self, layout: Layout) -> None:
        given = [f"d{name}" for name in PROBABILITY_COLUMNS]
        if all(map(layout.has, given)):
            self._terms = [[name] for name in given]
        else:
            layout.need_probabilities()
            own = [layout.result.name(name) for name in PROBABILITY_COLUMNS]
            self._terms = [list(pair) for pair in zip(own, _second_set(layout), strict=True)]
        layout.need(name for names in self._terms for name in names)
        # Shifted by half a bin when counted, so that zero is the middle of one.
        self.histogram = Histogram(len(CLASSES), Axis(-1, 1 + 1 / 32, 32))
        self.beyond = Histogram(len(CLASSES), Axis(0, len(_DISAGREEMENTS) + 1, 1))

    def add(self, rows: Rows) -> None:
        """Count some rows."""
        for code, (first, *second) in enumerate(self._terms):
            values = rows.numbers(first) - (rows.numbers(*second) if second else 0)
            self.histogram.add(code, values + 1 / 64)
            sizes = np.abs(values)
            self.beyond.add(code, sum((sizes > limit for limit in _DISAGREEMENTS), 0 * sizes))

    def draw(self, ax: Axes) -> None:
        """Draw a panel for each class."""
        edges = self.histogram.axes[0].edges - 1 / 64
        for code, panel in enumerate(split(ax, 1, len(CLASSES))[0]):
            counts, beyond = self.histogram.counts[code], self.beyond.counts[code]
            panel.stairs(counts, edges, fill=True, color=COLOUR[code])
            log_scale(panel, 0.5, 3 * self.histogram.counts.max())
            panel.set_xlim(-1.05, 1.05)
            names = [short(name, 16) for name in self._terms[code]]
            if len(names) == 1:
                panel.set_xlabel(f"$\\Delta p$ ({CLASSES[code]})")
            else:
                panel.set_xlabel(" \N{MINUS SIGN} ".join(names), **LITERAL)
            shares = beyond[::-1].cumsum()[::-1][1:] / max(beyond.sum(), 1)
            lines = map("$|\\Delta p| > {:g}$: {:.1%}".format, _DISAGREEMENTS, shares)
            corner_text(panel, "\n".join(lines))
        ax.set_ylabel("Sources")


def _second_set(layout: Layout) -> list[str]:
    """Return the names of a table's other three probabilities."""
    own = PROBABILITY_COLUMNS[GALAXY]
    for name in layout.first.colnames:
        match = re.fullmatch(f"(.*){own}(.*)", name, re.IGNORECASE)
        if match and name.lower() != layout.result.name(own).lower():
            names = [match[1] + column + match[2] for column in PROBABILITY_COLUMNS]
            if all(map(layout.has, names)):
                return names
    raise ValueError("The table has only one set of probabilities. Give a second table.")
