"""The one way in: any source of rows, opened once."""

import functools
import itertools
import pickle
import re
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from astropy.table import Table

from .._runtime import progress_bar
from ._atomic import PathLike
from ._file import File
from ._frames import as_given
from ._joining import PartCheck, join
from ._parts import Parts, is_path
from ._sampling import RowSample, Sampler, sampled_rows

_SPOOL_MEMORY = 32 * 2**20
_NO_TABLE = "There is no table: the chunks are empty or used up."


class Catalogue:
    """A Table, a DataFrame, a file, a folder, or an iterable of those, as one table.

    Parts must have the same columns and units and, if they are results, the same model and prior.
    Given a Catalogue, this returns it. An iterator of tables can be read once, after `sample`
    or without it.

    Parameters
    ----------
    source
        No file is read until that is needed.
    table, format
        As for `read`.

    Attributes
    ----------
    files : list of File
        Every file that it reads.
    owned : bool
        Whether its tables come from files, and so can be used without a copy.
    is_frame : bool
        Whether the source is one DataFrame.
    """

    def __new__(cls, source: "Source", **_: Any) -> "Catalogue":
        return source if isinstance(source, Catalogue) else super().__new__(cls)

    def __init__(
        self, source: "Source", *, table: int | str | None = None, format: str | None = None
    ) -> None:
        if source is self:
            return
        self._source, self._parts = source, Parts(source, table, format)
        self.files, self.is_frame = self._parts.files, self._parts.is_frame
        self.owned = not self._parts.later and len(self.files) == len(self._parts.known)
        # The first chunks, once they are read, and the rest of that reading.
        self._started: list[Table] = []
        self._rest: Iterator[Table] | None = None
        self._whole: Table | None = None  # The only chunk, once it is known to be so.
        self._sample: RowSample | None = None

    @property
    def paths(self) -> list[Path]:
        """Every file that it reads."""
        return [file.path for file in self.files]

    @property
    def name(self) -> str:
        """What to call it on a progress bar."""
        return Path(str(self._source)).name if is_path(self._source) else "Catalogue"

    @property
    def rows(self) -> int | None:
        """The number of rows, if it is known without reading them."""
        if self._whole is not None:
            return len(self._whole)
        return self._sample.total if self._sample else self._counted

    @functools.cached_property
    def _counted(self) -> int | None:
        total = 0
        for part in self._parts.known:
            if (rows := part.count_rows() if isinstance(part, File) else len(part)) is None:
                return None
            total += rows
        return None if self._parts.later else total

    @functools.cached_property
    def head(self) -> Table:
        """The first rows, with the metadata. A table in memory is its own head."""
        first = self._parts.known[0] if self._parts.known else None
        if isinstance(first, File) and (rows := first.first_rows()):
            return rows
        if not (started := self._start(1)):
            raise ValueError(_NO_TABLE)
        return started[0]

    def is_one_chunk(self) -> bool:
        """Return whether all the rows come as one table, which is then kept."""
        if self._whole is None and len(started := self._start(2)) == 1:
            self._whole = started[0]
        return self._whole is not None

    def _start(self, count: int) -> list[Table]:
        """Return the first chunks, which `chunks` will not read again."""
        self._rest = self._rest or self._parts.tables()
        self._started += itertools.islice(self._rest, max(count - len(self._started), 0))
        return self._started

    def chunks(
        self, columns: Iterable[str] | None = None, *, rows: int | None = None
    ) -> Iterator[Table]:
        """Yield the rows as tables, none of them empty unless the catalogue is.

        Columns other than ``columns``, which are named as for `get_column`, may be left out.
        No table has more than ``rows`` rows.
        """
        if rows is not None and rows < 1:
            raise ValueError(f"rows must be 1 or more, not {rows}.")
        for chunk in self._resumed(None if columns is None else _stored_names(columns)):
            if rows is None or len(chunk) <= rows:
                yield chunk
            else:
                yield from (chunk[at : at + rows] for at in range(0, len(chunk), rows))

    def _resumed(self, columns: frozenset[str] | None) -> Iterator[Table]:
        """Go on from the chunks that were read already, unless fewer columns are quicker."""
        if self._started and len(self._started[0]) == self._counted:
            self._whole = self._started[0]
        if self._whole is not None:
            return iter([self._whole])
        started, rest = self._started, self._rest
        self._started, self._rest = [], None
        if rest is None or (columns is not None and not self._parts.later):
            return self._parts.tables(columns)
        return itertools.chain(iter(started), rest)

    def read(self) -> Table:
        """Return all the rows. A source that is one Table is returned itself."""
        is_read = self._parts.later or self._whole is not None
        if not (tables := list(self.chunks() if is_read else self._parts.tables(whole=True))):
            raise ValueError(_NO_TABLE)
        return join(tables)

    def sample(self, *, progress: bool = True) -> RowSample:
        """Return about 10,000 of the rows, which are the same however the catalogue is cut up."""
        if self._sample is None:
            sampler = Sampler()
            if self._parts.later:
                self._rest = _spooled(_sampled(self.chunks(), sampler))
            elif self._whole is not None or (self._started and self.is_one_chunk()):
                sampler.add(self.read())
            else:
                self._sample_parts(sampler, progress=progress and bool(self.files))
            self._sample = sampler.sample()
        return self._sample

    def _sample_parts(self, sampler: Sampler, *, progress: bool) -> None:
        def wanted(start: int, stop: int, total: int) -> np.ndarray:
            before = sampler.total
            return sampled_rows(before + start, before + stop, before + total) - before

        check = PartCheck()
        for name, part in self._parts.named():
            if not isinstance(part, File):
                sampler.add(check(self._parts.table(part), name))
            elif found := part.some_rows(wanted):
                rows, total = found
                sampler.add(check(rows, name), (wanted(0, total, total), total))
            elif len(self._parts.known) == 1 and self.is_one_chunk():
                sampler.add(self.read())
            else:
                with progress_bar("Sampling", None, "rows", show=progress) as bar:
                    for chunk in part.tables():
                        sampler.add(check(chunk, name))
                        bar.update(len(chunk))

    def as_given(self, result: Table, changed: Iterable[str] = ()) -> Any:
        """Return a result as it is or, if the source is a DataFrame, as one."""
        return as_given(self._source, result, changed)


