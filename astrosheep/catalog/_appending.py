"""Add columns to a CSV or TSV file by copying the text of its rows, which is far quicker."""

import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from astropy.table import Table

from .._blocks import in_order
from ._catalogue import Catalogue
from ._columns import column_of
from ._file import explained
from ._formats.request import Request

_SEPARATORS = {"csv": ",", "tsv": "\t"}
_MAX_THREADS = 6  # Each holds a block, as text and as numbers.


class TextCopy(NamedTuple):
    """A copy of one file of separated text to another."""

    request: Request
    head: Table
    separator: str

    @classmethod
    def of(cls, catalogue: Catalogue, format: str, names: Sequence[str]) -> "TextCopy | None":
        """Return the copy of one file whose rows can stand as they are, with columns added."""
        if format not in _SEPARATORS or not catalogue.owned or len(catalogue.files) != 1:
            return None
        file = catalogue.files[0]
        if file.found_format != "csv":
            return None
        from ._formats.csv import readers

        request, head = Request(file.path, file.table, whole=True), catalogue.head
        with explained(file.path):
            header = next(readers(request)).header
        is_replaced = {name.lower() for name in names} & {name.lower() for name in header.names}
        if is_replaced or (header.separator, header.names) != (_SEPARATORS[format], head.colnames):
            return None
        return cls(request, head, header.separator)

    def write(
        self,
        path: Path,
        compute: Callable[[Table], Table],
        reads: Sequence[str],
        names: Sequence[str],
        threads: int,
    ) -> Generator[Table, None, None]:
        """Write each row with its cells of some computed columns, and yield what was computed."""
        from ._formats import csv, csv_lines

        columns = list(dict.fromkeys(column_of(self.head, name) for name in reads))

        def blocks() -> Iterator[tuple[csv.Reader, Any]]:
            with explained(self.request.path):
                for reader in csv.readers(self.request):
                    yield from zip(itertools.repeat(reader), reader.blocks(warn=True))

        def work(task: tuple[csv.Reader, Any]) -> tuple[Table, Any]:
            reader, block = task
            with explained(self.request.path):
                rows = csv_lines.parse_rows(reader.for_one_block(self.head), block, columns)
            computed = compute(rows.table)
            return computed, csv_lines.extended(rows, [computed[n] for n in names], self.separator)

        with (
            path.open("wb") as stream,
            in_order(work, blocks(), min(threads, _MAX_THREADS)) as done,
        ):
            csv.write_header(stream, [*self.head.colnames, *names], self.separator)
            for computed, text in done:
                stream.write(text)
                yield computed
