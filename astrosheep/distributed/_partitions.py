"""Treat Dask DataFrames and LSDB catalogues alike, and their partitions as tables."""

import copy
import functools
import operator
import os
from collections.abc import Callable
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from .._runtime import require
from ..catalog._frames import frame_to_table
from ..catalog._sampling import RowSample, sampled_rows

_FAN_IN = 8


def as_collection(source: Any) -> Any:
    """Return a Dask DataFrame or an LSDB catalogue as it is, and open a HATS folder."""
    if isinstance(source, str | os.PathLike):
        require("lsdb", "lsdb")
        import lsdb

        return lsdb.open_catalog(os.fspath(source), columns="all")
    if not (isinstance(source, dd.DataFrame) or is_hats(source)):
        raise TypeError(
            f"Expected a Dask DataFrame, an LSDB catalogue or a HATS folder, not "
            f"{type(source).__name__}. For a Table, use the calls in astrosheep itself."
        )
    return source


def is_hats(collection: Any) -> bool:
    """Tell whether a collection is an LSDB catalogue."""
    return hasattr(type(collection), "get_healpix_pixels")


def empty_partition(collection: Any) -> pd.DataFrame:
    """Return a frame with a collection's columns and types, and no rows."""
    return collection.meta if is_hats(collection) else dd.utils.make_meta(collection)


def sample_partitions(collection: Any) -> RowSample:
    """Return the sample that the partitions' rows would give as one table."""
    partitions = collection.to_delayed()
    lengths = dask.compute(*map(dask.delayed(len), partitions))
    total, starts = sum(lengths), np.cumsum([0, *lengths]).tolist()
    parts = [
        dask.delayed(_sampled)(partition, start, total)
        for partition, start, length in zip(partitions, starts, lengths, strict=False)
        if length
    ]
    frame = pd.concat(dask.compute(*parts)) if parts else empty_partition(collection)
    return RowSample(frame_to_table(frame), total)


def _sampled(partition: pd.DataFrame, start: int, total: int) -> pd.DataFrame:
    return partition.iloc[sampled_rows(start, start + len(partition), total) - start]


def reduce_partitions(
    collection: Any,
    names: list[str],
    summarise: Callable[..., Any],
    merge: Callable[[list[Any]], Any],
    *arguments: Any,
) -> Any:
    """Summarise some columns of each partition, and merge the summaries on the workers."""
    partitions = collection[names].to_delayed() or [empty_partition(collection)]
    parts = [dask.delayed(summarise)(partition, *arguments) for partition in partitions]
    while len(parts) > 1:
        starts = range(0, len(parts), _FAN_IN)
        parts = [dask.delayed(merge)(parts[start : start + _FAN_IN]) for start in starts]
    return parts[0].compute()


def add_up(summaries: list[Any]) -> Any:
    """Merge summaries that have ``+=``. A task may be run again, so none is changed."""
    return functools.reduce(operator.iadd, summaries[1:], copy.deepcopy(summaries[0]))
