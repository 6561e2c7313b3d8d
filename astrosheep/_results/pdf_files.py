"""Redshift distributions to files, a chunk at a time: as a catalogue, or for the qp library."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Table, vstack
from numpy.typing import ArrayLike

from .._classify.options import Options
from .._keys import Key
from .._models.model import ModelLike, model_files
from .._schema.population import Population
from .._schema.result import Result
from ..catalog._atomic import PathLike
from ..catalog._catalogue import Catalogue, Source
from ..catalog._columns import get_column
from ..catalog._formats import chunk_rows
from ..catalog._qp import ensemble_files, is_ensemble_file, write_ensemble
from ..catalog._stream import check_output, protect_inputs, stream, tracked
from ..catalog._writing import output_format
from .distributions import Distributions, checked_class, checked_grid, on_one_grid, pdf_blocks


def write_qp(
    result: Source,
    path: PathLike,
    *,
    ancillary: Sequence[str] = (),
    prefix: str = "",
    overwrite: bool = False,
) -> None:
    """Write redshift distributions as an ensemble that ``qp.read`` opens.

    Parameters
    ----------
    result : `~astropy.table.Table`, DataFrame, iterable of tables, or path
        From `redshift_pdf`, whole or in chunks. Rows with no distribution are left out, as qp
        has no masks.
    path : str or path-like
        A name that ends in ``.hdf5``, ``.fits`` or ``.pq``. For ``pz.pq`` qp expects three
        files, ``pzmeta.pq``, ``pzdata.pq`` and ``pzancil.pq``, so those are written.
    ancillary : list of str
        Columns to keep beside ``row``, which is each distribution's row in the table. Only
        these are held in memory.
    prefix : str
        The one given to `redshift_pdf`.
    overwrite : bool
        Whether to replace a file that exists.
    """
    catalogue = Catalogue(result)
    protect_inputs([catalogue], ensemble_files(path))
    names = [ancillary] if isinstance(ancillary, str) else ancillary
    chunks = on_one_grid(catalogue.chunks(), prefix)
    first, kept = next(chunks), []

    def densities() -> Iterator[np.ndarray]:
        start = 0
        for view, _ in itertools.chain([first], chunks):
            columns = {name: get_column(view.table, name) for name in names}
            for rows, block in pdf_blocks(view.table, prefix=prefix):
                kept.append(Table({"row": start + rows} | {n: c[rows] for n, c in columns.items()}))
                yield block
            start += len(view.table)
        if not kept:
            raise ValueError("No row of the table has a redshift distribution to write.")

    write_ensemble(path, first[1], densities(), lambda: vstack(kept), overwrite=overwrite)


class PdfSummary(NamedTuple):
    """What `pdf_file` did."""

    rows: int
    without_pdf: int
    grid: np.ndarray
    given: str | None
    model: str
    population: Population
    files: list[Path]


def pdf_file(
    catalogue: Catalogue,
    destination: PathLike,
    grid: ArrayLike | None,
    model: ModelLike,
    given: str | None,
    options: Options,
    *,
    qp: bool = False,
    ancillary: Sequence[str] = (),
) -> PdfSummary:
    """Do `redshift_pdf` from file to file, with the output of `write` or of `write_qp`."""
    grid, given = checked_grid(grid), checked_class(given)
    qp = qp or Path(destination).suffix == ".hdf5"  # No catalogue is written as HDF5.
    files = ensemble_files(destination) if qp else [Path(destination)]
    if not qp:
        _check_catalogue_output(destination, ancillary)
    reads, overwrite = [catalogue, *model_files(model)], options.overwrite
    for file in files:
        check_output(file, reads, overwrite=overwrite, replaces=_has_distributions)
    view = Result(catalogue.head, options.prefix)
    if view.has("z_pdf") and not view.recorded(Key.PDF_GRID):
        raise ValueError(
            f"The catalogue has its own {view.name('z_pdf')}, which is never replaced in a file. "
            "Rename the new column with --prefix."
        )
    distributions, rows, missing = Distributions(catalogue, grid, model, given, options), 0, 0

    def with_pdf(chunk: Table) -> Table:
        nonlocal rows, missing
        result = distributions(chunk, owned=catalogue.owned)
        missing += int(np.ma.getmaskarray(result[view.name("z_pdf")][:, 0]).sum())
        rows += len(result)
        return result

    most = chunk_rows(4 * len(grid))
    if qp:
        with tracked(catalogue, rows=most) as chunks:
            keywords: dict[str, Any] = {"ancillary": ancillary, "prefix": options.prefix}
            write_qp(map(with_pdf, chunks), destination, overwrite=overwrite, **keywords)
    else:
        stream(catalogue, with_pdf, destination, overwrite=overwrite, rows=most)
    plan = distributions.plan
    return PdfSummary(rows, missing, grid, given, plan.model.checksum, plan.population, files)


def _has_distributions(existing: Catalogue) -> bool:
    return is_ensemble_file(existing.paths[0]) or any(
        str(key).upper().endswith(Key.PDF_GRID) for key in existing.head.meta
    )


def _check_catalogue_output(destination: PathLike, ancillary: Sequence[str]) -> None:
    if ancillary:
        raise ValueError("--ancillary goes with qp's formats. A catalogue keeps every column.")
    if output_format(destination) in ("csv", "tsv"):
        raise ValueError(
            f"{destination} would have no place for the grid. End it in .fits, .parquet, .vot or "
            ".ecsv, or in .hdf5 for qp."
        )
