"""The files in which the qp library keeps an ensemble of distributions."""

import contextlib
import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from .._runtime import require
from ._atomic import PathLike, atomic_path
from ._catalogue import Catalogue
from ._columns import as_text, values_and_mask

_FITS_BLOCK = 2880
_Densities = Iterator[np.ndarray]
_Columns = dict[str, np.ndarray]


def ensemble_files(path: PathLike) -> list[Path]:
    """Return the files that ``qp.read`` looks for under a name, or refuse the name."""
    path = Path(path).expanduser()
    if path.suffix not in _WRITERS:
        raise ValueError(f"qp tells a file by the suffix .hdf5, .fits or .pq, which {path} lacks.")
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
        _WRITERS[Path(path).suffix](files, meta, densities, others)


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
    from astropy.io import fits

    def extension(name: str, columns: _Columns) -> bytes:
        table = Table(columns, copy=False)
        for column in table.colnames:
            if table[column].dtype == "i1":  # Astropy would write it as booleans.
                table[column] = table[column].astype("i2")
        fits.BinTableHDU(table, name=name).writeto(whole := io.BytesIO())
        return whole.getvalue()[_FITS_BLOCK:]

    header = fits.Header.fromstring(extension("data", {"yvals": meta["xvals"][:0].astype("f4")}))
    with files[0].open("wb") as stream:
        stream.write(fits.PrimaryHDU().header.tostring().encode() + extension("meta", meta))
        start = stream.tell()
        stream.write(header.tostring().encode())
        for block in densities:
            stream.write(block.astype(">f4").tobytes())
            header["NAXIS2"] += len(block)
        stream.write(bytes(-stream.tell() % _FITS_BLOCK) + extension("ancil", others()))
        stream.seek(start)
        stream.write(header.tostring().encode())


def _write_parquet(
    files: list[Path], meta: _Columns, densities: _Densities, others: Callable[[], _Columns]
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def array(values: np.ndarray) -> Any:
        if values.ndim == 1:
            return pa.array(values)
        starts = np.arange(len(values) + 1, dtype="i4") * values[0].size
        return pa.ListArray.from_arrays(starts, values.ravel())

    pq.write_table(pa.table({name: array(values) for name, values in meta.items()}), files[0])
    schema = pa.schema({"yvals": pa.list_(pa.float32())})
    with pq.ParquetWriter(files[1], schema, use_dictionary=False) as writer:
        for block in densities:
            writer.write_table(pa.table({"yvals": array(block.astype("f4"))}))
    decoded = {n: as_text(v) if v.dtype.kind == "S" else v for n, v in others().items()}
    pq.write_table(pa.table({name: array(values) for name, values in decoded.items()}), files[2])


_WRITERS = {".hdf5": _write_hdf5, ".fits": _write_fits, ".pq": _write_parquet}


def is_ensemble_file(path: PathLike) -> bool:
    """Tell whether a file is one of those that `write_ensemble` writes."""
    with contextlib.suppress(ValueError):
        table = None if Path(path).suffix == ".pq" else "meta"
        return Catalogue(path, table=table).head.colnames[0] in ("pdf_name", "yvals", "row")
    return False
