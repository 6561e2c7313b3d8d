"""Stack redshift distributions into n(z), in tomographic bins, with bootstrap errors."""

from collections.abc import Iterator

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from .._checks import whole_number
from .._keys import Key
from .._models.metrics import cell_edges
from .._schema.classes import PROBABILITY_COLUMNS, STAR, class_code
from .._schema.result import Result
from ..catalog._catalogue import Source, as_chunks
from ..catalog._columns import get_column
from ..catalog._values import as_floats
from .bins import Bins, choose_bins, stored_name
from .distributions import on_one_grid, pdf_blocks

MAX_RESAMPLES = 1000
_BLOCK_ROWS = 4096


def stacked_nz(
    result: Source,
    *,
    by: str | None = None,
    bins: ArrayLike | None = None,
    weights: str | ArrayLike | None = None,
    resamples: int = 100,
    keep_resamples: bool = False,
    seed: int = 0,
    prefix: str = "",
) -> Table:
    """Add up redshift distributions into an estimate of a sample's n(z).

    Parameters
    ----------
    result : `~astropy.table.Table`, DataFrame, iterable of tables, or path
        From `redshift_pdf`, whole or in chunks. If it is classified too, each row counts
        by its probability of not being a star, or of the class that its p(z) is given.
    by : str, optional
        The column that puts rows in tomographic bins, such as ``z_phot_galaxy``.
    bins : int or array-like, optional
        As for `evaluate`: increasing edges, or a number of equally populated bins.
    weights : str or array-like, optional
        A further weight for each row, or the column that holds it.
    resamples : int
        How many bootstrap resamples give the errors, 1,000 at most. With 0 there are none.
    keep_resamples : bool
        Whether to return each resample's n(z) too, as ``n_resampled``, for covariances.
    seed : int
        The same seed gives the same errors, however the rows are split into chunks.
    prefix : str
        The one given to `redshift_pdf`.

    Returns
    -------
    `~astropy.table.Table`
        A row for each point ``z`` of the grid: ``n``, the sources per unit redshift, and
        ``n_error``; then the whole distribution's ``z_mean`` and ``z_mean_error``. With ``by``,
        these rows come once for each ``bin``, which runs from ``bin_low`` to ``bin_high``.

    Raises
    ------
    ValueError
        If the chunks differ in grid or given class, or a weight is missing or negative.
    """
    if whole_number("resamples", resamples, 0, MAX_RESAMPLES) == 1:
        raise ValueError("One resample gives no error: resamples is 0, or 2 or more.")
    binning, rng = choose_bins(result, by, bins), np.random.default_rng(seed)

    def needed(first: Table) -> list[str]:
        named = [stored_name(first, name) for name in (by, weights) if isinstance(name, str)]
        return [*named, *map(Result(first, prefix).name, ("z_pdf", *PROBABILITY_COLUMNS))]

    stacks = None  # Bins x (the sample itself, then each resample) x grid.
    chunks = on_one_grid(as_chunks(result, needed), prefix)
    for view, grid, row_weights in _weighted(chunks, weights):
        if stacks is None:
            stacks = np.zeros((len(binning) if binning else 1, 1 + resamples, len(grid)))
        members = binning.members(view.table) if binning else [np.ones(len(view.table), bool)]
        for rows, densities in pdf_blocks(view.table, np.any(members, 0), prefix, _BLOCK_ROWS):
            # The Bayesian bootstrap: unlike drawing rows, it needs no count of them in advance.
            draws = rng.standard_exponential((len(rows), resamples), np.float32)
            for stack, member in zip(stacks, members, strict=True):
                own = np.flatnonzero(member[rows])
                shares, pdfs = row_weights[rows[own]], densities[own]
                stack[0] += shares @ pdfs
                # Single precision serves for errors, once no weight can be beyond its range.
                largest = shares.max(initial=0) or 1
                factors = draws[own] * (shares / largest).astype("f4")[:, None]
                stack[1:] += largest * (factors.T @ pdfs).astype(float)
    assert stacks is not None
    return _stack_table(grid, stacks, binning, keep_resamples)


def _weighted(
    chunks: Iterator[tuple[Result, np.ndarray]], weights: str | ArrayLike | None
) -> Iterator[tuple[Result, np.ndarray, np.ndarray]]:
    """Yield chunks with their grid and how much each row counts."""
    array = None if weights is None or isinstance(weights, str) else as_floats(weights)
    stop = 0
    for view, grid in chunks:
        start, stop = stop, stop + len(view.table)
        if isinstance(weights, str):
            own = as_floats(get_column(view.table, weights))
        else:
            own = np.ones(stop - start) if array is None else array[start:stop]
        if len(own) < stop - start:
            break
        if len(wrong := np.flatnonzero(~(np.isfinite(own) & (own >= 0)))):
            raise ValueError(
                f"Weights must be finite and 0 or more, but that of row {start + wrong[0]:,} is "
                f"{own[wrong[0]]:g}. Give 0 to leave a row out."
            )
        yield view, grid, own * _class_probabilities(view)
    if array is not None and len(array) != stop:
        raise ValueError(f"There are {len(array):,} weights, which is not one for each row.")


def _class_probabilities(view: Result) -> np.ndarray | float:
    """Return each row's probability of being what its p(z) assumes."""
    given = view.recorded(Key.PDF_GIVEN)
    if not view.has(column := PROBABILITY_COLUMNS[class_code(given) if given else STAR]):
        return 1.0
    # A model of redshifts alone gives no probabilities, and every row then counts whole.
    return np.nan_to_num(view.floats(column) if given else 1 - view.floats(column), nan=1)


def _stack_table(
    grid: np.ndarray, stacks: np.ndarray, binning: Bins | None, keep_resamples: bool
) -> Table:
    widths, numbers = np.diff(cell_edges(grid)), np.arange(len(stacks)).repeat(len(grid))
    with np.errstate(invalid="ignore"):  # An empty bin has no mean.
        means = stacks @ (widths * grid) / (stacks @ widths)
    table = Table({"z": np.tile(grid, len(stacks))})
    for name, values in ("n", np.hstack(list(stacks))), ("z_mean", means[numbers].T):
        table[name] = values[0]
        if len(values) > 1:
            table[f"{name}_error"] = values[1:].std(axis=0, ddof=1)
    if binning:
        binning.label(table, numbers)
    if keep_resamples:
        table["n_resampled"] = np.hstack(list(stacks[:, 1:])).T
    return table
