"""What a model relies on."""

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from .._model_report import model_report
from .._models.model import ModelLike
from ..catalog._columns import get_column, list_names
from ..catalog._values import as_floats, as_text
from ._diagram import Diagram, drawn
from ._rows import Rows
from ._style import LEGEND, LITERAL, NEUTRAL, short

_BAR_COLOURS = ("#3B3B58", "#CC79A7", "#E69F00")  # None is a class's.


def feature_importance(
    model: ModelLike | Table = None,
    *,
    report: str = "importances",
    learner: str | None = None,
    top: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """Draw each feature's share of a learner's importances.

    Up to three learners get bars of their own. More get their mean, and a dot for each.

    Parameters
    ----------
    model : Model, path or `~astropy.table.Table`, optional
        A model, by default the SDSS one, or its ``model_report(model, "importances")``.
    report : {"importances", "group_importances", "redshift_importances"}, optional
        Which of a model's reports to draw.
    learner : str, optional
        Draw only this one of the model's learners.
    top : int, optional
        How many features to draw.
    ax : `~matplotlib.axes.Axes`, optional
        By default, those of a new figure.

    Returns
    -------
    `~matplotlib.axes.Axes`
    """
    if not report.endswith("importances"):
        raise ValueError(f'report names importances, such as "group_importances", not {report!r}.')
    table = model if isinstance(model, Table) else model_report(model, report)
    return drawn(Importances(table, learner, top), ax)


class Importances(Diagram):
    """The shares of the most important features, as learners x features."""

    def __init__(self, model: ModelLike | Table, learner: str | None = None, top: int = 15) -> None:
        if top < 1:
            raise ValueError(f"top must be 1 or more, not {top}.")
        table = model if isinstance(model, Table) else model_report(model, "importances")
        (learners, rows), (features, columns) = (
            np.unique(as_text(get_column(table, name)), return_inverse=True)
            for name in ("learner", "feature")
        )
        shares = np.zeros((len(learners), len(features)))
        np.add.at(
            shares, (rows, columns), np.nan_to_num(as_floats(get_column(table, "importance")))
        )
        shares /= np.maximum(np.abs(shares).sum(axis=1, keepdims=True), 1e-300)
        if learner is not None:
            if learner not in learners:
                raise ValueError(f"The learners are {list_names(learners)}, not {learner!r}.")
            learners, shares = learners[learners == learner], shares[learners == learner]
        order = np.argsort(-shares.sum(axis=0), kind="stable")[:top]
        self.learners, self.features, self.shares = learners, features[order], shares[:, order]

    def add(self, rows: Rows) -> None:
        """Do nothing: a catalogue does not change a model."""

    @property
    def shown(self) -> int:
        """How many features there are to draw."""
        return len(self.features)

    @property
    def size(self) -> tuple[float, float]:
        """The width and height that suit the number of features, in inches."""
        return 4.8, max(4.0, 0.6 + 0.2 * self.shown)

    def draw(self, ax: Axes) -> None:
        """Draw a row of bars for each feature, with the most important on top."""
        places, count = np.arange(self.shown), len(self.learners)
        if count <= len(_BAR_COLOURS):
            handles: list = [
                ax.barh(places + 0.8 * ((n + 0.5) / count - 0.5), shares, 0.8 / count, color=colour)
                for n, (shares, colour) in enumerate(zip(self.shares, _BAR_COLOURS, strict=False))
            ]
            names = [short(name) for name in self.learners]
        else:
            handles = [ax.barh(places, self.shares.mean(axis=0), color="0.75")]
            dots = self.shares.ravel(), np.tile(places, count)
            handles += ax.plot(*dots, ".", color=NEUTRAL, markersize=3)
            names = [f"Mean of {count} learners", "Each learner"]
        legend = ax.legend(handles, [""] * len(names), loc="lower right", **LEGEND)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=name, **LITERAL)
        ax.set_yticks(places, [short(name, 34) for name in self.features], size="small", **LITERAL)
        ax.set(ylim=(self.shown - 0.4, -0.6), xlabel="Share of importance")
        ax.xaxis.set_major_formatter(PercentFormatter(1))
