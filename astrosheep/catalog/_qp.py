"""The files in which the qp library keeps an ensemble of distributions."""

import contextlib
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from .._blocks import prefetch
from .._runtime import require
from ._atomic import PathLike, atomic_path
from ._catalogue import Catalogue
from ._values import as_text, values_and_mask
from ._writing import write_tables

_PRIMARY_HDU = 2880  # The bytes before a FITS table.
_Densities = Iterator[np.ndarray]
_Columns = dict[str, np.ndarray]


def ensemble_files(path: PathLike) -> list[Path]:
    """Return the files that ``qp.read`` looks for under a name, or refuse the name."""
    path = Path(path).expanduser()
    if path.suffix not in _WRITERS:
        raise ValueError(f"A qp file needs the suffix .hdf5, .fits or .pq, which {path} lacks.")
    if path.suffix == ".hdf5":
        require("hdf5", "h5py")
    if path.suffix != ".pq":
        return [path]
    return [path.with_stem(path.stem + part) for part in ("meta", "data", "ancil")]


def write_ensemble(
    path: PathLike,
    grid: np.ndarray,
    densities: _Densities,
    ancillary: Callable[[], Table],
    *,
    overwrite: bool,
) -> None:
    """Write blocks of densities on a shared grid as qp's ``interp`` form.

    ``ancillary`` is called for the other columns once the densities are used up.
    """
    meta = {"pdf_name": np.array([b"interp"]), "pdf_version": np.array([0]), "xvals": grid[None]}

    def others() -> _Columns:
        return {name: _unmasked(column) for name, column in ancillary().columns.items()}

    with contextlib.ExitStack() as stack:
        files = [
            stack.enter_context(atomic_path(file, overwrite=overwrite))
            for file in ensemble_files(path)
        ]
        blocks = stack.enter_context(prefetch(densities))
        _WRITERS[Path(path).suffix](files, meta, blocks, others)


def _unmasked(column: Any) -> np.ndarray:
    """Return a column as a plain array, since qp has no masks."""
    values, mask = values_and_mask(column)
    if values.dtype.kind in "SUO":
        return np.strings.encode(as_text(column))
    if mask is not None and mask.any():
        return np.where(mask, np.nan, values) if values.dtype.kind == "f" else column.filled().value
    return values.astype(values.dtype.newbyteorder("="))


class _Forgiving(io.FileIO):
    """A file that keeps a failure to write for `check`, since HDF5 crashes after it meets one."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data).cast("B")
        with self._keeping_errors():
            while left and not self.error:
                left = left[super().write(left) :]
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        with self._keeping_errors():
            super().truncate(size)
        return size or 0

    @contextlib.contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.error = error

    def check(self) -> None:
        if self.error:
            raise self.error


def _write_hdf5(
    files: list[Path], meta: _Columns, densities: _Densities, others: Callable[[], _Columns]
) -> None:
    import h5py

    points = meta["xvals"].size
    with _Forgiving(files[0], "w+") as stream, h5py.File(stream, "w") as file:
        tile = max(2**16 // points, 1), points
        data = file.create_dataset(
            "data/yvals", (0, points), "f4", maxshape=(None, points), chunks=tile
        )
        for block in densities:
            data.resize(len(data) + len(block), axis=0)
            data[-len(block) :] = block
            stream.check()
        for group, columns in ("meta", meta), ("ancil", others()):
            for name, values in columns.items():
                file[f"{group}/{name.replace('/', '_')}"] = values
    stream.check()


def _write_fits(
    files: list[Path], meta: _Columns, densities: _Densities, others: Callable[[], _Columns]
) -> None:
    write_tables(_as_tables(densities), files[0], "fits")
    for name, columns in ("meta", meta), ("ancil", others()):
        extension = files[0].with_suffix(".part")
        write_tables(iter([Table(columns, meta={"EXTNAME": name})]), extension, "fits")
        with files[0].open("ab") as stream:
            stream.write(extension.read_bytes()[_PRIMARY_HDU:])


def _write_parquet(
    files: list[Path], meta: _Columns, densities: _Densities, others: Callable[[], _Columns]
) -> None:
    write_tables(iter([Table(meta)]), files[0], "parquet")
    write_tables(_as_tables(densities), files[1], "parquet")
    decoded = {n: as_text(v) if v.dtype.kind == "S" else v for n, v in others().items()}
    write_tables(iter([Table(decoded)]), files[2], "parquet")


def _as_tables(densities: _Densities) -> Iterator[Table]:
    for block in densities:
        yield Table({"yvals": np.asarray(block, "f4")}, meta={"EXTNAME": "data"}, copy=False)


_WRITERS = {".hdf5": _write_hdf5, ".fits": _write_fits, ".pq": _write_parquet}


def is_ensemble_file(path: PathLike) -> bool:
    """Return whether a file is one of those that `write_ensemble` writes."""
    with contextlib.suppress(ValueError):
        table = None if Path(path).suffix == ".pq" else "meta"
        return Catalogue(path, table=table).head.colnames[0] in ("pdf_name", "yvals", "row")
    return False
