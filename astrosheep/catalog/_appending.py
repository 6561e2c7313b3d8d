"""Add columns to a CSV or TSV file by copying its rows' text, which spares spelling them again."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from astropy.table import Table

from .._blocks import in_order
from ._atomic import PathLike
from ._formats.detection import format_of_content
from ._formats.request import Request
from ._reading import explained
from ._writing import output_file

_SEPARATORS = {"csv": ",", "tsv": "\t"}
_MAX_THREADS = 6  # Each holds a block, as text and as numbers.


class Extension(NamedTuple):
    """How to make a block's further columns."""

    columns: list[str]  #: Those that are needed.
    compute: Callable[[Table], Table]  #: Several threads call this at once, each for itself.
    names: list[str]  #: Those of its result that are written.
    written: Callable[[Table], Any]  #: This is shown each result in its turn.


class TextCopy:
    """A copy of one file of separated text to another.

    Attributes
    ----------
    is_possible : bool
        Whether the source and the output's format are both separated text.
    """

    def __init__(self, source: PathLike, table: int | str | None, format: str) -> None:
        self._request = Request(Path(source).expanduser(), table, whole=True)
        self._separator = _SEPARATORS.get(format, "")
        with explained(self._request.path):
            self.is_possible = bool(self._separator) and format_of_content(self._request) == "csv"

    def fits(self, sample: Table) -> bool:
        """Tell whether the rows have the output's separator, and a sample's columns alone."""
        if not self.is_possible:
            return False
        from ._formats.csv import readers

        with explained(self._request.path):
            header = next(readers(self._request)).header
        return (header.separator, header.names) == (self._separator, sample.colnames)

    def write(
        self,
        destination: PathLike,
        sample: Table,
        extension: Extension,
        *,
        threads: int,
        overwrite: bool,
    ) -> None:
        """Write the rows, each with its further cells."""
        from ._formats import csv, csv_lines

        def blocks() -> Iterator[tuple[csv.Reader, Any]]:
            with explained(self._request.path):
                for reader in csv.readers(self._request):
                    yield from zip(itertools.repeat(reader), reader.blocks(warn=True))

        def work(task: tuple[csv.Reader, Any]) -> tuple[Table, Any]:
            reader, block = task
            with explained(self._request.path):
                rows = csv_lines.parse_rows(reader.for_one_block(sample), block, extension.columns)
            computed = extension.compute(rows.table)
            further = [computed[name] for name in extension.names]
            return computed, csv_lines.extended(rows, further, self._separator)

        with (
            output_file(destination, overwrite=overwrite) as path,
            path.open("wb") as stream,
            in_order(work, blocks(), min(threads, _MAX_THREADS)) as done,
        ):
            csv.write_header(stream, [*sample.colnames, *extension.names], self._separator)
            for computed, text in done:
                stream.write(text)
                extension.written(computed)
