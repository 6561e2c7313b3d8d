"""Gaia's parallax and proper motion against magnitude, which are zero for distant sources."""

import numpy as np
from matplotlib.axes import Axes

from .._schema.classes import CLASSES, PROBABILITY_COLUMNS
from .._schema.result import DEFAULT_CONFIDENCE, Result
from ..catalog._catalogue import Source
from ..sky._astrometry import classes_without_gaia, measured
from ..sky._gaia_columns import GAIA_MAGNITUDE, MOTIONS, gaia_names
from ._binning import MAGNITUDES, Axis, Histogram, bins_for
from ._diagram import Diagram, plot
from ._rows import Layout, Rows
from ._style import COLOUR, GUIDE, LEGEND, LITERAL, PLURAL, short, split

# Motions are binned in asinh(value / _SOFTENING): finely near zero, and out to any star's.
_SOFTENING = 0.1
_MOTIONS = Axis(-12, 12, 16)
_NAMES = {
    "parallax": "Parallax (mas)",
    "pmra": r"$\mu_{\alpha*}$ (mas yr$^{-1}$)",
    "pmdec": r"$\mu_\delta$ (mas yr$^{-1}$)",
}


def gaia_astrometry(
    result: Source,
    magnitude: str | None = None,
    *,
    min_confidence: float = DEFAULT_CONFIDENCE,
    label: str | None = None,
    prefix: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw each class's median parallax and proper motion, and 68% range, against magnitude.

    The classes are those that the sources would have without Gaia.

    Parameters
    ----------
    result : `~astropy.table.Table`, iterable of tables, or path
        A classified catalogue with Gaia's ``parallax``, ``pmra`` and ``pmdec``.
    magnitude : str, optional
        A column or a band. By default Gaia's G or, without it, the band nearest to r.
    min_confidence, label, prefix, ax : optional
        As for `colour_colour`.

    Returns
    -------
    `~matplotlib.axes.Axes`
        The first panel.
    """
    settings = {"min_confidence": min_confidence, "drawn_by": label, "prefix": prefix}
    return plot(lambda layout: Motions(layout, magnitude), result, ax, **settings)


class Motions(Diagram):
    """For each class and motion, counts in cells of magnitude and of that motion."""

    size = (9.6, 3.4)

    def __init__(self, layout: Layout, magnitude: str | None = None) -> None:
        self._selection = layout.need_classes()
        names, hint = (
            gaia_names(layout.first),
            "Match it to Gaia first, with astrosheep.archives.gaia.",
        )
        layout.need([*(names.get(name, name) for name in MOTIONS), *names.values()], hint)
        layout.need(filter(layout.has, map(layout.result.name, PROBABILITY_COLUMNS)))
        self._column, self._band = magnitude or names.get(GAIA_MAGNITUDE, GAIA_MAGNITUDE), None
        if layout.has(self._column):
            layout.need([self._column])
            self._label = "G" if self._column == names.get(GAIA_MAGNITUDE) else self._column
        else:
            self._band = layout.bands[magnitude] if magnitude else layout.bands.reference
            layout.need_bands(self._band)
            self._label = self._band.label
        self.motions = {name: Histogram(len(CLASSES), MAGNITUDES, _MOTIONS) for name in MOTIONS}
        self.histogram = self.motions["parallax"]

    def add(self, rows: Rows) -> None:
        """Count some rows."""
        magnitudes = rows.magnitude(self._band) if self._band else rows.numbers(self._column)
        if rows.layout.drawn_by:
            codes = rows.classes()
        else:  # The figure is a check only if the classes owe nothing to what it shows.
            codes = rows.confident(*classes_without_gaia(Result(rows.table, rows.layout.prefix)))
        for name, unit in MOTIONS.items():
            values = measured(rows.table, name, unit).clip(-1e9, 1e9).astype(np.float32)
            self.motions[name].add(codes, magnitudes, np.arcsinh(values / _SOFTENING))

    def draw(self, ax: Axes) -> None:
        """Draw a panel for each motion."""
        span, totals = self.histogram.span(0, 0.001), self.histogram.counts.sum(axis=(1, 2))
        bins = bins_for(self.shown // 30, 40)
        for panel, name in zip(split(ax, 1, len(MOTIONS))[0], MOTIONS, strict=True):
            panel.set_yscale("symlog", linthresh=1)
            panel.axhline(0, **GUIDE)
            for code in np.flatnonzero(totals).tolist():
                x, spread = self.motions[name].running_spread(code, span, bins)
                low, median, high = _SOFTENING * np.sinh(spread)
                label = f"{PLURAL[code]} ({totals[code]:,})"
                panel.fill_between(x, low, high, color=COLOUR[code], alpha=0.22, linewidth=0)
                panel.plot(x, median, ".-", color=COLOUR[code], markersize=4, label=label)
            reach = 1.3 * max(np.abs(panel.get_ylim()).max(), 1)
            panel.set(xlim=span, ylim=(-reach, reach), ylabel=_NAMES[name])
            panel.yaxis.set_major_formatter(lambda y, _: f"{y:g}".replace("-", "\N{MINUS SIGN}"))
            panel.set_xlabel(f"{short(self._label)} (mag)", **LITERAL)
        ax.legend(title=self._selection, loc="lower left", **LEGEND)
