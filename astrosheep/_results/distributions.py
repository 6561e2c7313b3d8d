"""Each source's full redshift distribution."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from .._blocks import for_each_block
from .._classify.classifier import model_and_reader
from .._classify.options import Options
from .._classify.population import decide_population, estimator_and_ranges, own_shares, prior_ratio
from .._models.metrics import cell_edges
from .._models.model import PRETRAINED, Model, ModelLike, as_model
from .._models.ranges import enough_photometry
from .._schema.classes import CLASSES, PROBABILITY_COLUMNS, STAR, class_code
from .._schema.keys import Key
from .._schema.population import Population, PriorLike, requested, shares_text
from .._schema.result import Result
from ..catalog._columns import values_and_mask
from ..catalog._extending import clashing_names, with_columns
from ..catalog._sampling import RowSample, sample_of
from ..catalog._sources import Source, as_chunks, as_given, as_table, is_frame, is_path
from ..photometry._plan import ColumnPlan

MAX_GRID_POINTS = 10_000
DEFAULT_GRID = "0:7:701"  # Steps within a bright galaxy's error, out to the farthest quasars.
_BLOCK_CELLS = 1_500_000


def redshift_pdf(
    table: Source,
    grid: ArrayLike | None = None,
    model: ModelLike = None,
    *,
    given: str | None = None,
    columns: Mapping[str, str] | None = None,
    population: str | None = None,
    prior: PriorLike = None,
    prefix: str = "",
    overwrite: bool = False,
    threads: int | None = None,
) -> Table:
    """Add ``z_pdf``: each source's redshift distribution, given that it is not a star.

    Parameters
    ----------
    table : `~astropy.table.Table`, DataFrame or path
        The photometry, which is never changed. If it is classified, its population and its
        probabilities are used, so that it may be any selection of a catalogue.
    grid : array-like, optional
        Rising redshifts, 10,000 at most. Each value of ``z_pdf`` is the mean density between
        the midpoints on either side, so that a coarse grid misses no narrow peak. The default
        is 0 to 7 in steps of 0.01.
    model : Model, str or path-like, optional
        A "joint" model that was trained with redshifts. The default is as in `classify`.
    given : {"GALAXY", "QSO"}, optional
        The class to assume. By default each one's solution is weighed by its probability.
    columns, population, prior, prefix, overwrite, threads : optional
        As in `classify`. Giving a population or a prior sets aside those of a result.

    Returns
    -------
    `~astropy.table.Table`
        With ``z_pdf``, which the trapezoid rule integrates to 1 on the grid. It is masked
        where there is too little photometry.
    """
    options = Options(
        columns=columns,
        population=population,
        prior=prior,
        prefix=prefix,
        overwrite=overwrite,
        threads=threads,
    )
    grid, given, whole = checked_grid(grid), checked_class(given), as_table(table)
    distributions = Distributions(sample_of(whole), grid, model, given, options)
    result = distributions(whole, owned=is_path(table) or is_frame(table))
    return as_given(table, result, [Result(result, prefix).name("z_pdf")])


class Distributions:
    """`redshift_pdf`, with the population decided once from a sample, to call on each chunk.

    ``grid`` and ``given`` are from `checked_grid` and `checked_class`.
    """

    def __init__(
        self,
        sample: RowSample,
        grid: np.ndarray,
        model: ModelLike,
        given: str | None,
        options: Options,
    ) -> None:
        self._grid, self._given, self._options = grid, given, options
        view = Result(sample.table, options.prefix)
        clashing_names(view.table, [view.name("z_pdf")], overwrite=options.overwrite)
        made, columns = view.provenance, options.columns
        if model is None and made.model_name in PRETRAINED:
            model = made.model_name
        if columns is None and (model is None or as_model(model).checksum == made.model):
            columns = _recorded_columns(view, as_model(model))
        self.model, self._reader = model_and_reader(sample.table, model, columns)
        is_asked = any(asked is not None for asked in requested(options.population, options.prior))
        self._follows = all(map(view.has, PROBABILITY_COLUMNS)) and not is_asked
        if self._follows:
            chosen = made.population or _population_by_redshifts(view, self.model, self._reader)
        else:
            chosen = decide_population(self.model, self._reader.read(sample.table), sample, options)
        self.population = chosen
        self._estimator = estimator_and_ranges(self.model, chosen)[0]

    def __call__(self, table: Table, *, owned: bool = False) -> Table:
        """Return a chunk with ``z_pdf``. One that is ``owned`` by no user is not copied."""
        view = Result(table, self._options.prefix)
        column = view.new_column("z_pdf", *self._densities(view))
        meta = {
            Key.PDF_GRID: _grid_text(self._grid),
            Key.PDF_MODEL: self.model.checksum,
            Key.PDF_POPULATION: self.population.name,
            Key.PDF_PRIOR: shares_text(self.population.shares),
            Key.PDF_GIVEN: self._given,
        }
        overwrite = self._options.overwrite
        return with_columns(table, [column], view.meta(meta), overwrite=overwrite, owned=owned)

    def _densities(self, view: Result) -> tuple[np.ndarray, np.ndarray]:
        """Return every row's densities, and the numbers of the rows where they mean nothing."""
        reader, estimator, n_rows = self._reader, self._estimator, len(view.table)
        arrays, edges = reader.arrays(view.table), cell_edges(self._grid)
        widths = np.diff(edges).astype("f4")
        densities, usable = np.empty((n_rows, len(widths)), "f4"), np.empty(n_rows, bool)
        if self._follows:
            recorded = np.nan_to_num(view.probabilities[:STAR], nan=1) + np.float32(1e-30)

        def class_weights(rows: slice, values: np.ndarray) -> np.ndarray:
            if self._given:
                return np.eye(STAR, dtype="f4")[:, [class_code(self._given)]]
            if self._follows:
                return recorded[:, rows]
            p = estimator.probabilities(values, prior_ratio(self.model, self.population, values))
            return p[:STAR] + np.float32(1e-30)

        def work(rows: slice) -> None:
            values = reader.block(arrays, rows).values
            usable[rows] = enough_photometry(reader.inputs, values)
            cdf = estimator.redshift_cdf(values, edges, class_weights(rows, values))
            mass = np.subtract(cdf[:, 1:], cdf[:, :-1], out=densities[rows])
            # The floor keeps a source whose solutions all lie off the grid finite.
            np.maximum(mass, widths * np.float32(1e-9), out=mass)
            mass /= mass.sum(axis=1, keepdims=True)
            mass /= widths

        for_each_block(work, n_rows, min(_BLOCK_CELLS // len(widths), 4096), self._options.threads)
        return densities, np.flatnonzero(~usable)


def _recorded_columns(view: Result, model: Model) -> dict[str, str]:
    """Return the columns that `classify` read, as far as the table and the model have them."""
    known, present = {item.name for item in model.inputs}, view.table.columns
    pairs = view.provenance.inputs.items()
    return {name: column for name, column in pairs if name in known and column in present}


def _population_by_redshifts(sample: Result, model: Model, reader: ColumnPlan) -> Population:
    """Return the population of a result that has lost its metadata: the one that it agrees with."""
    values = reader.read(sample.table)

    def disagreement(population: Population) -> float:
        if not (values.size and sample.has("z_phot_galaxy") and model.estimator.outputs):
            return 0.0
        found = estimator_and_ranges(model, population)[0].predict(values).columns
        return float(
            np.nansum(np.abs(found.get("z_phot_galaxy", 0) - sample.floats("z_phot_galaxy")))
        )

    choices = [Population(name, "", tuple(own_shares(model, name))) for name in model.populations]
    return min(choices, key=disagreement)


def checked_class(given: str | None) -> str | None:
    """Return the class that a p(z) is to be given, as `CLASSES` spells it."""
    if given is not None and class_code(given) == STAR:
        raise ValueError('A star has no redshift distribution: given= is "GALAXY" or "QSO".')
    return given and CLASSES[class_code(given)]


def checked_grid(grid: ArrayLike | None) -> np.ndarray:
    """Return a grid, which may be text as the metadata and the command line spell it."""
    grid = DEFAULT_GRID if grid is None else grid
    points = _parsed_grid(grid) if isinstance(grid, str) else np.asarray(grid, float)
    if points.ndim != 1 or not 2 <= len(points) <= MAX_GRID_POINTS:
        raise ValueError(f"The grid must be a list of 2 to {MAX_GRID_POINTS:,} redshifts.")
    if not (np.isfinite(points).all() and points[0] > -1 and (np.diff(points) > 0).all()):
        raise ValueError("The grid's redshifts must be finite, above -1 and rising.")
    return points


def _parsed_grid(text: str) -> np.ndarray:
    try:
        if ":" not in text:
            return np.array(text.split(","), float)
        first, last, count = text.split(":")
        return np.linspace(float(first), float(last), min(int(count), MAX_GRID_POINTS + 1))
    except ValueError:
        raise ValueError(
            f"Write a grid as FIRST:LAST:POINTS, such as {DEFAULT_GRID}, or as redshifts with "
            f"commas between, not {text!r}."
        ) from None


def _grid_text(grid: np.ndarray) -> str:
    first, last = grid[[0, -1]].tolist()
    if np.allclose(grid, np.linspace(first, last, len(grid)), rtol=0, atol=1e-12):
        return f"{first}:{last}:{len(grid)}"
    return ",".join(map(str, grid.tolist()))


def pdf_grid(table: Source, *, prefix: str = "") -> np.ndarray:
    """Return the redshifts on which a table's ``z_pdf`` is given.

    Parameters
    ----------
    table : `~astropy.table.Table`
        From `redshift_pdf`.
    prefix : str
        The one given to `redshift_pdf`.

    Returns
    -------
    ndarray
    """
    text = Result(next(as_chunks(table)), prefix).recorded(Key.PDF_GRID)
    if not text:
        raise ValueError("The table's metadata has no redshift grid. Add one with redshift_pdf.")
    return checked_grid(str(text))


def on_one_grid(chunks: Iterable[Table], prefix: str) -> Iterator[tuple[Result, np.ndarray]]:
    """Yield chunks with their grid, and raise at one whose distributions are of another kind."""
    first = None
    for chunk in chunks:
        view, grid = Result(chunk, prefix), pdf_grid(chunk, prefix=prefix)
        kind = grid.tolist(), view.recorded(Key.PDF_GIVEN)
        if kind != (first := first or kind):
            raise ValueError(
                "The chunks' distributions are on different grids, or given different classes, "
                "so they cannot be put together. Make them all with one grid."
            )
        if view.column("z_pdf").shape[1:] != grid.shape:
            raise ValueError(
                f"z_pdf does not have the {len(grid):,} points of the grid in the metadata."
            )
        yield view, grid
    if first is None:
        raise ValueError("There is no table: the chunks are empty or used up.")


def pdf_blocks(
    table: Table, rows: np.ndarray | bool = True, prefix: str = "", most: int = _BLOCK_CELLS
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the numbers and the densities of those of some rows that have a ``z_pdf``."""
    densities, mask = values_and_mask(Result(table, prefix).column("z_pdf"))
    given = np.isfinite(densities[:, 0]) & (True if mask is None else ~mask[:, 0])
    numbers, step = np.flatnonzero(given & rows), min(most, _BLOCK_CELLS // densities.shape[1])
    for start in range(0, len(numbers), step):
        yield numbers[start : start + step], densities[numbers[start : start + step]]
