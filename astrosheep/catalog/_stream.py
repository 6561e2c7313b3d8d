"""Run a function over a catalogue of any size, from file to file, in fixed memory."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from astropy.table import Table

from .._blocks import prefetch
from .._runtime import progress_bar, thread_count
from ._appending import TextCopy
from ._atomic import PathLike
from ._catalogue import Catalogue
from ._guards import Replaces, check_output, guarded_output, protect_inputs
from ._writing import compressed, output_format, write_tables

__all__ = ["Addition", "check_output", "guarded_output", "protect_inputs", "stream", "tracked"]

Function = Callable[[Table], Table]


class Addition(NamedTuple):
    """Says that a function only appends columns, and that threads may call it at once.

    CSV to CSV then keeps the text of each row, and the function is given only what it reads.
    """

    reads: Sequence[str]
    names: Sequence[str]  #: The columns that it appends.
    done: Callable[[Table], Any]  #: This is shown each result, in the order of the rows.
    alone: Function | None = None  #: The function limited to one thread, for when several call it.


def stream(
    catalogue: Catalogue,
    function: Function,
    destination: PathLike,
    *,
    format: str | None = None,
    overwrite: bool = False,
    also_reads: Iterable[Any] = (),
    replaces: Replaces | None = None,
    adds: Addition | None = None,
    rows: int | None = None,
    threads: int | None = None,
    progress: bool = True,
) -> None:
    """Write ``function(chunk)`` for each chunk, reading, computing and writing at once.

    The output appears whole or not at all. Without ``adds``, the function is called for one chunk
    at a time, in order.

    Parameters
    ----------
    format, overwrite
        As for `write`.
    also_reads, replaces
        As for `check_output`, which is called before any work.
    rows : int, optional
        The most rows in a chunk, for a function whose result is far wider than its input.
    """
    format, reads = output_format(destination, format), [catalogue, *also_reads]
    with contextlib.ExitStack() as stack:
        guard = guarded_output(destination, reads, overwrite=overwrite, replaces=replaces)
        path = stack.enter_context(compressed(stack.enter_context(guard)))
        if adds and (copy := TextCopy.of(catalogue, format, adds.names)):
            compute = adds.alone or function
            results = copy.write(path, compute, adds.reads, adds.names, thread_count(threads))
            stack.enter_context(contextlib.closing(results))
            with progress_bar(catalogue.name, catalogue.rows, "rows", show=progress) as bar:
                for result in results:
                    adds.done(result)
                    bar.update(len(result))
            return

        def computed(chunk: Table) -> Table:
            result = function(chunk)
            if adds:
                adds.done(result)
            return result

        chunks = stack.enter_context(tracked(catalogue, rows=rows, progress=progress))
        tables: Iterator[Table] = map(computed, chunks)
        if not _is_small(catalogue, rows):
            tables = stack.enter_context(prefetch(tables))
        write_tables(tables, path, format)


@contextlib.contextmanager
def tracked(
    catalogue: Catalogue,
    columns: Iterable[str] | None = None,
    *,
    rows: int | None = None,
    description: str | None = None,
    progress: bool = True,
) -> Iterator[Iterator[Table]]:
    """Give `Catalogue.chunks` with a progress bar, each read while the last is in use."""
    if columns is None and _is_small(catalogue, rows):
        yield catalogue.chunks()
        return

    def counted(chunks: Iterator[Table]) -> Iterator[Table]:
        for chunk in chunks:
            yield chunk
            bar.update(len(chunk))

    with (
        progress_bar(description or catalogue.name, catalogue.rows, "rows", show=progress) as bar,
        prefetch(catalogue.chunks(columns, rows=rows)) as chunks,
    ):
        yield counted(chunks)


def _is_small(catalogue: Catalogue, rows: int | None) -> bool:
    """Return whether threads and a progress bar would take longer to start than the work."""
    return catalogue.is_one_chunk() and (rows is None or (catalogue.rows or 0) <= rows)
