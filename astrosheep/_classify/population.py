"""Decide which population a catalogue is, and what that makes of each source's prior."""

from dataclasses import replace

import numpy as np

from .._blocks import single_threaded_blas
from .._models.estimator import Estimator
from .._models.field.ceiling import fit_quasar_odds, quasar_factors
from .._models.field.counts import FIELD_SHARES, count_magnitudes
from .._models.field.profile import MAX_DISTANCE
from .._models.model import Model
from .._models.ranges import SafeRanges, enough_photometry
from .._models.shares import fit_shares, shares_ratio
from .._schema.classes import CLASSES, QSO
from .._schema.flags import WarningFlag
from .._schema.population import FIELD, TARGETS, Population, as_shares, requested
from ..catalog._sampling import RowSample
from ..photometry._inputs import band_indices, band_magnitudes
from ..photometry._plan import Block
from ..sky._area import covered_area
from .options import Options

MIN_ROWS = 100  # Fewer tell neither a population nor a class mix.
# The detector's log-likelihood ratio for each source, and a margin for a small table's chance.
CLEAR_EVIDENCE, _EVIDENCE_SIGMAS = 0.25, 3
_DETECTOR_ROWS = 2500
_MIN_FIELD_DENSITY = 300  # Rows in a square degree. A sparser table's area says nothing.
_MAX_OUTSIDE = 0.1  # The share of rows beyond the safe ranges, for a model with no profile.


@single_threaded_blas()  # Its threads take longer to wake than products this small take.
def decide_population(
    model: Model, values: np.ndarray, sample: RowSample, options: Options
) -> Population:
    """Return the population of a catalogue, from a sample of it and that sample's photometry."""
    name, given = requested(options.population, options.prior)
    usable = values.compress(enough_photometry(model.inputs, values), axis=1)
    reason, asked = "as given", name
    if name is None and model.field:
        name, reason = _detected(model, usable)
    shares = own_shares(model, name) if given is None else given
    origin = "model" if given is None else "given"
    population = Population(name or TARGETS, reason, tuple(shares), origin)  # type: ignore[arg-type]
    if not model.field and name != TARGETS:
        population = _without_calibration(model, usable, sample, population, name)
    elif model.field and model.field.is_modelled and name == FIELD and not asked:
        population = _held_to_count(model, usable, sample, population, covered_area(sample.table))
    # A model file of format 1 gives the answers that it was stored with, unless asked otherwise.
    fits = model.profile or model.field or options.prior == "estimate"
    if population.name == TARGETS and given is None and usable.shape[1] >= MIN_ROWS and fits:
        return replace(population, shares=_fitted_shares(model, usable), origin="estimated")
    return population


def _fitted_shares(model: Model, values: np.ndarray) -> tuple[float, ...]:
    """Return the class mix of some targets.

    A weak model's mean probabilities are not its prior. The fit is set against those, or it would
    run away from the true mix even on the training rows.
    """
    own = own_shares(model, TARGETS)
    seen = np.array(model.training.get("mean_probabilities", own))
    likelihoods = model.estimator.probabilities(values) * shares_ratio(np.ones(len(own)), seen)
    shares = own * shares_ratio(fit_shares(likelihoods, seen), seen)[:, 0]
    return tuple(shares / shares.sum())


def is_fixed(model: Model, options: Options) -> bool:
    """Tell whether the options leave nothing about the population to a catalogue's rows."""
    name, given = requested(options.population, options.prior)
    return bool(model.field) if name == FIELD else name == TARGETS and given is not None


