"""Where a batch's outputs go, and which of them an earlier run has finished."""

import contextlib
import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ..catalog._atomic import HOW_TO_REPLACE, PathLike
from ..catalog._folders import is_hats_folder, parts_of
from ..catalog._stream import protect_inputs
from ..catalog._writing import output_name
from .files import check_result_file

# Records lie beside the outputs, not in them: CSV has no metadata, and a result should not
# depend on when its input was saved.
_RECORDS = ".astrosheep"
_PIECES, _PIECE_BYTES = 64, 2**16


def size_and_mtime(path: Path) -> tuple[int, int]:
    """Return a file's size and the time when it last changed."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def fingerprint(path: Path) -> str:
    """Return a digest of pieces from all through a file, to distinguish tiles of one size."""
    digest, size = hashlib.sha256(), path.stat().st_size
    with path.open("rb") as file:
        for start in range(0, size, max(size // _PIECES, _PIECE_BYTES)):
            file.seek(start)
            digest.update(file.read(_PIECE_BYTES))
    return digest.hexdigest()


def destinations(
    sources: Iterable[PathLike], folder: PathLike, format: str | None
) -> dict[Path, Path]:
    """Return the output of each input, or raise if one would be written over another file."""
    listed = [sources] if isinstance(sources, str | os.PathLike) else sources
    paths = [file for source in listed for file in _files_of(Path(source).expanduser().absolute())]
    folder = Path(folder).expanduser().absolute()
    if not paths:
        raise ValueError("There are no files to classify.")
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file. End with a folder for the outputs.")
    outputs = {source: folder / output_name(source, format) for source in paths}
    owners: dict[str, Path] = {}
    for source, output in outputs.items():
        # Some file systems ignore letter case.
        if (other := owners.setdefault(output.name.casefold(), source)) != source:
            raise ValueError(
                f"{other} and {source} would both be written to {output}. "
                "Classify them into different folders."
            )
    protect_inputs(paths, outputs.values())
    return outputs


def _files_of(source: Path) -> list[Path]:
    if is_hats_folder(source):
        raise ValueError(
            f"{source} is a HATS catalogue. Give it as the command's only input, or to "
            "astrosheep.distributed.classify_hats."
        )
    return parts_of(source) if source.is_dir() else [source]


@dataclass(frozen=True)
class ResumeRecord:
    """A small hidden file that says from what an output was made."""

    output: Path
    origin: str  #: A digest of the version, the model, the options and the input.

    @classmethod
    def for_each(cls, outputs: dict[Path, Path], settings: Any) -> dict[Path, Self]:
        """Return the record that each input's output would have."""
        shared = hashlib.sha256(repr(settings).encode()).hexdigest()
        return {
            source: cls(
                output, f"{shared} {source.name!a} {size_and_mtime(source)} {fingerprint(source)}"
            )
            for source, output in outputs.items()
        }

    @property
    def _path(self) -> Path:
        return self.output.parent / _RECORDS / f"{self.output.name}.txt"

    def is_current(self) -> bool:
        """Return whether the output is there, as it was written from this origin."""
        with contextlib.suppress(FileNotFoundError):
            return self._path.read_bytes() == self._text(self.output)
        return False

    def write(self, finished: Path) -> None:
        """Record a finished file, before it is given the output's name."""
        self._path.parent.mkdir(exist_ok=True)
        self._path.write_bytes(self._text(finished))

    def check_replaceable(self, *, overwrite: bool) -> None:
        """Raise if the output, which is not current, may not be written."""
        check_result_file(self.output, [], overwrite=True)
        if self.output.is_file() and not overwrite:
            raise FileExistsError(
                f"{self.output} exists, but was not made from this input with this model and "
                f"these options. Choose another folder, or {HOW_TO_REPLACE}."
            )

    def _text(self, output: Path) -> bytes:
        return f"{self.origin} {size_and_mtime(output)}\n".encode()
