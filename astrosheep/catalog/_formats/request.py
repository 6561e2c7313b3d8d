"""What every reader is given: a file to open, and the part of it that is wanted."""

import bz2
import contextlib
import gzip
import io
import itertools
import lzma
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO, TypeVar

from astropy.utils.exceptions import AstropyUserWarning

from .._columns import list_names
from . import MAX_BYTES, MAX_COLUMNS, check_size

T = TypeVar("T")
_MAGIC: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh[1-9](1AY|\x17rE)": bz2, b"\xfd7zXZ": lzma}


@dataclass(frozen=True)
class Request:
    """A file, which of its tables and columns to read, and whether in one piece."""

    path: Path
    table: int | str | None = None
    columns: frozenset[str] | None = None  #: In lower case.
    whole: bool = False

    def open(self) -> Any:
        """Open the file's bytes, through its compression if it has one."""
        with self.path.open("rb") as stream:
            start = stream.read(8)
        if start.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(self.path) as archive:
                if len(archive.namelist()) > 1:
                    raise ValueError("it is a workbook or a zip of several files. Save one as CSV")
                with parsing():
                    return archive.open(archive.namelist()[0])
        found = [module for magic, module in _MAGIC.items() if re.match(magic, start)]
        return found[0].open(self.path) if found else self.path.open("rb")

    def open_text(self) -> TextIO:
        """Open the file as text."""
        return io.TextIOWrapper(self.open(), "utf-8-sig")

    def wants(self, name: str) -> bool:
        """Return whether a stored column is to be read. A coordinate c is stored as c.ra, c.dec."""
        prefixes = itertools.accumulate(name.strip().lower().split("."), "{}.{}".format)
        return self.columns is None or not self.columns.isdisjoint(prefixes)

    def choose(self, tables: Iterable[tuple[str, T]]) -> Iterator[T]:
        """Yield the wanted one of some named tables, and then warn if it was not the only one."""
        wanted, seen = str(1 if self.table is None else self.table).lower(), []
        for number, (name, table) in enumerate(tables, 1):
            seen.append(f"{number} ({name})" if name else str(number))
            if wanted == (str(number) if wanted.isdigit() else name.lower()):
                yield table
                if self.table is not None:
                    return
        if not seen:
            raise ValueError("it holds no table")
        if self.table is not None:
            raise ValueError(f"it has no table {self.table!r}, only {list_names(seen)}")
        if len(seen) > 1:
            self.warn(
                f"has several tables. Table {seen[0]} was read, and not {list_names(seen[1:])}. "
                "Choose one with table= (--table on the command line)"
            )

    def check_single_table(self) -> None:
        """Raise if a table other than the first is wanted, for a format that has only one."""
        list(self.choose([("", None)]))

    def unique(self, names: list[str]) -> list[str]:
        """Return column names with repeats numbered, as ra and ra_2, and warn of those."""
        if len(names) > MAX_COLUMNS:
            raise ValueError(f"it is over the limit of {MAX_COLUMNS:,} columns")
        taken, unique = set(names), list(names)
        counters: dict[str, Iterator[int]] = {}
        for index, name in enumerate(names):
            if name in counters:
                unique[index] = next(n for i in counters[name] if (n := f"{name}_{i}") not in taken)
            counters.setdefault(name, itertools.count(2))
        if renamed := [name for name in unique if name not in taken]:
            self.warn(f"repeats column names. The later ones are read as {list_names(renamed)}")
        return unique

    def warn(self, message: str) -> None:
        """Warn of something that the file does."""
        warnings.warn(f"{self.path} {message}.", AstropyUserWarning, stacklevel=3)


def read_lines(stream: TextIO) -> Iterator[str]:
    """Yield the lines of a stream, or raise at one that is over the limit."""
    while line := stream.readline(MAX_BYTES["row"] + 1):
        check_size("row", len(line))
        yield line


def read_header_lines(stream: TextIO, marks: tuple[str, ...]) -> tuple[list[str], str]:
    """Return the leading lines that begin with a mark, without blank ones, and the next line."""
    lines, size = [], 0
    for line in read_lines(stream):
        if line.startswith(marks):
            lines.append(line.rstrip("\n"))
        elif line.strip():
            return lines, line
        check_size("header", size := size + len(line))
    return lines, ""


@contextlib.contextmanager
def parsing() -> Iterator[None]:
    """Blame the file for whatever a library's parser raises, which may be of any type."""
    try:
        yield
    except (OSError, EOFError, ImportError, MemoryError, UnicodeError):
        raise
    except Exception as error:
        if type(error) is ValueError or isinstance(error, UserWarning | DeprecationWarning):
            raise
        raise ValueError(f"it is damaged or cut short ({error})") from error
