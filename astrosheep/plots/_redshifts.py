"""Photometric redshifts: their histogram, their errors, and the stacked distribution."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._models.metrics import RedshiftScores, cell_edges, redshift_errors
from .._results.evaluation import STELLAR_REDSHIFT
from .._results.stacking import stacked_nz
from .._schema.classes import GALAXY, PROBABILITY_COLUMNS, QSO, STAR
from .._schema.columns import OUTLIER_THRESHOLD
from .._schema.result import DEFAULT_CONFIDENCE
from ..catalog._catalogue import Source
from ._binning import REDSHIFTS, Axis, Histogram, bins_for
from ._diagram import Diagram, plot
from ._rows import Layout, Rows
from ._style import (
    COLOUR,
    GUIDE,
    LEGEND,
    PLURAL,
    add_colourbar,
    chosen_codes,
    corner_text,
    draw_counts,
    log_scale,
    with_strips,
)

_ERRORS = Axis(-0.5, 0.5, 512)
_DISTANT = (GALAXY, QSO)


def redshift_histogram(
    result: Source,
    *,
    redshift: str | None = "redshift",
    min_confidence: float = DEFAULT_CONFIDENCE,
    prefix: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw the photometric redshifts of galaxies and quasars, and any spectroscopic ones.

    Parameters
    ----------
    result : `~astropy.table.Table`, iterable of tables, or path
        A classified catalogue.
    redshift : str or None, optional
        The column of spectroscopic redshifts. The default also finds the other usual names.
    min_confidence, prefix, ax : optional
        As for `colour_colour`.

    Returns
    -------
    `~matplotlib.axes.Axes`
    """
    settings = {"redshift": redshift, "min_confidence": min_confidence, "prefix": prefix}
    return plot(RedshiftCounts, result, ax, **settings)


