"""The tables, frames and files that a catalogue consists of, and one pass through them."""

import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from ._file import File
from ._folders import hats_properties, parts_of
from ._frames import frame_to_table, is_frame
from ._joining import PartCheck


def is_path(source: Any) -> bool:
    """Return whether a catalogue is given as a file or a folder."""
    return isinstance(source, str | os.PathLike)


class Parts:
    """The parts of a source.

    A `Catalogue` keeps a paused pass, which refers to this and not back to the catalogue. A cycle
    would keep rows in memory, and files open, until the garbage collector next ran.

    Attributes
    ----------
    known : list
        The parts that are at hand.
    later : iterator or None
        The parts of an iterator that are yet to come.
    files : list of File
        Every file that has been met.
    """

    def __init__(self, source: Any, table: int | str | None, format: str | None) -> None:
        self.known: list[Any] = []
        self.later: Iterator[Any] | None = None
        self.files: list[File] = []
        self.is_frame, self._is_begun = is_frame(source), False
        self._converted: Table | None = None
        parts = _expanded(source, table, format, self.files)
        for part in parts:
            if isinstance(source, Iterator) and not isinstance(part, File):
                self.later = itertools.chain(iter([part]), parts)  # They may not fit in memory.
                break
            self.known.append(part)

    def named(self) -> Iterator[tuple[Path | str, Any]]:
        """Yield each part, with what to call it in a message."""
        if self.later and self._is_begun:
            raise ValueError("The chunks are used up. Give a list of them, or a file.")
        self._is_begun = True
        for number, part in enumerate(itertools.chain(self.known, self.later or ()), 1):
            yield part.path if isinstance(part, File) else f"table {number}", part

    def tables(
        self, columns: frozenset[str] | None = None, *, whole: bool = False
    ) -> Iterator[Table]:
        """Yield the rows of all the parts, checking that they belong together."""
        check, empty, has_rows = PartCheck(), None, False
        for name, part in self.named():
            is_file = isinstance(part, File)
            tables = part.tables(columns, whole=whole) if is_file else [self.table(part, columns)]
            for table in tables:
                if len(table):
                    has_rows = True
                    yield check(table, name)
                elif empty is None:
                    empty = table
        if not has_rows and empty is not None:
            yield empty

    def table(self, part: Any, columns: frozenset[str] | None = None) -> Table:
        """Return a part that is in memory as a table."""
        if isinstance(part, Table):
            return part
        if self._converted is not None:
            return self._converted
        if columns is not None:
            names = [str(name) for name in part.columns if str(name).strip().lower() in columns]
            return frame_to_table(part, names or None)
        table = frame_to_table(part)
        self._converted = table if self.is_frame else None
        return table


def _expanded(
    source: Any, table: int | str | None, format: str | None, met: list[File]
) -> Iterator[Any]:
    """Yield the tables, frames and files of a source, and add the files to ``met``."""
    if isinstance(source, Table) or is_frame(source):
        yield source
    elif is_path(source):
        path = Path(source).expanduser()
        paths, properties = [path], {}
        if path.is_dir():
            paths, properties = parts_of(path), hats_properties(path)
        files = [File(file, table, format, properties) for file in paths]
        met += files
        yield from files
    elif isinstance(source, Iterable) and not isinstance(source, dict | bytes | np.ndarray):
        for part in source:
            yield from _expanded(part, table, format, met)
    else:
        raise TypeError(
            f"Expected an astropy Table, a pandas DataFrame or a path, not {type(source).__name__}."
        )
