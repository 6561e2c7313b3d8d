"""Decide which of dust, position and astrometry a catalogue gets."""

from collections.abc import Iterable

from astropy.table import Table

from .._models.model import Model
from .._schema.population import Population
from .._schema.terms import ASTROMETRY, DUST, POSITION, TERMS, SkyTerms
from ..photometry._plan import ColumnPlan
from ..sky._gaia_columns import is_about_motion
from ..sky._motion import astrometry_columns
from ..sky._positions import coordinate_columns


def available_terms(
    table: Table, model: Model, columns: ColumnPlan, ignore: Iterable[str] = ()
) -> SkyTerms:
    """Return the terms that a table's columns allow, and that a model does not hold already."""
    ignored, own = set(ignore), set(columns.found.values())
    if not (columns.needs_dust and model.takes_dust_map):
        ignored.add(DUST)
    coordinates = {} if ignored >= {DUST, POSITION} else coordinate_columns(table)
    if not coordinates:
        ignored |= {DUST, POSITION}
    elif own & {read.name for read in coordinates.values()}:
        ignored.add(POSITION)
    gaia = {} if ASTROMETRY in ignored else astrometry_columns(table)
    extras = [item.name for item in model.inputs if item.kind == "extra"] if gaia else []
    if not gaia or any(map(is_about_motion, (*extras, *own))):
        ignored.add(ASTROMETRY)
    return SkyTerms(TERMS, coordinates | gaia).without(*ignored)


def for_population(sky: SkyTerms, population: Population) -> SkyTerms:
    """Return the terms that hold for a population.

    Targets were not drawn from the sky's stars, and any mix but the model's own already says how
    many stars the table has.
    """
    return sky if population.is_own_field else sky.without(POSITION)