# Or a pandas DataFrame, which is not imported for the sake of a type.
Source: TypeAlias = Table | PathLike | Catalogue | Iterable[Table | PathLike]


def as_table(source: Source) -> Table:
    """Return all the rows of a source."""
    return Catalogue(source).read()


def as_chunks(
    source: Source, columns: Callable[[Table], Iterable[str]] | None = None
) -> Iterator[Table]:
    """Return a source's chunks. Of files, only the ``columns`` named for their head are read."""
    catalogue = Catalogue(source)
    return catalogue.chunks(columns(catalogue.head) if columns and catalogue.owned else None)


def tables_of(source: Source) -> list[Table]:
    """Return each item of a list, or else the one source, as a whole table. They may be unlike."""
    items = source if isinstance(source, list | tuple | Iterator) else [source]
    return [Catalogue(item).read() for item in items]


def _stored_names(columns: Iterable[str]) -> frozenset[str]:
    """Return names in lower case, with that of its array for an element such as ``flux[2]``."""
    names = {name.strip().lower() for name in columns}
    return frozenset(names | {re.sub(r"\[\d+\]$", "", name) for name in names})


def _sampled(chunks: Iterable[Table], sampler: Sampler) -> Iterator[Table]:
    for chunk in chunks:
        sampler.add(chunk)
        yield chunk


def _spooled(chunks: Iterable[Table]) -> Iterator[Table]:
    """Use up chunks now, and return them again from a temporary file."""
    spool, count = tempfile.SpooledTemporaryFile(_SPOOL_MEMORY), 0  # noqa: SIM115
    for chunk in chunks:
        pickle.dump(chunk, spool, pickle.HIGHEST_PROTOCOL)
        count += 1
    spool.seek(0)
    again = (pickle.load(spool) for _ in range(count))
    weakref.finalize(again, spool.close)
    return again
