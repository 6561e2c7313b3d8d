"""Figures of a classification against its labels, drawn from one `Evaluation`."""

import threading

import numpy as np
from matplotlib.axes import Axes

from .._results.evaluation import Evaluation
from .._schema.classes import CLASSES
from ..catalog._catalogue import Source
from ._diagram import Diagram, Tally, plot
from ._rows import Layout, Rows
from ._style import COLOUR, GUIDE, NEUTRAL, corner_text, log_scale, shades, with_strips

_PIT_BINS = 20


def confusion_matrix(
    result: Source, *, label: str = "class", prefix: str = "", ax: Axes | None = None
) -> Axes:
    """Draw how the sources of each true class were classified, as shares and counts.

    Parameters
    ----------
    result : `~astropy.table.Table`, iterable of tables, or path
        A classified catalogue with labels.
    label : str, optional
        The column of true classes.
    prefix, ax : optional
        As for `colour_colour`.

    Returns
    -------
    `~matplotlib.axes.Axes`
    """
    return plot(Confusion, result, ax, label=label, redshift=None, prefix=prefix)


def reliability(
    result: Source, *, label: str = "class", prefix: str = "", ax: Axes | None = None
) -> Axes:
    """Draw how often the likeliest class is right against its probability, over the counts.

    Parameters
    ----------
    result, label, prefix, ax
        As for `confusion_matrix`.

    Returns
    -------
    `~matplotlib.axes.Axes`
        The upper panel.
    """
    return plot(Calibration, result, ax, label=label, redshift=None, prefix=prefix)


