"""The prior, as terms that add to a model's log odds, and the two that are fitted to a table."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from astropy.table import Table

from .._models.field.ceiling import fit_quasar_odds, quasar_log_odds
from .._models.field.counts import count_magnitudes
from .._models.model import Model
from .._models.shares import fit_shares, shares_odds
from .._schema.classes import CLASSES, QSO, STAR
from .._schema.population import TARGETS, Population
from ..catalog._sampling import RowSample
from ..sky._grid import GridPoints
from ..sky._stars import star_log_odds

Terms = dict[str, np.ndarray]  #: Each is classes x sources, or classes x 1.

# A fitted mix starts from the model's own, as if from this many sources, so that it moves
# smoothly with the length of a short list.
_OWN_MIX_WEIGHT = 10


def population_terms(model: Model, population: Population, values: np.ndarray) -> Terms:
    """Return what a population adds to the estimator's log odds for inputs x sources."""
    part, terms = model.for_population(population.name), {}
    if part.correction:
        terms["field calibration"] = part.correction(values)
    if population.origin == "equal":
        terms["equal odds"] = -part.counts(model.inputs, values)
    elif population.origin != "model":
        terms["class mix"] = shares_odds(np.array(population.shares), part.shares)
    if population.quasar_odds:
        magnitudes = np.asarray(count_magnitudes(model.inputs, values))
        terms["quasar limit"] = quasar_log_odds(population.quasar_odds, magnitudes)
    return terms


def position_term(model: Model, points: GridPoints, values: np.ndarray) -> np.ndarray:
    """Return what moves a model's odds of a star from its own part of the sky to some positions."""
    term = np.zeros((len(CLASSES), values.shape[1]), np.float32)
    term[STAR] = star_log_odds(points, count_magnitudes(model.inputs, values), model.direction)
    return term


def total(terms: Terms) -> np.ndarray | None:
    """Return the sum of some terms, or None if there are none."""
    return functools.reduce(np.add, terms.values()) if terms else None


def with_fitted_mix(model: Model, population: Population, probabilities: np.ndarray) -> Population:
    """Return a population with the class mix that best explains its sources' probabilities.

    A weak model's mean probabilities are not its prior. The fit is set against those, or it would
    run away from the true mix even on the training rows.
    """
    own = seen = np.array(population.shares)
    if model.for_population(population.name) is model.by_population.get(TARGETS):
        seen = np.array(model.training.get("mean_probabilities", own))
    inverse = np.exp(shares_odds(np.ones(len(own)), seen))
    fitted = fit_shares(probabilities * inverse, seen, start_weight=_OWN_MIX_WEIGHT)
    shares = own * fitted * inverse[:, 0]
    return replace(population, shares=tuple(shares / shares.sum()), origin="estimated")


def without_calibration(
    model: Model,
    population: Population,
    sample: RowSample,
    values: np.ndarray,
    probabilities: Callable[[Table], np.ndarray],
) -> Population:
    """Return the field of a model that knows only targets, given its sample's photometry.

    Here alone a result depends by default on other rows: a whole field's quasars are scaled to the
    number counts. Any other table that is unlike the training rows is flagged.
    """
    from ..sky._area import field_area  # It loads healpy, which is slow to import.

    if model.profile and model.profile.fits(model.inputs, values):
        return population
    magnitudes = count_magnitudes(model.inputs, values)
    if magnitudes is None or not (area := field_area(sample, magnitudes)):
        return replace(population, trusted=not model.profile)
    p_qso = probabilities(sample.table)[QSO]
    odds = fit_quasar_odds(p_qso, magnitudes, area * len(sample.table) / sample.total)
    return replace(population, quasar_odds=odds)
