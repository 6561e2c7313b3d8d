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
from astropy.table import Table

from .._runtime import require
from ..catalog._frames import frame_to_table
from ..catalog._sampling import SAMPLE_ROWS, RowSample, sampled_rows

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
    """Return whether a collection is an LSDB catalogue."""
    return hasattr(type(collection), "get_healpix_pixels")


def empty_partition(collection: Any) -> pd.DataFrame:
    """Return a frame with a collection's columns and types, and no rows."""
    return collection.meta if is_hats(collection) else dd.utils.make_meta(collection)


class Partitions:
    """A collection's rows, as a plan looks at them. Only what it asks for is computed.

    Frames have no units, so those of the table ``like`` apply, with its metadata.
    """

    def __init__(self, collection: Any, like: Table | None) -> None:
        self._collection, self._like = collection, like
        self._partitions = collection.to_delayed()
        self._sample: RowSample | None = None

    @functools.cached_property
    def head(self) -> Table:
        """The first rows."""
        firsts = (dask.delayed(_first_rows)(partition).compute() for partition in self._partitions)
        return self._table(next(filter(len, firsts), empty_partition(self._collection)))

    def sample(self) -> RowSample:
        """Return the sample that the partitions' rows would give as one table."""
        if self._sample is None:
            lengths = dask.compute(*map(dask.delayed(len), self._partitions))
            total, starts = sum(lengths), np.cumsum([0, *lengths]).tolist()
            parts = [
                dask.delayed(_sampled)(partition, start, total)
                for partition, start, length in zip(self._partitions, starts, lengths, strict=False)
                if length
            ]
            table = self._table(pd.concat(dask.compute(*parts))) if parts else self.head
            self._sample = RowSample(table, total)
        return self._sample

    def _table(self, frame: pd.DataFrame) -> Table:
        table, like = frame_to_table(frame), self._like
        if like is not None:
            table.meta = like.meta
            for name in set(table.colnames) & set(like.colnames):
                table[name].unit, table[name].meta = like[name].info.unit, like[name].info.meta
        return table


def _first_rows(partition: pd.DataFrame) -> pd.DataFrame:
    return partition.iloc[:SAMPLE_ROWS]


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
