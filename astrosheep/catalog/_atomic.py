"""Write a file so that it appears under its name whole, or not at all."""

import contextlib
import itertools
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

HOW_TO_REPLACE = "replace it with overwrite=True (--overwrite on the command line)"
_LOCK = "lock"


def check_writable(path: PathLike, *, overwrite: bool = False) -> None:
    """Raise an `OSError` now if a file could not be written later."""
    path = Path(path).expanduser()
    folder = path.resolve().parent
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    if path.exists():
        if not overwrite:
            raise FileExistsError(f"{path} exists. Choose another name, or {HOW_TO_REPLACE}.")
        if not path.is_file() or not os.access(path, os.W_OK):
            raise PermissionError(f"{path} is not a file that you may replace.")
    if not folder.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {folder}.")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"Cannot write {path}: you have no write permission in {folder}.")


@contextlib.contextmanager
def atomic_path(path: PathLike, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path of the same name in a `scratch_folder`, and move that file into place."""
    check_writable(path, overwrite=overwrite)
    target = Path(path).expanduser().resolve()  # A link stays, and its file is replaced.
    with scratch_folder(target) as folder:
        temporary = folder / Path(path).name
        try:
            yield temporary
        except OSError as error:
            if error.errno is None or error.filename is not None:
                raise
            raise OSError(error.errno, error.strerror, str(path)) from error  # A full disk, say.
        check_writable(path, overwrite=overwrite)  # The name may have been taken meanwhile.
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)


@contextlib.contextmanager
def scratch_folder(target: Path) -> Iterator[Path]:
    """Yield an empty, hidden folder beside an output, and remove it afterwards.

    If the process is killed first, the next writer of that output removes it. A lock, which dies
    with its process, distinguishes such a folder from that of a writer still at work.
    """
    for number in itertools.count():
        hidden = target.with_name(f".partial-{number}-{target.name[-50:]}")
        if _is_abandoned(hidden):
            shutil.rmtree(hidden, ignore_errors=True)
        with contextlib.suppress(FileExistsError):
            hidden.mkdir()
            break
    try:
        with (hidden / _LOCK).open("xb") as lock:
            if _take(lock):
                lock.truncate(1)  # Says that it was locked, which not every file system can do.
            # Where locks do not reach across machines, two writers still never share a file.
            (folder := hidden / secrets.token_hex(4)).mkdir()
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                lock.truncate(0)
    finally:
        with contextlib.suppress(OSError):
            (hidden / _LOCK).unlink(missing_ok=True)
            hidden.rmdir()


def _is_abandoned(hidden: Path) -> bool:
    with contextlib.suppress(OSError), (hidden / _LOCK).open("r+b") as lock:
        return _take(lock) and os.fstat(lock.fileno()).st_size > 0
    return False


def _take(lock: BinaryIO) -> bool:
    """Lock a file until it is closed, and return whether that worked."""
    if sys.platform != "win32":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
    return False
