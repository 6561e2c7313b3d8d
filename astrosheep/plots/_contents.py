"""The figures of a report, in order, with their words."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from .._model_report import model_report
from .._models.model import Model
from ._colours import colour_contours, infrared_contours, magnitude_contours
from ._diagram import Diagram
from ._embedding import NEIGHBOURS, SUSPECT_VOTES, Embedding
from ._gaia import Motions
from ._importances import Importances
from ._magnitudes import MagnitudeCounts
from ._probabilities import Differences, Triangle
from ._redshifts import RedshiftCounts, RedshiftErrors, StackedRedshifts
from ._rows import Layout
from ._scores import Calibration, Confusion, Pit, Scores
from ._skymap import SkyDensity

NEEDS_MODEL = "This needs the model that classified the table: give model= (--model)."
_CONTOURS = "Contours hold 50, 75 and 90% of each class."


@dataclass(frozen=True)
class Entry:
    """One figure of a report. ``make`` raises a ValueError if the table does not allow it."""

    title: str
    caption: str
    make: Callable[[Layout], Diagram]


def contents(model: Model | None, *, umap: bool) -> list[Entry]:
    """Return every figure that a report may have."""
    scores = cache(Scores)  # Three figures share one evaluation.
    return [
        Entry(
            "Sky density",
            "Confident sources in HEALPix pixels. Pixels on the edge are only partly covered.",
            SkyDensity,
        ),
        Entry(
            "Class probabilities",
            "Each corner is certainty of one class. Sources far from a corner are ambiguous.",
            Triangle,
        ),
        Entry(
            "Magnitudes",
            "The model can be trusted in the safe range. Below, the share of sources with flag 2.",
            MagnitudeCounts,
        ),
        Entry("Colour-colour diagram", _CONTOURS, colour_contours),
        Entry("Colour-magnitude diagram", _CONTOURS, magnitude_contours),
        Entry("Infrared colours", _CONTOURS, partial(infrared_contours, with_magnitude=False)),
        Entry("Infrared magnitudes", _CONTOURS, partial(infrared_contours, with_magnitude=True)),
        Entry("Redshifts", "Sources are grouped by their predicted class.", RedshiftCounts),
        Entry(
            "Feature importance",
            "How much the model relied on each of this table's inputs in training.",
            partial(_importances, model=model),
        ),
        Entry(
            "Confusion matrix",
            "Shares of each true class, and counts.",
            lambda layout: Confusion(layout, scores(layout)),
        ),
        Entry(
            "Reliability",
            "Calibrated probabilities follow the diagonal. Bars are 68% intervals.",
            lambda layout: Calibration(layout, scores(layout)),
        ),
        Entry(
            "Photometric against spectroscopic redshifts",
            "Outliers lie beyond the dashed lines. Below, the median and the central 68%.",
            RedshiftErrors,
        ),
        Entry(
            "Stacked n(z)",
            "Each source counts by its probability of not being a star.",
            StackedRedshifts,
        ),
        Entry(
            "Probability integral transform",
            "Calibrated p(z) give a flat histogram, with 95% of its bins in the band.",
            lambda layout: Pit(layout, scores(layout)),
        ),
        Entry(
            "Gaia astrometry",
            "Medians and the central 68%, by the class without Gaia. Quasars should be at zero.",
            Motions,
        ),
        Entry(
            "Probability differences",
            "Between the two classifications that the table holds.",
            Differences,
        ),
        Entry(
            "UMAP view",
            f"A label is suspect where {SUSPECT_VOTES} of its {NEIGHBOURS} nearest neighbours "
            "agree on another class. A large catalogue is sampled.",
            Embedding if umap else _not_asked_for,
        ),
    ]


def _importances(layout: Layout, model: Model | None) -> Importances:
    if model is None:
        raise ValueError(NEEDS_MODEL)
    made = layout.result.provenance
    if made.population:
        model = model.with_estimator(model.for_population(made.population.name).estimator)
    table = model_report(model, "importances")
    # A feature may be made of several inputs, as a colour is.
    absent = {item.name for item in model.inputs} - {*made.inputs} if made.inputs else set()
    features = [str(feature) for feature in table["feature"]]
    table = table[[absent.isdisjoint(re.findall(r"\w+", feature)) for feature in features]]
    table["feature"] = [made.inputs.get(name, name) for name in map(str, table["feature"])]
    return Importances(table)


def _not_asked_for(layout: Layout) -> Diagram:
    raise ValueError("This is slow, and so is drawn only with umap=True (--umap).")
