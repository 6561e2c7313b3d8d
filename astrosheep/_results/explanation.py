"""The terms that add up to one source's probabilities."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from astropy.table import Column, Table

from .._checks import whole_number
from .._classify.plan import Plan
from .._models.model import ModelLike
from .._models.ranges import enough_photometry
from .._schema.classes import CLASSES
from .._schema.flags import WarningFlag
from .._schema.result import Result
from ..catalog._catalogue import Catalogue, Source
from ..photometry._inputs import MORPHOLOGY, Input, family_indices
from .given_class import certain_of
from .recorded import recorded_plan

_INFRARED_MICRONS = 1.01
_SAME_PROBABILITY = 2e-4  # Saving with four decimals changes a probability by less.
_LEAST_PROBABILITY = 1e-26


def explain(result: Source, row: int, model: ModelLike = None, *, prefix: str = "") -> Table:
    """Return the terms that add up to one source's class probabilities.

    Parameters
    ----------
    result : `~astropy.table.Table`, DataFrame or path
        From `classify` or `select`, with its photometry.
    row : int
        The source's place in the table, counted from 0.
    model : Model, str or path-like, optional
        The model that made the result, if it is not a pretrained one.
    prefix : str
        The one given to `classify`.

    Returns
    -------
    `~astropy.table.Table`
        A row for each ``term`` that the source has, such as "number counts", "colours", "shape",
        "infrared", "position" and "astrometry". ``galaxy``, ``qso`` and ``star`` are the natural
        logarithms of the probabilities that the term would give alone. The softmax of the three
        columns' sums is the result's probabilities.

    Raises
    ------
    ValueError
        If there is no such row, or it has too little photometry to be classified (flag 3).

    Examples
    --------
    >>> import astrosheep
    >>> result = astrosheep.classify(astrosheep.simulate(100))
    >>> astrosheep.explain(result, 0)["term"][:3].tolist()
    ['number counts', 'colours', 'shape']
    """
    return Explanation.of(Catalogue(result), row, model, prefix).table()


class Explanation:
    """One row of a result, and the plan that classified it.

    Attributes
    ----------
    values : ndarray
        The model's inputs, as it read them.
    probabilities : ndarray
        Those that the result has.
    """

    def __init__(self, plan: Plan, source: Result, row: int) -> None:
        self.plan, self.source, self.row = plan, source, row
        self._sources = plan.reader(source.table)(slice(0, 1))
        self.values = self._sources.photometry.values[:, 0]
        self.probabilities = source.probabilities[:, 0].astype(float)
        if not enough_photometry(plan.model.inputs, self.values[:, None])[0]:
            raise ValueError(
                f"Row {row} has too little photometry to be classified (flag 3), so it has no "
                "probabilities to explain."
            )
        if np.isnan(self.probabilities).any():
            raise ValueError(f"Row {row} has no class probabilities to explain.")

    @classmethod
    def of(cls, catalogue: Catalogue, row: int, model: ModelLike, prefix: str) -> "Explanation":
        """Find a row of a catalogue, and replay its record."""
        row, head = whole_number("The row", row, 0), catalogue.head
        Result(head, prefix).names("p_galaxy", "p_qso", "p_star")
        source = Result(_one_row(catalogue, row), prefix)
        # Each file of a folder has its own record. With none, more rows show the population better.
        plan = recorded_plan(source.table if source.provenance.model else head, model, prefix)
        return cls(plan, source, row)

    @property
    def flag(self) -> WarningFlag | None:
        """The row's warning, if it has one."""
        flags = self.source.flags if self.source.has("warning_flag") else ()
        return next((flag for flag in WarningFlag if flag and flag in flags), None)

    @cached_property
    def terms(self) -> dict[str, np.ndarray]:
        """The logarithm of the probabilities that each term gives alone."""
        plan, values = self.plan, self.values[:, None]
        stages = dict(_stages(plan.model.inputs, self.values))
        counts = plan.part.counts(plan.model.inputs, values)
        steps = np.diff(self.log_posterior(np.array([*stages.values()]).T), prepend=counts)
        terms = {"number counts": counts[:, 0], **dict(zip(stages, steps.T, strict=True))}
        for name, term in self._sources.terms.items():
            if name != "field calibration" and np.ptp(term):  # That is in log_posterior.
                terms[name] = term[:, 0]
        terms = {name: _normalised(term) for name, term in terms.items()}
        total = _normalised(np.sum([*terms.values()], axis=0))
        found = np.exp(total)
        if np.abs(found - self.probabilities).max() > _SAME_PROBABILITY:
            # A probability of 0 may have been rounded.
            own = np.where(self.probabilities > 0, self.probabilities, found.clip(max=1e-5))
            terms["not recorded"] = _normalised(np.log(own.clip(_LEAST_PROBABILITY)) - total)
        return terms

    def log_posterior(self, values: np.ndarray) -> np.ndarray:
        """Return the log odds from the photometry and the counts, for inputs x sources."""
        part, values = self.plan.part, np.ascontiguousarray(values, np.float32)
        odds = np.zeros((len(CLASSES), values.shape[1]), np.float32)
        for _ in range(2):  # With the first answer divided out, one that underflowed shows.
            found = part.estimator.predict(values, -odds).probabilities
            odds += np.log(found.clip(_LEAST_PROBABILITY))
        return odds + part.correction(values) if part.correction else odds

    def redshift(self, code: int) -> list[float]:
        """Return the redshift and its 68% interval, if the source is of a class."""
        columns = self.plan.part.estimator.predict(self.values[:, None], certain_of(code)).columns
        return [float(columns[name][0]) for name in ("z_phot", "z_phot_lo", "z_phot_hi")]

    def table(self) -> Table:
        """Return what `explain` does."""
        table = Table([Column(list(self.terms), "term")])
        for name, column in zip(CLASSES, np.array([*self.terms.values()]).T, strict=True):
            description = f"Natural logarithm of the probability of {name} by this term alone"
            table[name.lower()] = Column(column, format=".2f", description=description)
        return table


