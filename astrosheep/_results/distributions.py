"""Each source's full redshift distribution."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from .._blocks import for_each_block
from .._classify.options import Options
from .._classify.plan import Sources
from .._classify.replay import keeps_probabilities, replay
from .._keys import Key
from .._models.metrics import cell_edges
from .._models.model import ModelLike
from .._models.ranges import enough_photometry
from .._schema.classes import CLASSES, STAR, class_code
from .._schema.population import PriorLike, shares_text
from .._schema.result import Result
from .._schema.terms import ASTROMETRY, POSITION
from ..catalog._catalogue import Catalogue, Source
from ..catalog._extending import clashing_names, with_columns
from ..catalog._values import values_and_mask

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
    ignore: Iterable[str] = (),
    prefix: str = "",
    overwrite: bool = False,
    threads: int | None = None,
) -> Table:
    """Add ``z_pdf``: each source's redshift distribution, given that it is not a star.

    Parameters
    ----------
    table : `~astropy.table.Table`, DataFrame or path
        The photometry, which is never changed. If it is classified, the recorded model, columns
        and probabilities are used, so it may be any subset of a result. A CSV file has no record,
        so the settings that reproduce its columns are found automatically.
    grid : array-like, optional
        Increasing redshifts, 10,000 at most. Each value of ``z_pdf`` is the mean density between
        the midpoints on either side, so that a coarse grid misses no narrow peak. The default
        is 0 to 7 in steps of 0.01.
    model : Model, str or path-like, optional
        A "joint" model that was trained with redshifts. The default is the pretrained one that
        a result records, and otherwise as in `classify`. Give it for a result of your own model.
    given : {"GALAXY", "QSO"}, optional
        The class to assume. By default each one's solution is weighted by its probability.
    columns, population, prior, ignore, prefix, overwrite, threads : optional
        As in `classify`. Giving a population or a prior, or ignoring a term that was used, sets
        aside a result's probabilities.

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
        ignore=ignore,
        prefix=prefix,
        overwrite=overwrite,
        threads=threads,
    )
    grid, given, catalogue = checked_grid(grid), checked_class(given), Catalogue(table)
    whole = catalogue.read()
    distributions = Distributions(Catalogue(whole), grid, model, given, options)
    result = distributions(whole, owned=catalogue.owned or catalogue.is_frame)
    return catalogue.as_given(result, [Result(result, prefix).name("z_pdf")])


class Distributions:
    """`redshift_pdf`, with its plan replayed or made once, to call on each chunk.

    ``grid`` and ``given`` are from `checked_grid` and `checked_class`.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        grid: np.ndarray,
        model: ModelLike,
        given: str | None,
        options: Options,
    ) -> None:
        self._grid, self._given, self._options = grid, given, options
        view = Result(catalogue.head, options.prefix)
        clashing_names(view.table, [view.name("z_pdf")], overwrite=options.overwrite)
        self.plan = replay(catalogue, model, options)
        self._follows = keeps_probabilities(view, options)
        if self._follows:  # They hold these terms already, so those columns need not be there.
            self.plan = replace(self.plan, sky=self.plan.sky.without(POSITION, ASTROMETRY))

    def __call__(self, table: Table, *, owned: bool = False) -> Table:
        """Return a chunk with ``z_pdf``. One that is ``owned`` by no user is not copied."""
        view = Result(table, self._options.prefix)
        column = view.new_column("z_pdf", *self._densities(view))
        meta = {
            Key.PDF_GRID: _grid_text(self._grid),
            Key.PDF_MODEL: self.plan.model.checksum,
            Key.PDF_POPULATION: self.plan.population.name,
            Key.PDF_PRIOR: shares_text(self.plan.population.shares),
            Key.PDF_GIVEN: self._given,
        }
        overwrite = self._options.overwrite
        return with_columns(table, [column], view.meta(meta), overwrite=overwrite, owned=owned)

    def _densities(self, view: Result) -> tuple[np.ndarray, np.ndarray]:
        """Return every row's densities, and the numbers of the rows where they mean nothing."""
        plan, n_rows, edges = self.plan, len(view.table), cell_edges(self._grid)
        read, estimator = plan.reader(view.table), plan.part.estimator
        widths = np.diff(edges).astype("f4")
        densities, usable = np.empty((n_rows, len(widths)), "f4"), np.empty(n_rows, bool)
        if self._follows:
            recorded = np.nan_to_num(view.probabilities[:STAR], nan=1) + np.float32(1e-30)

        def class_weights(rows: slice, sources: Sources) -> np.ndarray:
            if self._given:
                return np.eye(STAR, dtype="f4")[:, [class_code(self._given)]]
            if self._follows:
                return recorded[:, rows]
            p = estimator.probabilities(sources.photometry.values, sources.log_odds)
            return p[:STAR] + np.float32(1e-30)

        def work(rows: slice) -> None:
            values = (sources := read(rows)).photometry.values
            usable[rows] = enough_photometry(plan.model.inputs, values)
            cdf = estimator.redshift_cdf(values, edges, class_weights(rows, sources))
            mass = np.subtract(cdf[:, 1:], cdf[:, :-1], out=densities[rows])
            # The floor keeps a source whose solutions all lie off the grid finite.
            np.maximum(mass, widths * np.float32(1e-9), out=mass)
            mass /= mass.sum(axis=1, keepdims=True)
            mass /= widths

        for_each_block(work, n_rows, min(_BLOCK_CELLS // len(widths), 4096), self._options.threads)
        return densities, np.flatnonzero(~usable)


def checked_class(given: str | None) -> str | None:
    """Return the class that a p(z) is to be given, as it is named in `CLASSES`."""
    if given is not None and class_code(given) == STAR:
        raise ValueError('A star has no redshift distribution: given= is "GALAXY" or "QSO".')
    return given and CLASSES[class_code(given)]


def checked_grid(grid: ArrayLike | None) -> np.ndarray:
    """Return a grid, which may be text as in the metadata and on the command line."""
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
    text = Result(Catalogue(table).head, prefix).recorded(Key.PDF_GRID)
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
