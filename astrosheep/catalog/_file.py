"""One catalogue file, handed to the module of its format."""

import contextlib
import functools
import importlib
import lzma
import sys
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from astropy.table import Table

from ._folders import with_properties
from ._formats import WRITTEN, Wanted
from ._formats.detection import format_of_content
from ._formats.request import Request

_READERS = WRITTEN | {"tsv": "csv", "ascii.tab": "csv", "hdf5": "hdf5", "json": "json"}
_DAMAGE = (
    ValueError,
    EOFError,
    OSError,
    ExpatError,
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
)


@dataclass(frozen=True)
class File:
    """A table in a file. ``table`` and ``format`` are as for `read`."""

    path: Path
    table: int | str | None = None
    format: str | None = None
    properties: dict[str, str] = field(default_factory=dict)  #: Those of its HATS catalogue.

    def tables(
        self, columns: frozenset[str] | None = None, *, whole: bool = False
    ) -> Iterator[Table]:
        """Yield the table in one piece or in chunks, with only some columns, in lower case."""
        request, format = Request(self.path, self.table, columns, whole), self.found_format
        with explained(self.path):
            if format in _READERS:
                tables = _module(format).read(request)
            else:
                tables = _module("via_astropy").read(request, format)
            for table in tables:
                yield with_properties(table, self.properties)

    def count_rows(self) -> int | None:
        """Return the number of rows, if the header gives it."""
        return self._shortcut("count_rows")

    def first_rows(self) -> Table | None:
        """Return the first rows, if that is far quicker than reading the first chunk."""
        return self._shortcut("first_rows")

    def some_rows(self, wanted: Wanted) -> tuple[Table, int] | None:
        """Return some rows and the number of all, if that is quicker than reading them all."""
        found = self._shortcut("read_rows", wanted)
        return found and (with_properties(found[0], self.properties), found[1])

    @functools.cached_property
    def found_format(self) -> str:
        """The format that was given, or else that of the content."""
        with explained(self.path):
            format = (self.format or format_of_content(Request(self.path))).lower()
        return "ascii.ipac" if format == "ipac" else _READERS.get(format, format)

    def _shortcut(self, name: str, *arguments: Any) -> Any:
        """Call a function that only some formats have."""
        format = self.found_format
        if format not in _READERS or not (function := getattr(_module(format), name, None)):
            return None
        with explained(self.path):
            return function(Request(self.path, self.table), *arguments)


def _module(name: str) -> Any:
    return importlib.import_module(f"._formats.{name}", __package__)


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    """Name the file in the errors that its content causes. Any other error is left as it is."""
    if path.exists() and not path.is_file():
        raise OSError(f"{path} is a pipe or a device. Give the name of a file.")
    try:
        yield
    except UnicodeDecodeError as error:
        raise ValueError(f"Cannot read {path}: its text is not UTF-8. Save it as UTF-8.") from error
    except Exception as error:
        arrow = getattr(sys.modules.get("pyarrow"), "ArrowException", ())
        is_verify = type(error).__name__ == "VerifyError"  # A FITS card is parsed when first used.
        if not (isinstance(error, (_DAMAGE, arrow)) or is_verify) or getattr(error, "errno", None):
            raise
        reason = str(error).strip().rstrip(".")[:500]
        if type(error) is not ValueError:
            reason = f"it is damaged or cut short ({reason or type(error).__name__})"
        raise ValueError(f"Cannot read {path}: {reason}.") from error
