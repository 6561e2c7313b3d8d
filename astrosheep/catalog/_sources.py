"""Short forms of `Catalogue`'s methods."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from astropy.table import Table

from ._catalogue import Catalogue, Source, is_path
from ._frames import frame_with, is_frame

__all__ = ["Source", "as_chunks", "as_given", "as_table", "is_frame", "is_path"]


def as_chunks(
    source: Source, columns: Callable[[Table], Iterable[str]] | None = None
) -> Iterator[Table]:
    """Yield `Catalogue.chunks`. ``columns`` is given the first rows of files."""
    catalogue = Catalogue(source)
    yield from catalogue.chunks(columns(catalogue.head) if columns and catalogue.owned else None)


def as_table(source: Source) -> Table:
    """Return `Catalogue.read`."""
    return Catalogue(source).read()


def as_given(source: Any, result: Table, changed: Iterable[str] = ()) -> Any:
    """Return `Catalogue.as_given`."""
    return frame_with(source, result, changed) if is_frame(source) else result