def colour_indices(inputs: Sequence[Input], values: np.ndarray) -> list[int]:
    """Return the magnitudes that give a source's colours: each survey's most complete family."""
    best: dict[str, list[int]] = {}
    for family in family_indices(inputs):
        bands = [n for n in family if inputs[n].kind != "extra" and np.isfinite(values[n])]
        if bands:
            item = inputs[bands[0]]
            survey = item.survey or item.name
            best[survey] = max(best.get(survey, []), bands, key=len)
    found = [index for bands in best.values() for index in bands]
    return sorted(found, key=lambda index: inputs[index].wavelength or np.inf)


def only_bands(inputs: Sequence[Input], values: np.ndarray, bands: Sequence[int]) -> np.ndarray:
    """Return a source's inputs with all missing but some magnitudes and what describes those."""
    filters = {(inputs[n].survey, inputs[n].band) for n in bands}
    has_main = any(n in family_indices(inputs)[0] for n in bands)
    kept = [
        index in bands
        or (item.is_error and (item.survey, item.band) in filters)
        or (item.is_aperture and has_main)
        for index, item in enumerate(inputs)
    ]
    return np.where(kept, values, np.float32(np.nan))


def _stages(inputs: Sequence[Input], values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each part of a source's photometry, with the inputs that are known by then."""
    bands = colour_indices(inputs, values)
    optical = [n for n in bands if inputs[n].wavelength <= _INFRARED_MICRONS]
    surveys = {inputs[n].survey for n in optical}
    is_other = np.array([not item.survey and item.kind == "extra" for item in inputs])
    is_shape = np.array([i.family == MORPHOLOGY or (i.survey in surveys) for i in inputs])
    colours, missing = only_bands(inputs, values, optical), np.float32(np.nan)
    stages = {
        "colours": colours,
        "shape": np.where(is_shape & ~is_other, values, colours),
        "infrared": np.where(is_other, missing, values),
        "other inputs": values,
    }
    known = 0
    for name, stage in stages.items():
        count = int(np.isfinite(stage).sum())
        if count > known and enough_photometry(inputs, stage[:, None])[0]:
            known = count
            yield name, stage


def _normalised(log_odds: np.ndarray) -> np.ndarray:
    return log_odds - np.logaddexp.reduce(log_odds.astype(float))


def _one_row(catalogue: Catalogue, row: int) -> Table:
    """Return one row as a table. A file that gives its length is not read whole."""
    total, start = catalogue.rows, 0
    if total is None or row < total:
        if row < len(catalogue.head):
            return catalogue.head[row : row + 1]
        for file in catalogue.files if catalogue.owned and total else ():
            place, start = row - start, start + (file.count_rows() or 0)
            if row < start:
                if found := file.some_rows(lambda *_, place=place: np.array([place])):
                    return found[0]
                break
        total = 0
        for chunk in catalogue.chunks():
            if row < (total := total + len(chunk)):
                return chunk[[row - total]]
    raise ValueError(f"There is no row {row}: the table has {total:,} rows, counted from 0.")
