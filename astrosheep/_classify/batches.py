"""Classify many files, each alone, and resume where an earlier run stopped."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .._models.model import PRETRAINED, Model, ModelLike, as_model
from .._runtime import progress_bar
from .._schema.summary import Summary
from .._version import __version__
from ..catalog._atomic import PathLike, atomic_path
from ..catalog._catalogue import Catalogue
from ..catalog._columns import list_names
from .files import write_classified
from .options import Options
from .resuming import ResumeRecord, destinations


@dataclass(frozen=True)
class FileJob:
    """One file of a batch that is yet to be classified. It can be sent to another machine."""

    source: Path
    record: ResumeRecord
    options: Options
    table: int | str | None
    format: str | None

    def run(
        self, model: Model | None, *, threads: int | None = None, progress: bool = False
    ) -> Summary:
        """Classify the file, and record that a rerun need not."""
        options = replace(self.options, threads=threads)
        # A cluster may run a job again if its worker died just as it finished.
        overwrite = options.overwrite or self.record.is_current()
        with atomic_path(self.record.output, overwrite=overwrite) as output, _naming(self.source):
            catalogue = Catalogue(self.source, table=self.table)
            summary = write_classified(
                catalogue, output, model, options, self.format, progress=progress
            )
            self.record.write(output)
        return summary


@dataclass
class Batch:
    """What `classify_files` did. Its text is what the command prints."""

    summary: Summary  #: The counts in the files that this run wrote.
    written: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)  #: Outputs that were already up to date.

    def add(self, job: FileJob, summary: Summary) -> None:
        """Count a finished job."""
        self.written.append(job.record.output)
        self.summary += summary

    def __str__(self) -> str:
        files = f"Files written: {len(self.written):,}. Already done: {len(self.skipped):,}."
        return f"{files}\n{self.summary}" if self.written else files


def classify_files(
    sources: Iterable[PathLike],
    folder: PathLike,
    model: ModelLike = None,
    *,
    threads: int | None = None,
    progress: bool = True,
    **options: Any,
) -> Batch:
    """Classify many files into a folder, skipping those that an earlier run finished.

    A file is skipped if neither it nor its output has changed since, and the version, the
    model and the options are the same. Any other file in the way, or two inputs with the same
    output, stops the run before it starts. ``overwrite=True`` replaces an earlier result.

    Parameters
    ----------
    sources : iterable of path-like
        The catalogues. A folder stands for the files in it.
    folder : path-like
        It is created if necessary. Each output has its input's name, with the suffix of its format.
    model, threads, progress, **options
        As for `classify_file`. ``format`` defaults to each input's own, or else FITS. Each
        file gets the result that it would get alone.

    Returns
    -------
    Batch
        The outputs ``written`` and ``skipped``, and the ``summary`` of those written.
    """
    loaded, jobs, batch = pending_jobs(sources, folder, model, **options)
    with progress_bar("Classifying", len(jobs), "files", show=progress) as bar:
        for job in jobs:
            batch.add(job, job.run(loaded, threads=threads, progress=progress))
            bar.update()
    return batch


def pending_jobs(
    sources: Iterable[PathLike],
    folder: PathLike,
    model: ModelLike,
    *,
    table: int | str | None = None,
    format: str | None = None,
    **keywords: Any,
) -> tuple[Model | None, list[FileJob], Batch]:
    """Check a `classify_files` call; return the model, the jobs left and a `Batch` for them."""
    if unknown := keywords.keys() - vars(Options()).keys():
        raise TypeError(f"classify_files() has no option {list_names(sorted(unknown))}.")
    options, outputs = Options(**keywords), destinations(sources, folder, format)
    loaded = None if model is None else as_model(model)
    # With these and the file, the plan is the same too, so a finished file need not be opened.
    checksums = [as_model(one).checksum for one in ([loaded] if loaded else PRETRAINED)]
    settings = [__version__, checksums, options.of_the_answers(), table]
    records = ResumeRecord.for_each(outputs, settings)
    pending = {source: record for source, record in records.items() if not record.is_current()}
    Path(folder).expanduser().mkdir(parents=True, exist_ok=True)
    for record in pending.values():
        record.check_replaceable(overwrite=options.overwrite)
    skipped = [output for source, output in outputs.items() if source not in pending]
    jobs = [FileJob(source, record, options, table, format) for source, record in pending.items()]
    return loaded, jobs, Batch(Summary(options.prefix), skipped=skipped)


@contextlib.contextmanager
def _naming(source: Path) -> Iterator[None]:
    """Put a file's name in a refusal that lacks it."""
    try:
        yield
    except ValueError as error:
        named = str(source) in str(error)
        raise ValueError(str(error) if named else f"{source}: {error}") from error
