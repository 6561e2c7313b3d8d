"""Recover the plan that made a result, so that what follows never chooses again."""

import itertools
import warnings
from dataclasses import replace

import numpy as np

from .._models.model import PRETRAINED, Model, ModelLike, as_model
from .._schema.classes import PROBABILITY_COLUMNS
from .._schema.population import EQUAL, Population
from .._schema.provenance import Provenance
from .._schema.result import Result
from .._schema.terms import POSITION, TERMS, SkyTerms
from ..photometry._plan import ColumnPlan
from .options import Options
from .plan import Plan, match_model
from .population import Sampled
from .sky_terms import available_terms

_COMPARED_ROWS = 500
_SAME_REDSHIFT = 0.004  # The median difference that saving with two decimals may leave.
_ASK = "Give that model as model= (--model), or classify the table again with overwrite=True."


def replay(catalogue: Sampled, model: ModelLike, options: Options) -> Plan:
    """Return a result's plan, but for what the caller sets, or a new plan for any other table."""
    result = Result(catalogue.head, options.prefix)
    made = result.provenance
    chosen = recorded_model(made) if model is None else as_model(model)
    if chosen and chosen.checksum == made.model and made.column_plan and not options.columns:
        columns = ColumnPlan.from_json(made.column_plan, chosen.inputs)
    else:
        names = options.columns or _named_columns(result, chosen)
        chosen, columns = match_model(result.table, chosen, names)
    if not all(map(result.has, PROBABILITY_COLUMNS)):
        return Plan.with_columns(catalogue, chosen, columns, options)
    if made.population:
        plan = Plan(chosen, columns, made.population, made.sky or SkyTerms())
    else:
        must_agree = model is None and not options.sets_prior
        plan = _agreeing_plan(result, chosen, columns, must_agree=must_agree)
    if not options.sets_prior:
        return replace(plan, sky=plan.sky.without(*options.ignore))
    # A term that the result did without stays out, unless it was the old prior that barred it.
    barred = [POSITION] if made.sky and not plan.population.is_own_field else []
    unused = [name for name in TERMS if name not in (*plan.sky.used, *barred)]
    options = replace(options, ignore=(*options.ignore, *unused))
    return Plan.with_columns(catalogue, chosen, columns, options)


def keeps_probabilities(result: Result, options: Options) -> bool:
    """Return whether a table has probabilities, and some options leave them as they are."""
    made = result.provenance
    used = (made.sky or SkyTerms()).used if made.population else TERMS
    is_changed = options.sets_prior or any(name in used for name in options.ignore)
    return all(map(result.has, PROBABILITY_COLUMNS)) and not is_changed


def recorded_model(made: Provenance) -> Model | None:
    """Return the model that a result names, or raise if only the user has it."""
    if not made.model:
        return None
    named = [made.model_name] if made.model_name in PRETRAINED else []
    for name in named or PRETRAINED:
        if as_model(name).checksum == made.model:
            return as_model(name)
    if not named:
        raise ValueError(f"This table was classified with the model {made.model}. {_ASK}")
    warnings.warn(
        f"This table was classified with an earlier {made.model_name} model, and today's is used "
        "in its place. Classify it again, with overwrite=True, for columns that agree.",
        stacklevel=4,
    )
    return as_model(made.model_name)


def _named_columns(result: Result, model: Model | None) -> dict[str, str]:
    """Return the columns that a result with no usable plan names for a model's inputs."""
    known = {item.name for item in model.inputs} if model else set()
    pairs = result.provenance.inputs.items()
    return {
        name: column for name, column in pairs if name in known and column in result.table.columns
    }


def _agreeing_plan(result: Result, model: Model, columns: ColumnPlan, *, must_agree: bool) -> Plan:
    """Return the plan that gives the numbers of a result which has lost its metadata, as in CSV."""
    some = Result(result.table[:_COMPARED_ROWS], result.prefix)

    def differences(plan: Plan) -> tuple[float, float]:
        if not len(some.table):
            return 0, 0
        sources = plan.reader(some.table)(slice(0, len(some.table)))
        found = plan.part.estimator.predict(sources.photometry.values, sources.log_odds)
        redshifts = np.zeros(1)
        if some.has("z_phot_galaxy") and "z_phot_galaxy" in found.columns:
            redshifts = np.abs(found.columns["z_phot_galaxy"] - some.floats("z_phot_galaxy"))
        known = redshifts[np.isfinite(redshifts)]
        typical = float(np.median(known)) if len(known) else 0.0
        return typical, float(np.nansum(np.abs(found.probabilities - some.probabilities)))

    reason = "its columns agree with that"
    sky = available_terms(result.table, model, columns)
    populations = [
        Population.asked(name, reason, model.for_population(name).shares, prior)
        for prior, name in itertools.product((None, EQUAL), model.populations)
    ]
    plans = [
        Plan(model, columns, population, sky.without(*ignored))
        for count in range(len(sky.used) + 1)
        for ignored in itertools.combinations(sky.used, count)
        for population in populations
        if population.is_own_field or POSITION in ignored or POSITION not in sky.used
    ]
    best = min(plans, key=differences)
    if must_agree and differences(best)[0] > _SAME_REDSHIFT:
        raise ValueError(
            "This table has no record of how it was classified, and its redshifts are from "
            f"another model than the pretrained one, or from other columns. {_ASK}"
        )
    return best
