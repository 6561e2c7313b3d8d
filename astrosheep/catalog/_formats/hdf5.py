"""HDF5 tables: a dataset of records, as Astropy saves, or a group of columns, as RAIL does."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from astropy.table import Table

from ..._runtime import require
from . import check_decoded, check_size, row_slices
from .metadata import Metadata
from .records import with_gaps
from .request import Request, parsing

require("hdf5", "h5py")
import h5py  # noqa: E402

_YAML = ".__table_column_meta__"


def read(request: Request) -> Iterator[Table]:
    """Yield a table of a file."""
    with request.open() as stream, h5py.File(stream) as file:
        for node, columns in request.choose(_tables(file)):
            with parsing():
                yaml = [line.decode() for line in file.get(node.name + _YAML, [])]
                attributes = {key: np.asarray(value).tolist() for key, value in node.attrs.items()}
                size = sum(
                    data.dtype.itemsize * math.prod(data.shape[1:]) for data in _datasets(node)
                )
                metadata = Metadata(yaml)
                metadata.meta = metadata.meta if yaml else attributes
                for name, data in columns.items() if isinstance(node, h5py.Group) else ():
                    metadata.describe(name, unit=data.attrs.get("unit", data.attrs.get("units")))
            check_size("row", size)
            check_decoded(size * len(_datasets(node)[0]), request.path.stat().st_size)
            for rows in row_slices(len(_datasets(node)[0]), size, whole=request.whole):
                chunk = {name: data[rows] for name, data in columns.items() if request.wants(name)}
                yield metadata.table({name: with_gaps(_plain(v)) for name, v in chunk.items()})


def count_rows(request: Request) -> int:
    """Return the rows of a table."""
    with request.open() as stream, h5py.File(stream) as file:
        return len(_datasets(next(request.choose(_tables(file)))[0])[0])


def _datasets(node: Any) -> list[Any]:
    """Return a dataset of records, or those of a group that could be columns."""
    if isinstance(node, h5py.Dataset):
        return [node] if node.ndim == 1 and node.dtype.names else []
    arrays = [data for data in node.values() if isinstance(data, h5py.Dataset) and data.ndim]
    return [data for data in arrays if not data.dtype.names and not data.name.endswith(_YAML)]


def _tables(file: Any) -> list[tuple[str, tuple[Any, dict[str, Any]]]]:
    """Return the path of each table, with its node and its columns."""
    paths, tables = ["/"], []
    with parsing():
        file.visit(paths.append)
        for path in paths:
            if "pandas_type" in (node := file[path]).attrs:
                raise ValueError("it is a pandas store. Use pandas.read_hdf and Table.from_pandas")
            if isinstance(node, h5py.Datatype) or len(set(map(len, _datasets(node)))) != 1:
                continue
            if isinstance(node, h5py.Dataset):
                columns = {name: node.fields(name) for name in node.dtype.names}
            else:
                columns = {data.name.rpartition("/")[2]: data for data in _datasets(node)}
            tables.append((path, (node, columns)))
    if not tables:
        raise ValueError(
            "it has no dataset of records, and no group of datasets of one length. "
            "Build a Table from the datasets that you need with h5py"
        )
    return tables


def _plain(values: np.ndarray) -> np.ndarray:
    is_text = h5py.check_string_dtype(values.dtype) is not None
    return values.astype("S" if is_text else values.dtype.newbyteorder("="), copy=False)
