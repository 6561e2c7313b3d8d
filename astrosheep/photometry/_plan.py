"""Read a model's inputs from a table, block by block."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Table

from ..catalog._columns import column_of, get_column, numbers_and_mask
from ._colour_check import check_colours
from ._extinction import Dust, Term, total_extinction
from ._inputs import MORPHOLOGY, Input
from ._morphology import extendedness, is_text, tractor_codes
from ._resolution import InputColumns, OtherSurveyError, Resolution, resolve_columns
from ._survey import SurveyFlag
from ._units import Conversion, asinh_magnitude, magnitude_error
from ._validity import has_error, measured

Arrays = Mapping[str, tuple[np.ndarray, np.ndarray | None]]

DETECTION_ERROR = 0.22  # In magnitudes: a signal of five times the noise.
_CHECKED_ROWS = 500  # Enough for the median of a colour.


class Block(NamedTuple):
    """Some rows' photometry, and what the table itself says against trusting it."""

    values: np.ndarray  #: Native, contiguous float32, as inputs x sources with NaN for missing.
    noisy: np.ndarray | None  #: Rows that are detected in under two bands, by their errors.
    rejected: np.ndarray | None  #: Rows that the survey marks as unclean or not primary.


class ColumnPlan:
    """Which columns give a model's inputs, and how each is read, in any chunk of a catalogue.

    Attributes
    ----------
    inputs : tuple of Input
        What the model reads.
    found : dict
        The column of each input that the table has, by the input's index.
    left_out : dict
        The reason for each column that looks like photometry and is not read.
    columns : list of str
        Every column that is read.
    extinction_columns : tuple of str
        Those of them that give the extinction.
    """

    def __init__(self, inputs: Sequence[Input], resolution: Resolution, columns: list[str]) -> None:
        self.inputs, self._resolution, self.columns = tuple(inputs), resolution, columns
        self.sources, self.left_out = resolution.sources, resolution.left_out
        self.dust = resolution.dust
        self.found = {index: source.column for index, source in self.sources.items()}
        dust = (term.column for source in self.sources.values() for term in source.extinction)
        self.extinction_columns = tuple(dict.fromkeys(dust))

    @classmethod
    def match(
        cls, table: Table, inputs: Sequence[Input], columns: Mapping[str, str] | None = None
    ) -> "ColumnPlan":
        """Find a model's inputs in a table, or raise ValueError."""
        resolution = resolve_columns(table, inputs, columns)
        whole = list(dict.fromkeys(column_of(table, name) for name in resolution.elements))
        plan = cls(inputs, resolution, whole)
        some = slice(0, len(table), len(table) // _CHECKED_ROWS + 1)
        values = plan.block(plan.arrays(table), some).values
        offsets = [
            [own.vega_offset - i.vega_offset]
            for own, i in zip(resolution.read_as, inputs, strict=True)
        ]
        check_colours(resolution.read_as, plan.sources, values - np.reshape(offsets, (-1, 1)))
        return plan

    @classmethod
    def choose(
        cls,
        table: Table,
        models: Mapping[str, Sequence[Input]],
        columns: Mapping[str, str] | None = None,
    ) -> tuple[str, "ColumnPlan"]:
        """Return the name and the plan of the model that reads most of a table."""
        fitting, refusals = dict[str, ColumnPlan](), []
        for name, inputs in models.items():
            try:
                fitting[name] = cls.match(table, inputs, columns)
                if not fitting[name].left_out:
                    break
            except OtherSurveyError as refusal:
                refusals.append(refusal)
            except ValueError:
                if not fitting:
                    raise
        if not fitting:
            others = ", ".join(list(models)[1:])
            raise ValueError(
                f"{refusals[0]} The other pretrained models ({others}) do not fit either."
            )
        best = max(fitting, key=lambda n: sum(models[n][i].is_optical for i in fitting[n].found))
        plan = fitting.pop(best)
        for name, other in fitting.items():
            for column in plan.left_out.keys() & other.columns:
                plan.left_out[column] = (
                    f"the {best} model was used, and model={name} would read this"
                )
        return best, plan

    def to_json(self) -> dict[str, Any]:
        """Return all that `from_json` needs to read the same numbers again."""
        made = self._resolution
        return {
            "inputs": [
                [n, astuple(self.inputs[n]), astuple(made.read_as[n]), astuple(source)]
                for n, source in self.sources.items()
            ],
            "constants": list(made.constants.items()),
            "marks": made.survey_flags,
            "columns": self.columns,
        }

    @classmethod
    def from_json(
        cls, stored: Mapping[str, Any], inputs: Sequence[Input] | None = None
    ) -> "ColumnPlan":
        """Undo `to_json`. With no ``inputs``, the plan reads only those that were found."""
        rows = stored["inputs"]
        constants = dict(stored["constants"]) if inputs else {}
        if inputs is None:
            inputs = [Input(*row[1]) for row in rows]
            rows = [[n, *row[1:]] for n, row in enumerate(rows)]
        read_as, sources = list(inputs), {}
        for n, _, own, (column, reading, error, weight, terms, flux_error) in rows:
            read_as[n], dust = Input(*own), tuple(Term(*term) for term in terms)
            sources[n] = InputColumns(column, Conversion(*reading), error, weight, dust, flux_error)
        marks = {name: SurveyFlag(*mark) for name, mark in stored["marks"].items()}
        made = Resolution(Dust({}, ()), tuple(read_as), sources, constants, marks)
        return cls(inputs, made, list(stored["columns"]))

    def arrays(self, table: Table) -> Arrays:
        """Return views of the columns that `block` needs."""
        if not len(table):  # Whose arrays may have no shape.
            return dict.fromkeys(self._resolution.elements, (np.empty(0), None))
        read_as = self._resolution.read_as
        types = [s.column for n, s in self.sources.items() if _has_worded_types(read_as[n])]
        columns = {name: get_column(table, name) for name in self._resolution.elements}
        return {
            n: (tractor_codes(c), None) if n in types and is_text(c) else numbers_and_mask(c)
            for n, c in columns.items()
        }

    def read(self, table: Table) -> np.ndarray:
        """Return a whole table as a float32 matrix of inputs x sources."""
        return self.block(self.arrays(table), slice(0, len(table))).values

    def block(self, arrays: Arrays, rows: slice) -> Block:
        """Read some rows of a table's `arrays`."""
        n_sources = len(range(rows.start, rows.stop, rows.step or 1))
        matrix = np.empty((len(self.inputs), n_sources), np.float32)
        valid = np.zeros(matrix.shape, bool)
        with np.errstate(all="ignore"):
            columns = {name: _as_float32(*pair, rows) for name, pair in arrays.items()}
            weights = {source.weight for source in self.sources.values() if source.weight}
            # DESI gives some sources fluxes from elsewhere, with no weight in any band.
            unweighted = ~np.any([columns[name] > 0 for name in weights], axis=0)
            least_errors: dict[str, np.ndarray] = {}
            for index, source in self.sources.items():
                item, values = self._resolution.read_as[index], columns[source.column]
                matrix[index] = _convert(item, source, columns)
                if item.kind == "magnitude" and self.inputs[index].kind == "flux":
                    matrix[index] = _softened(matrix[index] + item.vega_offset, self.inputs[index])
                valid[index] = measured(values, item, source.conversion.is_flux)
                if source.weight:
                    valid[index] &= (columns[source.weight] != 0) | (unweighted & (values != 0))
                if (errors := _errors(item, source, columns)) is None:
                    continue
                if item.kind == "magnitude":
                    valid[index] &= ~(errors >= item.max_error)
                if item.has_upper_limits:
                    valid[index] &= has_error(errors)
                if item.is_optical:
                    errors = np.where(errors >= 0, errors, np.nan)
                    least_errors[item.band] = np.fmin(errors, least_errors.get(item.band, errors))
            for index, constant in self._resolution.constants.items():
                matrix[index], valid[index] = constant, True
            blank(matrix, valid)
            bad = [flag.marks(columns[n]) for n, flag in self._resolution.survey_flags.items()]
            return Block(matrix, _noisy(least_errors), np.any(bad, axis=0) if bad else None)


def blank(values: np.ndarray, keep: np.ndarray) -> None:
    """Set float32 values to NaN except where kept.

    Setting every bit makes a NaN, and is several times faster than assigning through a mask.
    """
    bits = values.view(np.int32)
    bits |= keep.view(np.int8) - np.int8(1)


def _as_float32(values: np.ndarray, mask: np.ndarray | None, rows: slice) -> np.ndarray:
    values = values[rows].astype(np.float32)
    if mask is not None:
        blank(values, ~mask[rows])
    return values


def _convert(item: Input, source: InputColumns, columns: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return an input in the model's system of magnitudes, corrected for extinction."""
    values, reading = columns[source.column], source.conversion
    if item.family == MORPHOLOGY:
        return extendedness(item.survey, values)
    extinction = total_extinction(source.extinction, columns) if source.extinction else None
    if reading.scale != 1:
        values = values * reading.scale
    if reading.is_flux and item.kind == "flux":
        flux = values if extinction is None else values * 10 ** (0.4 * extinction)
        return asinh_magnitude(flux, item.softening)
    if reading.is_flux:  # The survey subtracts extinction from its magnitudes, so we do too.
        values = asinh_magnitude(values, item.softening) - item.vega_offset
    if extinction is not None:
        values = values - extinction
    if item.kind == "flux":
        return _softened(values, item)
    return values + reading.offset if reading.offset else values


def _softened(magnitudes: np.ndarray, item: Input) -> np.ndarray:
    """Return ordinary AB magnitudes as a flux input's asinh ones."""
    return asinh_magnitude(10 ** (0.4 * (22.5 - magnitudes)), item.softening)


def _has_worded_types(item: Input) -> bool:
    return item.family == MORPHOLOGY and item.survey == "Legacy Surveys"


def _errors(
    item: Input, source: InputColumns, columns: Mapping[str, np.ndarray]
) -> np.ndarray | None:
    """Return an input's errors in magnitudes, if the table has them in any form."""
    if source.flux_error:
        softening = item.softening / source.conversion.scale
        return magnitude_error(columns[source.column], columns[source.flux_error], softening)
    if source.error:
        return columns[source.error]
    if not (source.weight and source.conversion.is_flux):
        return None
    weights = columns[source.weight]
    noise = np.where(weights > 0, weights, np.nan) ** -0.5
    return magnitude_error(columns[source.column], noise, item.softening / source.conversion.scale)


def _noisy(errors_by_band: Mapping[str, np.ndarray]) -> np.ndarray | None:
    if not errors_by_band:
        return None
    errors = np.array(list(errors_by_band.values()))
    detected, known = (errors < DETECTION_ERROR).sum(axis=0), (errors == errors).sum(axis=0)
    return detected < np.minimum(known, 2)
