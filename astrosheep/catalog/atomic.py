"""Write a file so that it appears under its name whole, or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike, *, overwrite: bool = False) -> None:
    """Raise an `OSError` now if a file could not be written later."""
    path = Path(path).expanduser()
    folder = path.resolve().parent
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    if path.exists():
        if not overwrite:
            raise FileExistsError(
                f"{path} exists. Choose another name, or replace it with overwrite=True "
                "(--overwrite on the command line)."
            )
        if not path.is_file() or not os.access(path, os.W_OK):
            raise PermissionError(f"{path} is not a file that you may replace.")
    if not folder.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {folder}.")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"Cannot write {path}: you may not write in {folder}.")


@contextlib.contextmanager
def atomic_path(path: PathLike, *, overwrite: bool = False) -> Iterator[Path]:
    """Yield a hidden, unused name beside ``path``, and move that file into place on success.

    The name ends as ``path`` does, for writers that choose a format from the suffix.
    """
    check_writable(path, overwrite=overwrite)
    target = Path(path).expanduser().resolve()  # A link stays, and its file is replaced.
    temporary = target.with_name(f".partial-{secrets.token_hex(4)}-{Path(path).name[-50:]}")
    try:
        yield temporary
        check_writable(path, overwrite=overwrite)  # The name may have been taken meanwhile.
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
