"""Keep an output from replacing an input, or a file that its command did not write."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ._atomic import PathLike, atomic_path, check_writable
from ._catalogue import Catalogue
from ._folders import files_in
from ._parts import is_path

#: Returns whether an existing file could be a command's own earlier output.
Replaces = Callable[[Catalogue], bool]


def protect_inputs(reads: Iterable[Any], outputs: Iterable[PathLike]) -> None:
    """Raise if an output is, by any name, a file that is read.

    ``reads`` has catalogues, files and folders. Anything else in it, such as None, is ignored.
    """
    existing = [path for output in outputs if (path := Path(output).expanduser()).exists()]
    inputs = {_identity(path) for path in _files_of(reads) if path.exists()} if existing else ()
    for output in existing:
        if _identity(output) in inputs:
            raise ValueError(f"{output} is an input, and is never replaced. Write elsewhere.")


def _files_of(reads: Iterable[Any]) -> Iterator[Path]:
    for source in reads:
        if isinstance(source, Catalogue):
            yield from source.paths
        elif is_path(source):
            path = Path(source).expanduser()
            yield from files_in(path) if path.is_dir() else [path]


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def check_output(
    destination: PathLike,
    reads: Iterable[Any] = (),
    *,
    overwrite: bool,
    replaces: Replaces | None = None,
) -> None:
    """Raise now if a file could not be written later, or must not be replaced.

    ``reads`` is as for `protect_inputs`. A file that has rows is replaced only if ``replaces``,
    where it is given, accepts it.
    """
    protect_inputs(reads, [destination])
    path = Path(destination).expanduser()
    if replaces and path.is_file() and path.stat().st_size and not _is_own(path, replaces):
        raise FileExistsError(
            f"{path} exists and is not an earlier output of this command, so it is never "
            "replaced. Choose another name, or delete it first."
        )
    check_writable(path, overwrite=overwrite)


def _is_own(path: Path, replaces: Replaces) -> bool:
    with contextlib.suppress(ValueError):  # It is no table.
        existing = Catalogue(path)
        return replaces(existing) or not len(existing.head)
    return False


@contextlib.contextmanager
def guarded_output(
    destination: PathLike,
    reads: Iterable[Any] = (),
    *,
    overwrite: bool,
    replaces: Replaces | None = None,
) -> Iterator[Path]:
    """Do `check_output`, and yield a path whose file is then moved into place whole."""
    reads = list(reads)
    check_output(destination, reads, overwrite=overwrite, replaces=replaces)
    with atomic_path(destination, overwrite=overwrite) as temporary:
        yield temporary
        protect_inputs(reads, [destination])  # An iterator names its files as it goes.
