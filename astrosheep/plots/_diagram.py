"""A figure is binned chunk by chunk and then drawn, by its own call or by the report."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from astropy.table import Table
from matplotlib.axes import Axes

from .._blocks import for_each_block
from .._runtime import thread_count
from ..catalog._catalogue import Catalogue, Source
from ..catalog._columns import get_column
from ..catalog._stream import tracked
from ._binning import Histogram
from ._rows import Layout, Rows
from ._style import new_axes

_CHUNK_ROWS = 2**20
_CHUNK_BYTES = 2**26
_BLOCK_ROWS = 2**18
_LEAST_BLOCK_ROWS = 2**14
_T = TypeVar("_T", bound="Tally")


class Tally(ABC):
    """Something counted over a catalogue. Making one asks a `Layout` for its columns.

    Attributes
    ----------
    threaded : bool
        Whether threads may call `add` at once. If not, it gets larger chunks, in order.
    """

    threaded = True

    @abstractmethod
    def add(self, rows: Rows) -> None:
        """Count some rows."""


class Diagram(Tally):
    """A tally that can be drawn. Most keep their main counts in ``histogram``."""

    histogram: Histogram

    @property
    def size(self) -> tuple[float, float]:
        """The width and height that suit it, in inches."""
        return 4.8, 4.0

    @property
    def tally(self) -> Tally:
        """What counts the rows: the diagram itself, unless it shares the work with others."""
        return self

    @property
    def shown(self) -> int:
        """How many rows have what the figure needs."""
        return int(self.histogram.counts.sum())

    @abstractmethod
    def draw(self, ax: Axes) -> None:
        """Draw on some axes, which are split if there are several panels."""


def count_rows(
    catalogue: Catalogue,
    layout: Layout,
    tallies: Sequence[Tally],
    add: Callable[[Tally, Rows], None] = lambda tally, rows: tally.add(rows),
    *,
    progress: bool = False,
) -> None:
    """Read the columns that a layout was asked for, and ``add`` every row to each tally once."""
    first = layout.first
    names = [name for name in first.colnames if name in layout.needed]
    width = sum(getattr(first[name][:1], "nbytes", 16) for name in names)
    rows = min(_CHUNK_BYTES // max(width, 1) + 1, _CHUNK_ROWS)

    def add_block(table: Table, block: slice, *, threaded: bool = True) -> None:
        some = Rows(table[block], layout)
        for tally in tallies:
            if tally.threaded == threaded:
                add(tally, some)

    with tracked(catalogue, names, rows=rows, description="Binning", progress=progress) as chunks:
        for chunk in filter(len, chunks):
            columns = [get_column(chunk, name) for name in names]
            table = Table(columns, names=names, meta=first.meta, copy=False)
            add_block(table, slice(None), threaded=False)
            block_rows = min(max(len(table) // thread_count() + 1, _LEAST_BLOCK_ROWS), _BLOCK_ROWS)
            if any(tally.threaded for tally in tallies):
                for_each_block(partial(add_block, table), len(table), block_rows)


def tallied(make: Callable[[Layout], _T], source: Source, **settings: Any) -> _T:
    """Return a tally of a whole catalogue; the settings are those of a `Layout`."""
    catalogue = Catalogue(source)
    layout = Layout(catalogue.head, **settings)
    tally = make(layout)
    count_rows(catalogue, layout, [tally])
    return tally


def plot(
    make: Callable[[Layout], Diagram], source: Source, ax: Axes | None, **settings: Any
) -> Axes:
    """Bin a catalogue and draw it; the settings are those of a `Layout`."""
    return drawn(tallied(make, source, **settings), ax)


def drawn(diagram: Diagram, ax: Axes | None) -> Axes:
    """Draw a diagram, on a new pyplot figure if no axes are given."""
    ax = ax or new_axes(diagram.size)
    if diagram.shown:
        diagram.draw(ax)
    else:
        ax.text(0.5, 0.5, "No rows to show", ha="center", va="center", transform=ax.transAxes)
    return ax
