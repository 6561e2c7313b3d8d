"""Counts against magnitude, and imputed magnitudes against true ones."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from .._schema.classes import CLASSES
from .._schema.flags import WarningFlag
from .._schema.result import DEFAULT_CONFIDENCE
from ..catalog._catalogue import Source
from ..catalog._columns import get_column
from ..catalog._values import values_and_mask
from ._binning import MAGNITUDES, Histogram, bins_for, widened
from ._diagram import Diagram, plot
from ._rows import Layout, Rows
from ._style import (
    COLOUR,
    GUIDE,
    LEGEND,
    LITERAL,
    NEUTRAL,
    PLURAL,
    add_colourbar,
    corner_text,
    draw_counts,
    log_scale,
    short,
    split,
    with_strips,
)

MAX_IMPUTED_BANDS = 30
_SAFE: dict[str, Any] = {"color": "#F0E442", "alpha": 0.18, "linewidth": 0, "zorder": 0}


def magnitude_histogram(
    result: Source,
    band: str | None = None,
    *,
    min_confidence: float = DEFAULT_CONFIDENCE,
    prefix: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw each class's counts against magnitude, the safe range, and the colour outliers' share.

    Parameters
    ----------
    result : `~astropy.table.Table`, iterable of tables, or path
        A classified catalogue.
    band : str, optional
        A band or a magnitude column. By default the one whose safe range the metadata gives.
    min_confidence, prefix, ax : optional
        As for `colour_colour`.

    Returns
    -------
    `~matplotlib.axes.Axes`
        The upper panel.
    """
    return plot(
        lambda layout: MagnitudeCounts(layout, band),
        result,
        ax,
        min_confidence=min_confidence,
        prefix=prefix,
    )


def imputed_against_true(trials: Source, *, ax: Axes | None = None) -> Axes:
    """Draw imputed magnitudes against the true ones that were hidden, a panel for each band.

    Parameters
    ----------
    trials : `~astropy.table.Table`, iterable of tables, or path
        Has ``band``, ``true`` and ``imputed``, as from `astrosheep.vexas.imputation_trials`.
    ax : `~matplotlib.axes.Axes`, optional
        By default, those of a new figure.

    Returns
    -------
    `~matplotlib.axes.Axes`
        The first panel.
    """
    return plot(Imputations, trials, ax)


class MagnitudeCounts(Diagram):
    """Histograms of one magnitude, by class and by warning flag."""

    def __init__(self, layout: Layout, band: str | None = None) -> None:
        self._selection = layout.need_classes()
        layout.need_results("warning_flag")
        self._band = layout.bands[band] if band else layout.bands.reference
        layout.need_bands(self._band)
        is_reference = self._band.input == layout.bands.reference.input
        self._safe_range = layout.bands.safe_range if is_reference else None
        self.histogram = Histogram(len(WarningFlag), MAGNITUDES)
        self.by_class = Histogram(len(CLASSES), MAGNITUDES)

    def add(self, rows: Rows) -> None:
        """Count some rows."""
        self.histogram.add(rows.flags(), rows.magnitude(self._band))
        self.by_class.add(rows.classes(), rows.magnitude(self._band))

    def draw(self, ax: Axes) -> None:
        """Draw the counts, and below them the share of rows with flag 2."""
        strip = with_strips(ax)[1, 0]
        span, bins = widened(self.histogram.span(0, 1e-4), 0.04), bins_for(self.shown, 70)
        edges, by_flag = self.histogram.window([span], bins)
        everything, totals = by_flag.sum(axis=0), self.by_class.totals
        ax.stairs(everything, edges, fill=True, color="0.8", label=f"All ({self.shown:,})")
        for code, counts in enumerate(self.by_class.window([span], bins)[1]):
            name = f"{PLURAL[code]} ({totals[code]:,})"
            ax.stairs(counts, edges, color=COLOUR[code], linewidth=1.4, label=name)
        if self._safe_range:
            ax.axvspan(*self._safe_range, label="Safe range", **_SAFE)
            strip.axvspan(*self._safe_range, **_SAFE)
        shares = by_flag[WarningFlag.OUTSIDE_COLOURS] / np.maximum(everything, 1)
        strip.stairs(shares, edges, fill=True, color=NEUTRAL)
        log_scale(strip, shares[shares > 0].min(initial=0.01) / 2, 1.3, ticks=4)
        strip.set_ylabel("Colour\noutliers")
        strip.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
        strip.set_xlabel(f"{short(self._band.label)} (mag)", **LITERAL)
        log_scale(ax, 0.7, (2 * everything.max()) ** 1.45)
        ax.set_xlim(edges[0], edges[-1])
        ax.set_ylabel(f"Sources per {np.diff(edges).max():.3g} mag")
        ax.legend(title=self._selection, loc="upper center", ncols=2, **LEGEND)