def _detected(model: Model, values: np.ndarray) -> tuple[str, str]:
    if model.field is None or values.shape[1] < MIN_ROWS:
        return FIELD, "too few rows to tell otherwise"
    some = values[:, :: values.shape[1] // _DETECTOR_ROWS + 1]
    evidence = model.field.detector.evidence(band_magnitudes(band_indices(model.inputs), some))
    if evidence > CLEAR_EVIDENCE + _EVIDENCE_SIGMAS / np.sqrt(some.shape[1]):
        return TARGETS, "its magnitudes and colours are those of sources chosen for spectra"
    if evidence < -CLEAR_EVIDENCE:
        return FIELD, "its magnitudes and colours are those of a field"
    return FIELD, "its magnitudes and colours do not clearly show it to be targets"


def _without_calibration(
    model: Model, values: np.ndarray, sample: RowSample, population: Population, asked: str | None
) -> Population:
    """Hold a model that knows only targets to the sky's quasar count, or say that it cannot be."""
    # A population with its shares promises that each row's result depends on that row alone.
    area = None if asked and population.origin == "given" else covered_area(sample.table)
    magnitudes = count_magnitudes(model.inputs, values)
    if is_dense := area and magnitudes is not None and sample.total > _MIN_FIELD_DENSITY * area:
        population = replace(population, reason=f"it fills {area:.3g} square degrees")
    if (population := _held_to_count(model, values, sample, population, area)).quasar_odds:
        return population
    unlike = _is_unlike_training(model, values)
    if not (unlike or asked):
        return replace(population, reason="the model knows only targets, and these fit them")
    population = replace(population, name=FIELD)
    if is_dense:
        return population
    if population.origin == "model":
        shares = FIELD_SHARES * (own_shares(model, TARGETS) > 0)
        population = replace(population, shares=tuple(shares / shares.sum()), origin="given")
    if not unlike:
        return population
    reason = (
        "it is unlike the training rows, and the model has neither a field calibration nor an "
        "area to go by; train with catalogue=, or give population=targets if that is what it is"
    )
    return replace(population, reason=reason, trusted=False)


def _held_to_count(
    model: Model, values: np.ndarray, sample: RowSample, population: Population, area: float | None
) -> Population:
    """Return a field with its quasars' odds scaled down, if it has more than the sky holds."""
    if not (area and values.size) or (magnitudes := count_magnitudes(model.inputs, values)) is None:
        return population
    estimator = estimator_and_ranges(model, population)[0]
    p_qso = estimator.probabilities(values, prior_ratio(model, population, values))[QSO]
    if not (odds := fit_quasar_odds(p_qso, magnitudes, area * len(sample.table) / sample.total)):
        return population
    reason = f"its quasars are held to the sky's count in {area:.3g} square degrees"
    return replace(population, name=FIELD, reason=reason, quasar_odds=odds)


def _is_unlike_training(model: Model, values: np.ndarray) -> bool:
    if values.shape[1] < MIN_ROWS:
        return False
    if model.profile:
        return model.profile.distance(model.inputs, values) > MAX_DISTANCE
    return bool(model.ranges.flags(Block(values, None, None)).astype(bool).mean() > _MAX_OUTSIDE)


def own_shares(model: Model, name: str | None) -> np.ndarray:
    """Return the class mix that a model was made for in a population."""
    return model.field.prior if model.field and name == FIELD else as_shares(model.prior)


def estimator_and_ranges(model: Model, population: Population) -> tuple[Estimator, SafeRanges]:
    """Return the parts of a model that serve a population."""
    if model.field and population.name == FIELD:
        return model.field.estimator or model.estimator, model.field.ranges
    return model.estimator, model.ranges


def least_flag(population: Population) -> WarningFlag:
    """Return the flag that every row of a population has at least."""
    return WarningFlag.SAFE if population.trusted else WarningFlag.UNKNOWN_POPULATION


def prior_ratio(model: Model, population: Population, values: np.ndarray) -> np.ndarray | None:
    """Return the prior that a population gives some sources, over the estimator's own."""
    ratio = None
    if model.field and population.name == FIELD:
        ratio = model.field.prior_ratio(values)
    if population.origin != "model":
        shares = shares_ratio(np.array(population.shares), own_shares(model, population.name))
        ratio = shares if ratio is None else ratio * shares
    if population.quasar_odds:
        factors = np.ones((len(CLASSES), values.shape[1]), np.float32)
        magnitudes = np.asarray(count_magnitudes(model.inputs, values))
        factors[QSO] = quasar_factors(population.quasar_odds, magnitudes)
        ratio = factors if ratio is None else ratio * factors
    return ratio
