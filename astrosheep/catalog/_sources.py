"""The one way in: any catalogue as a table or as chunks."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from astropy.table import Table, vstack

from ._atomic import PathLike
from ._frames import frame_to_table, frame_with
from ._reading import read, read_chunks

# Or a pandas DataFrame, which is not imported for the sake of a type.
Source: TypeAlias = Table | PathLike | Iterable[Table | PathLike]


def is_path(source: Any) -> bool:
    """Tell whether a catalogue is given as a file or a folder."""
    return isinstance(source, str | os.PathLike)


def is_frame(source: Any) -> bool:
    """Tell whether a catalogue is a pandas DataFrame, without importing pandas."""
    return isinstance(source, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def as_chunks(
    source: Source,
    columns: Callable[[Table], Iterable[str]] | None = None,
    *,
    whole_files: bool = False,
) -> Iterator[Table]:
    """Yield a Table, a DataFrame, a file, a folder or an iterable of those as tables.

    ``columns`` is given a file's first row and names the columns to read, where not all are needed.
    """
    if isinstance(source, Table):
        yield source
    elif is_frame(source):
        yield frame_to_table(source)
    elif isinstance(source, str | os.PathLike):
        wanted = columns and columns(next(read_chunks(source, rows=1)))
        yield from [read(source)] if whole_files else read_chunks(source, columns=wanted)
    elif isinstance(source, Iterable) and not isinstance(source, dict | bytes | np.ndarray):
        for part in source:
            yield from as_chunks(part, columns, whole_files=whole_files)
    else:
        raise TypeError(
            f"Expected an astropy Table, a pandas DataFrame or a path, not {type(source).__name__}."
        )


def as_table(source: Source) -> Table:
    """Return a whole catalogue, as `as_chunks` takes it."""
    tables = list(as_chunks(source, whole_files=True))
    if not tables:
        raise ValueError("There is no table: the chunks are empty or used up.")
    return tables[0] if len(tables) == 1 else stacked(tables)


def as_given(source: Any, result: Table, changed: Iterable[str] = ()) -> Any:
    """Return a result as it is or, if its source was a DataFrame, as one with the same index."""
    return frame_with(source, result, changed) if is_frame(source) else result


def stacked(tables: list[Table]) -> Table:
    """Join chunks under the first one's metadata, which vstack would repeat or mix."""
    others = [type(t)(list(t.itercols()), names=t.colnames, copy=False) for t in tables[1:]]
    return vstack([tables[0], *others], join_type="exact", metadata_conflicts="silent")