class Imputations(Diagram):
    """For each band, counts in cells of the true and the imputed magnitude."""

    threaded = False

    def __init__(self, layout: Layout) -> None:
        layout.need(["band", "true", "imputed"], "Make it with astrosheep.vexas.imputation_trials.")
        self.bands: dict[str, Histogram] = {}
        self._squares: dict[str, float] = {}

    def add(self, rows: Rows) -> None:
        """Count some rows."""
        names = values_and_mask(get_column(rows.table, "band"))[0].astype(str, copy=False)
        true, imputed = rows.numbers("true"), rows.numbers("imputed")
        waiting = np.isfinite(true + imputed)
        while waiting.any():
            band = str(names[waiting.argmax()])
            members = np.flatnonzero(waiting & (names == band))
            waiting[members] = False
            if band not in self.bands:
                if len(self.bands) == MAX_IMPUTED_BANDS:
                    raise ValueError(f"At most {MAX_IMPUTED_BANDS} bands fit. Select some rows.")
                self.bands[band], self._squares[band] = Histogram(1, MAGNITUDES, MAGNITUDES), 0.0
            x, y = true[members], imputed[members]
            self.bands[band].add(0, x, y)
            self._squares[band] += np.square(y - x, dtype=float).sum()

    @property
    def shown(self) -> int:
        """How many magnitudes were imputed."""
        return sum(int(histogram.totals[0]) for histogram in self.bands.values())

    @property
    def _grid(self) -> tuple[int, int]:
        columns = int(np.ceil(np.sqrt(len(self.bands) or 1)))
        return -(-(len(self.bands) or 1) // columns), columns

    @property
    def size(self) -> tuple[float, float]:
        """The width and height that suit the number of bands, in inches."""
        return 1.2 + 2.4 * self._grid[1], 0.6 + 2.3 * self._grid[0]

    def draw(self, ax: Axes) -> None:
        """Draw a panel for each band."""
        panels, scale, most = split(ax, *self._grid), LogNorm(0.7, 10), 10
        for panel, (band, histogram) in zip(panels.flat, self.bands.items(), strict=False):
            span, count = widened(histogram.span(0, 0.002), 0.1), histogram.totals[0]
            x, y, counts = histogram.window([span, span], 2 * bins_for(count, 60))
            scale.vmax = most = max(counts.max(), most)
            cells = draw_counts(panel, x, y, counts[0])
            cells.set_norm(scale)
            panel.plot(span, span, **GUIDE)
            panel.set(xlim=span, ylim=span, xlabel="True (mag)")
            rmse = np.sqrt(self._squares[band] / count)
            corner_text(panel, f"{short(band, 22)}\nRMSE {rmse:.3f}", **LITERAL)
        for panel in panels[:, 0]:
            panel.set_ylabel("Imputed (mag)")
        add_colourbar(panels[:, -1], cells, "Sources per cell")
        for panel in panels.flat[len(self.bands) :]:
            panel.set_axis_off()