def photoz_against_specz(
    result: Source,
    classes: str | Sequence[str] = ("GALAXY", "QSO"),
    *,
    label: str = "class",
    redshift: str = "redshift",
    prefix: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw photometric against spectroscopic redshifts, with the residuals below.

    Parameters
    ----------
    result : `~astropy.table.Table`, iterable of tables, or path
        A classified catalogue with spectroscopic redshifts.
    classes : str or sequence of str, optional
        The classes to draw, a panel for each.
    label, redshift : str, optional
        The columns with the truth. With no ``class`` column, predicted classes are used.
    prefix, ax : optional
        As for `colour_colour`.

    Returns
    -------
    `~matplotlib.axes.Axes`
        The first panel.
    """
    settings = {"label": label, "redshift": redshift, "prefix": prefix}
    return plot(lambda layout: RedshiftErrors(layout, classes), result, ax, **settings)


def stacked_redshifts(
    result: Source, *, redshift: str | None = "redshift", prefix: str = "", ax: Axes | None = None
) -> Axes:
    """Draw n(z) as the sum of each source's p(z), over any spectroscopic redshifts.

    Parameters
    ----------
    result : `~astropy.table.Table`, iterable of tables, or path
        From `~astrosheep.redshift_pdf`.
    redshift, prefix, ax : optional
        As for `redshift_histogram`.

    Returns
    -------
    `~matplotlib.axes.Axes`
    """
    return plot(StackedRedshifts, result, ax, redshift=redshift, prefix=prefix)


class RedshiftCounts(Diagram):
    """Histograms of the photometric and spectroscopic redshifts of each predicted class."""

    def __init__(self, layout: Layout) -> None:
        self._selection = layout.need_classes()
        layout.need_results("z_phot")
        self._has_spectra = layout.z_spec is not None
        self.histogram, self.spectra = (Histogram(len(_DISTANT), REDSHIFTS) for _ in range(2))

    def add(self, rows: Rows) -> None:
        """Count some rows."""
        codes = rows.classes()
        codes = codes | -(codes == STAR).view(np.int8)
        self.histogram.add(codes, rows.result("z_phot"))
        if self._has_spectra:
            self.spectra.add(codes, rows.z_spec())

    def draw(self, ax: Axes) -> None:
        """Draw filled photometric histograms and dashed spectroscopic ones."""
        top = max(h.span(0, 0.001)[1] for h in (self.histogram, self.spectra) if h.counts.any())
        window = [(0, 1.05 * top)], 2 * bins_for(self.shown, 50)
        edges, photometric = self.histogram.window(*window)
        spectroscopic = self.spectra.window(*window)[1]
        for code in _DISTANT:
            colour, name = COLOUR[code], f"{PLURAL[code]}, {{}} ({{:,}})".format
            if total := self.histogram.totals[code]:
                style: dict[str, Any] = {
                    "facecolor": (colour, 0.3),
                    "edgecolor": colour,
                    "linewidth": 1.2,
                }
                ax.stairs(
                    photometric[code], edges, fill=True, label=name("photo-z", total), **style
                )
            if total := self.spectra.totals[code]:
                style = {"color": colour, "linestyle": ":", "linewidth": 1.4}
                ax.stairs(spectroscopic[code], edges, label=name("spec-z", total), **style)
        highest = max(photometric.max(), spectroscopic.max())
        log_scale(ax, 0.7, (2 * highest) ** 1.35)
        ax.set_xlim(edges[0], edges[-1])
        ax.set(xlabel="Redshift", ylabel=f"Sources per {np.diff(edges).max():.2g} in redshift")
        ax.legend(title=self._selection, loc="upper right", **LEGEND)


class RedshiftErrors(Diagram):
    """For each class, counts in cells of true redshift and of the estimate or its error."""

    def __init__(self, layout: Layout, classes: str | Sequence[str] = ("GALAXY", "QSO")) -> None:
        layout.need_results("z_phot", "class_pred")
        layout.need_spectra()
        self._by = layout.label if layout.has_labels else layout.result.name("class_pred")
        self._whose = "by label" if layout.has_labels else "as predicted"
        layout.need([self._by])
        self._codes, self._lock = chosen_codes(classes), threading.Lock()
        self.histogram = Histogram(len(self._codes), REDSHIFTS, REDSHIFTS)
        self.errors = Histogram(len(self._codes), REDSHIFTS, _ERRORS)
        self.scores = [RedshiftScores() for _ in self._codes]

    def add(self, rows: Rows) -> None:
        """Count some rows."""
        codes, all_true = rows.labels(self._by), rows.z_spec()
        if not rows.layout.has_labels:  # A model of redshifts alone takes every row for a galaxy.
            codes = np.where((codes < 0) & np.isfinite(rows.result("z_phot")), GALAXY, codes)
        for layer, code in enumerate(self._codes):
            members = np.flatnonzero((codes == code) & np.isfinite(all_true))
            true, estimate = all_true[members], rows.result("z_phot")[members]
            x = np.maximum(true, 0)  # A small negative redshift is drawn at 0.
            self.histogram.add(layer, x, np.maximum(estimate, 0))
            self.errors.add(layer, x, redshift_errors(estimate, true))
            with self._lock:
                self.scores[layer].add(estimate, true)

    @property
    def size(self) -> tuple[float, float]:
        """The width and height that suit the number of classes, in inches."""
        return 4.8 * len(self._codes), 4.9

    def draw(self, ax: Axes) -> None:
        """Draw each class above its residuals."""
        for layer, (main, strip) in enumerate(with_strips(ax, len(self._codes)).T):
            code, rows = self._codes[layer], self.scores[layer].rows
            main.set_title(f"{PLURAL[code]}, {self._whose} ({rows:,})", fontsize="medium")
            main.set_ylabel(r"$z_\mathrm{phot}$")
            strip.set(xlabel=r"$z_\mathrm{spec}$", ylabel=r"$\Delta z\,/\,(1+z)$")
            if rows:
                self._draw_class(layer, main, strip)

    def _draw_class(self, layer: int, main: Axes, strip: Axes) -> None:
        colour, scores = COLOUR[self._codes[layer]], self.scores[layer]
        span = (0.0, max(1.1 * self.histogram.span(0, 0.005, layer)[1], 0.1))
        bins = 3 * bins_for(scores.rows, 60)
        x, y, counts = self.histogram.window([span, span], bins)
        add_colourbar(main, draw_counts(main, x, y, counts[layer], colour), "Sources per cell")
        limit = 2 * OUTLIER_THRESHOLD
        errors = self.errors.window([span, (-limit, limit)], bins // 2)
        draw_counts(strip, errors[0], errors[1], errors[2][layer], colour)
        z, spread = self.errors.running_spread(layer, span, bins // 4, least=10)
        for line, width in zip(spread, (0.6, 1.3, 0.6), strict=True):
            strip.plot(z, line, color="black", linewidth=width)
        ends = np.array(span)
        for offset in -OUTLIER_THRESHOLD, 0, OUTLIER_THRESHOLD:
            style = GUIDE if offset else GUIDE | {"linestyle": "-", "linewidth": 0.5}
            main.plot(ends, ends + offset * (1 + ends), **style)
            strip.axhline(offset, **style)
        text = "NMAD {nmad:.3f}\nBias {bias:+.3f}\nOutliers {outliers:.1%}"
        corner_text(main, text.format(**scores.values()).replace("-", "\N{MINUS SIGN}"))
        main.set(xlim=span, ylim=span)
        strip.set_ylim(-limit, limit)


class StackedRedshifts(Diagram):
    """The sum of p(z), and the histogram of the spectroscopic redshifts that it estimates."""

    def __init__(self, layout: Layout) -> None:
        self.grid = layout.need_distributions()
        self._has_spectra, self._has_labels = layout.z_spec is not None, layout.has_labels
        layout.need(
            filter(layout.has, [*map(layout.result.name, PROBABILITY_COLUMNS), layout.label])
        )
        self.stack, self._lock = np.zeros(len(self.grid)), threading.Lock()
        self.spectra = Histogram(1, REDSHIFTS)

    def add(self, rows: Rows) -> None:
        """Count some rows."""
        stack = stacked_nz(rows.table, resamples=0, prefix=rows.layout.prefix)["n"].value
        with self._lock:
            self.stack += stack
        if self._has_spectra:
            # With no labels, a star is known by its redshift.
            z = rows.z_spec()
            is_star = (
                rows.labels(rows.layout.label) == STAR if self._has_labels else z < STELLAR_REDSHIFT
            )
            self.spectra.add(-is_star.view(np.int8), z)

    @property
    def shown(self) -> int:
        """How many galaxies and quasars the distributions add up to."""
        return round(float(self.stack @ np.diff(cell_edges(self.grid))))

    def draw(self, ax: Axes) -> None:
        """Draw the stack as a line over the histogram."""
        up_to = np.cumsum(self.stack * np.diff(cell_edges(self.grid)))
        span = self.grid[0], self.grid[max(np.searchsorted(up_to, 0.999 * up_to[-1]), 1)]
        if self.spectra.counts.any():
            total = self.spectra.totals[0]
            edges, counts = self.spectra.window([span], 2 * bins_for(total, 60))
            name = f"Spectroscopic ({total:,})"
            ax.stairs(counts[0] / np.diff(edges), edges, fill=True, color="0.78", label=name)
        ax.plot(self.grid, self.stack, color="black", label=f"Sum of $p(z)$ ({self.shown:,})")
        ax.set(xlim=span, ylim=(0, None), xlabel="Redshift", ylabel="d$N$ / d$z$")
        ax.legend(title="Galaxies and quasars", **LEGEND)
