"""All that is decided about a catalogue: made once, recorded in the result, and replayed."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from astropy.table import Table

from .._blocks import single_threaded_blas
from .._models.model import PRETRAINED, Model, ModelLike, as_model
from .._models.population_model import PopulationModel
from .._models.ranges import enough_photometry
from .._schema.population import ESTIMATE, FIELD, TARGETS, Population
from .._schema.provenance import Provenance, left_out_text
from .._schema.result import Result
from .._schema.terms import ASTROMETRY, DUST, POSITION, SkyTerms
from .._version import __version__
from ..photometry._plan import Block, ColumnPlan
from ..sky._dust import TRUSTED_REDDENING, correction, map_reddening, reddening
from ..sky._grid import GridPoints
from ..sky._motion import AstrometryReader
from ..sky._positions import coordinate_reader
from .options import Options
from .population import Sampled, choose_population, is_labelled
from .prior import (
    Terms,
    population_terms,
    position_term,
    total,
    with_fitted_mix,
    without_calibration,
)
from .sky_terms import available_terms, for_population

_HINT = "The result was made from it, and it must be there under the same name."


class Sources(NamedTuple):
    """Some rows as a plan reads them: their photometry, and the terms of their prior."""

    photometry: Block
    terms: Terms
    dusty: np.ndarray | None = None  #: The rows, if any, in which the dust map is not trusted.

    @property
    def log_odds(self) -> np.ndarray | None:
        """All that is added to the estimator's own log odds."""
        return total(self.terms)


@dataclass(frozen=True)
class Plan:
    """The model, the columns and the prior. With these, each row's answer is its own."""

    model: Model
    columns: ColumnPlan
    population: Population
    sky: SkyTerms = field(default_factory=SkyTerms)

    @classmethod
    def decide(cls, catalogue: Sampled, model: ModelLike, options: Options) -> "Plan":
        """Make the plan for a catalogue."""
        model, columns = match_model(catalogue.head, model, options.columns)
        return cls.with_columns(catalogue, model, columns, options)

    @classmethod
    @single_threaded_blas()  # Its threads take longer to wake than products this small take.
    def with_columns(
        cls, catalogue: Sampled, model: Model, columns: ColumnPlan, options: Options
    ) -> "Plan":
        """Make the plan for a catalogue whose model and columns are known."""
        sky = available_terms(catalogue.head, model, columns, options.ignore)

        def planned(population: Population) -> Plan:
            return cls(model, columns, population, for_population(sky, population))

        @functools.cache
        def photometry() -> np.ndarray:
            table = catalogue.sample().table
            values = columns.read(
                table, reddening(table, sky.columns) if DUST in sky.used else None
            )
            return values.compress(enough_photometry(model.inputs, values), axis=1)

        if options.population == TARGETS and TARGETS not in model.populations:
            raise ValueError(
                'This model is for fields only. For a selected list, give prior="equal" or a mix.'
            )
        if options.population:
            name, reason = options.population, "as given"
        else:
            name, reason = choose_population(catalogue, model, options.prefix, photometry)
        own = model.for_population(name).shares
        population = Population.asked(name, reason, own, options.prior)
        if options.prior == ESTIMATE:
            start = cls(model, columns, population, sky.without(POSITION))
            probabilities = start.probabilities(catalogue.sample().table)
            population = with_fitted_mix(model, population, probabilities)
        elif options.prior is None and name == FIELD and FIELD not in model.populations:
            earlier = Result(catalogue.head, options.prefix).provenance
            kept = earlier.population if earlier.model == model.checksum else None
            if kept and kept.is_own_field:
                population = replace(kept, reason=reason)
            elif not is_labelled(catalogue):
                sample, probabilities_of = catalogue.sample(), planned(population).probabilities
                population = without_calibration(
                    model, population, sample, photometry(), probabilities_of
                )
        return planned(population)

    @property
    def part(self) -> PopulationModel:
        """The part of the model that answers for the population."""
        return self.model.for_population(self.population.name)

    @property
    def reads(self) -> list[str]:
        """Every column that is read."""
        names = (read.name for read in self.sky.columns.values())
        return list(dict.fromkeys([*self.columns.columns, *names]))

    def reader(self, table: Table) -> Callable[[slice], Sources]:
        """Return a function that reads some rows of a chunk. Several threads may call it."""
        arrays, sky = self.columns.arrays(table), self.sky
        coordinates = coordinate_reader(table, sky.columns, _HINT) if sky.coordinates else None
        gaia = AstrometryReader(table, sky.astrometry, _HINT) if sky.astrometry else None

        def read(rows: slice) -> Sources:
            points = GridPoints.at(*coordinates(rows)) if coordinates else None
            ebv = dusty = None
            if points and DUST in sky.used:
                ebv = map_reddening(points)
                if ebv.max(initial=0) > TRUSTED_REDDENING:
                    ebv, dusty = correction(ebv), ebv > TRUSTED_REDDENING
            block = self.columns.block(arrays, rows, ebv)
            terms = population_terms(self.model, self.population, block.values)
            if points and POSITION in sky.used:
                terms[POSITION] = position_term(self.model, points, block.values)
            if gaia:
                terms[ASTROMETRY] = gaia.log_odds(rows)
            return Sources(block, terms, dusty)

        return read

    def probabilities(self, table: Table) -> np.ndarray:
        """Return classes x sources, for those rows of a small table that can be classified."""
        sources = self.reader(table)(slice(0, len(table)))
        values = sources.photometry.values
        found = self.part.estimator.probabilities(values, sources.log_odds)
        return found[:, enough_photometry(self.model.inputs, values)]

    @property
    def provenance(self) -> Provenance:
        """What a result records of the plan."""
        return Provenance(
            version=__version__,
            method=self.model.method,
            model=self.model.checksum,
            model_name=self.model.training.get("name", ""),
            population=self.population,
            sky=self.sky,
            column_plan=self.columns.to_json(),
            inputs={self.model.inputs[n].name: column for n, column in self.columns.found.items()},
            left_out=left_out_text(self.columns.left_out),
            would_help=self.columns.would_help,
            extinction=self.columns.extinction_columns,
            safe_range=self.part.ranges.reference,
        )


def match_model(
    table: Table, model: ModelLike, columns: Mapping[str, str] | None
) -> tuple[Model, ColumnPlan]:
    """Return the model that was given, or else the pretrained one that reads most of a table."""
    if model is not None:
        given = as_model(model)
        return given, ColumnPlan.match(table, given.inputs, columns)
    name, plan = ColumnPlan.choose(table, {n: as_model(n).inputs for n in PRETRAINED}, columns)
    return as_model(name), plan