def pit_histogram(
    result: Source,
    *,
    label: str = "class",
    redshift: str = "redshift",
    prefix: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of each p(z) that lies below the true redshift: flat if p(z) is calibrated.

    Parameters
    ----------
    result : `~astropy.table.Table`, iterable of tables, or path
        A classified catalogue with labels and redshifts, from `~astrosheep.redshift_pdf`.
    label, redshift : str, optional
        The columns with the truth.
    prefix, ax : optional
        As for `colour_colour`.

    Returns
    -------
    `~matplotlib.axes.Axes`
    """
    return plot(Pit, result, ax, label=label, redshift=redshift, prefix=prefix)


class Scores(Tally):
    """An `Evaluation`, which scores redshifts too unless the layout has none."""

    def __init__(self, layout: Layout) -> None:
        layout.need_results("class_pred")
        layout.need_probabilities()
        if layout.has_labels or not (layout.z_spec and layout.result.has("z_phot")):
            layout.need_labels()
        self.evaluation = Evaluation(
            label=layout.label, redshift=layout.z_spec, prefix=layout.prefix
        )
        if layout.z_spec:
            # Pit asks for z_pdf if it is sound, so that a bad one costs no other score.
            wanted = set(self.evaluation.columns) - {layout.result.name("z_pdf")}
            layout.need(filter(layout.has, wanted))
        self._lock = threading.Lock()

    def add(self, rows: Rows) -> None:
        """Score some rows."""
        with self._lock:
            self.evaluation.add(rows.table)

    def overall(self, metric: str) -> float:
        """Return one score of all the rows."""
        return next(row["value"] for row in self.evaluation.table() if row["metric"] == metric)


class _Scored(Diagram):
    """A figure of `Scores`, its own or shared."""

    def __init__(self, layout: Layout, scores: Scores | None = None) -> None:
        self._scores = scores or Scores(layout)
        self._evaluation = self._scores.evaluation

    @property
    def tally(self) -> Tally:
        return self._scores

    def add(self, rows: Rows) -> None:
        self._scores.add(rows)

    @property
    def shown(self) -> int:
        return int(self._evaluation.confusion.sum())


class Confusion(_Scored):
    """The confusion matrix, with a column for unclassified rows if there are any."""

    def draw(self, ax: Axes) -> None:
        """Shade each cell in its true class's colour, by its share of that class."""
        counts = self._evaluation.confusion
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        names = [*CLASSES, "None"] if counts[:, -1].any() else list(CLASSES)
        depths = np.sqrt(shares[:, : len(names)])
        colours = np.array(
            [shades(c)(0.5 * depth**2) for c, depth in zip(COLOUR, depths, strict=True)]
        )
        colours[depths == 0] = 1
        ax.pcolormesh(colours, edgecolors="white", linewidth=2)
        for (true, predicted), depth in np.ndenumerate(depths):
            text = f"{shares[true, predicted]:.1%}\n{counts[true, predicted]:,}"
            ink = "white" if depth > 0.7 else "black"
            ax.text(predicted + 0.5, true + 0.5, text, ha="center", va="center", color=ink)
        ax.set_xticks(np.arange(len(names)) + 0.5, names)
        ax.set_yticks(np.arange(len(CLASSES)) + 0.5, CLASSES, rotation=90, va="center")
        ax.tick_params(length=0)
        ax.set(
            xlabel="Predicted class", ylabel="True class", ylim=(len(CLASSES), 0), frame_on=False
        )
        text = "Accuracy {:.3f}, macro-F1 {:.3f}"
        ax.set_title(
            text.format(*map(self._scores.overall, ["accuracy", "macro_f1"])), size="medium"
        )


class Calibration(_Scored):
    """The reliability diagram."""

    def draw(self, ax: Axes) -> None:
        """Draw each bin's share of right answers with its 68% interval, and below its rows."""
        bins, strip = self._evaluation.reliability, with_strips(ax)[1, 0]
        rows, expected, right = (
            v[bins.rows > 0] for v in (bins.rows, bins.expected, bins.observed)
        )
        middle, reach = (right + 0.5) / (rows + 1), np.sqrt(right * (1 - right / rows) + 0.25)
        x, reach = expected / rows, reach / (rows + 1)  # Wilson's interval.
        ax.plot([0, 1], [0, 1], **GUIDE)
        ax.vlines(x, middle - reach, middle + reach, color="black", linewidth=1)
        ax.plot(x, right / rows, "o", color="black", markersize=4)
        ax.set_title(f"Expected calibration error {bins.error:.4f}", size="medium")
        ax.set(xlim=(0.3, 1.02), ylim=(min(0.3, (right / rows).min() - 0.03), 1.03))
        ax.set_ylabel("Share classified rightly")
        strip.stairs(bins.rows, np.linspace(0, 1, bins.BINS + 1), fill=True, color=NEUTRAL)
        log_scale(strip, 0.5, 3 * rows.max(), ticks=4)
        strip.set(xlabel="Confidence", ylabel="Sources")


class Pit(_Scored):
    """The histogram of the probability integral transform of galaxies and quasars."""

    def __init__(self, layout: Layout, scores: Scores | None = None) -> None:
        layout.need_distributions()
        layout.need_spectra()
        super().__init__(layout, scores)

    @property
    def shown(self) -> int:
        """How many rows have a distribution and a true redshift."""
        return int(self._evaluation.pit.sum())

    def draw(self, ax: Axes) -> None:
        """Draw the histogram, and the band in which chance keeps 95% of a flat one's bins."""
        edges, expected = np.linspace(0, 1, _PIT_BINS + 1), self.shown / _PIT_BINS
        density = self._evaluation.pit.reshape(_PIT_BINS, -1).sum(axis=1) / expected
        ax.stairs(density, edges, fill=True, facecolor="0.78", edgecolor="black", linewidth=1.2)
        noise = 1.96 * np.sqrt((1 - 1 / _PIT_BINS) / expected)
        ax.axhspan(1 - noise, 1 + noise, color=NEUTRAL, alpha=0.2, linewidth=0)
        ax.axhline(1, **GUIDE)
        distance = self._scores.overall("pit_ks")
        corner_text(ax, f"{self.shown:,} galaxies and quasars\nKS distance {distance:.3f}")
        ax.set(xlim=(0, 1), ylim=(0, max(1.25 * density.max(), 1.6)), ylabel="Density")
        ax.set_xlabel(r"PIT: $P(z < z_\mathrm{spec})$")
