"""Classify one HATS folder into another."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask
from distributed import Client

from .._classify.options import Options
from .._models.model import ModelLike
from .._runtime import thread_count
from .._schema.result import Result
from .._schema.summary import Summary
from ..catalog._atomic import HOW_TO_REPLACE, PathLike, scratch_folder
from ..catalog._folders import is_hats_folder
from ..catalog._frames import frame_to_table
from ..catalog._reading import read_chunks
from ._classification import classified
from ._clients import connected, working_on
from ._partitions import add_up, as_collection, empty_partition, reduce_partitions


def classify_hats(
    source: PathLike,
    destination: PathLike,
    model: ModelLike = None,
    *,
    scheduler: str | Client | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: bool = True,
    **options: Any,
) -> Summary:
    """Write a HATS catalogue with the new columns. A failed run leaves no partial output.

    The new catalogue has the same partitions and default margin, loads every column by default,
    and records the metadata in ``hats.properties``.

    Parameters
    ----------
    source, destination : path-like
        The HATS folder, and the one to write, which may not lie within it.
    model, **options
        As for `~astrosheep.distributed.classify`.
    scheduler : str or distributed.Client, optional
        As for `~astrosheep.distributed.classify_files`. By default this machine does the work.
    overwrite : bool
        Whether to replace a HATS folder at ``destination``, with all that is in it, and an
        earlier result in the columns.
    threads : int, optional
        Without a scheduler, the partitions to work on at once. The default is one for each core.
    progress : bool
        Whether to draw a progress bar on a terminal.

    Returns
    -------
    `~astrosheep.Summary`
        The counts that the command prints.
    """
    source, target = (Path(path).expanduser().resolve() for path in (source, destination))
    if not is_hats_folder(source):
        raise ValueError(f"{source} is not a HATS folder: it has no properties file.")
    if source.is_relative_to(target) or target.is_relative_to(source):
        raise ValueError(f"{destination} overlaps the input {source}. Write elsewhere.")
    _check_replaceable(target, overwrite)
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(target) as scratch, _computing(scheduler, threads), working_on(source):
        like = options.pop("like", None) or next(read_chunks(source, rows=1))
        options.setdefault("device", "cpu")
        checked = Options(**options, overwrite=overwrite, threads=1)
        result = classified(as_collection(source), model, checked, like, for_file=True)
        provenance = dict(empty_partition(result).attrs)
        result.write_catalog(
            written := scratch / "new",
            default_columns=[],
            inherit_provenance=True,
            addl_hats_properties=provenance,
            progress_bar=progress and sys.stderr.isatty(),
            tqdm_kwargs={"desc": "Classifying", "leave": False},
        )
        prefix = checked.prefix
        names = [Result(like, prefix).name(name) for name in ("class_pred", "warning_flag")]
        stored = as_collection(written)
        summary = reduce_partitions(stored, names, _summarise, add_up, prefix, provenance)
        _check_replaceable(target, overwrite)
        _swap(written, target, aside=scratch / "old")
    return summary


def _swap(new: Path, target: Path, aside: Path) -> None:
    """Give a folder another's name. No system call does that at once, so undo a half-done swap."""
    try:
        if target.exists():
            target.rename(aside)
        new.rename(target)
    finally:
        if aside.exists() and not target.exists():
            aside.rename(target)


def _check_replaceable(target: Path, overwrite: bool) -> None:
    if os.path.ismount(target) or target == Path.cwd():
        raise OSError(f"{target} cannot be replaced while it is in use. Name a folder inside it.")
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not is_hats_folder(target):
        raise FileExistsError(f"{target} exists and is not a HATS catalogue. Choose another name.")
    if not overwrite:
        raise FileExistsError(f"{target} exists. Choose another name, or {HOW_TO_REPLACE}.")


@contextlib.contextmanager
def _computing(scheduler: str | Client | None, threads: int | None) -> Iterator[None]:
    if scheduler is None:
        with dask.config.set(num_workers=thread_count(threads)):
            yield
    else:
        with connected(scheduler) as client, client.as_current():
            yield


def _summarise(partition: Any, prefix: str, provenance: dict[str, str]) -> Summary:
    summary, table = Summary(prefix), frame_to_table(partition)
    table.meta = provenance
    summary.add(table)
    return summary
