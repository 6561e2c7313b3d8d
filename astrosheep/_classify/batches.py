"""Classify many files as one catalogue, and resume where an earlier run stopped."""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from .._models.model import Model, ModelLike, as_model
from .._runtime import progress_bar
from .._schema.population import Population
from .._schema.summary import Summary
from .._version import __version__
from ..catalog._atomic import PathLike, atomic_path
from ..catalog._columns import list_names
from ..catalog._sampling import Sampler, sample_file
from ..photometry._plan import ColumnPlan
from ..sky._positions import positions
from .classifier import model_and_reader
from .files import stream_file
from .options import Options
from .population import decide_population, is_fixed
from .resuming import (
    ResumeRecord,
    destinations,
    earlier_population,
    population_record,
    record_population,
)


@dataclass(frozen=True)
class FileJob:
    """One file of a batch that is yet to be classified. It can be sent to another machine."""

    source: Path
    record: ResumeRecord
    options: Options
    population: Population
    table: int | str | None
    format: str | None

    def run(self, model: Model, *, threads: int | None = None, progress: bool = False) -> Summary:
        """Classify the file, and record that a rerun need not."""
        options = replace(self.options, threads=threads)
        # A cluster may run a job again if its worker died just as it finished.
        overwrite = options.overwrite or self.record.is_current()
        with atomic_path(self.record.output, overwrite=overwrite) as output, _naming(self.source):
            summary = stream_file(
                self.source,
                output,
                model,
                options,
                self.population,
                self.table,
                self.format,
                progress,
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
    model, the options and the population are the same.
    Any other file in the way is an error, unless ``overwrite=True``.

    Parameters
    ----------
    sources : iterable of path-like
        The catalogues. A folder stands for the files in it.
    folder : path-like
        It is made if need be. Each output has its input's name, with the suffix of its format.
    model, threads, progress, **options
        As for `classify_file`. ``format`` defaults to each input's own, or else FITS. Each
        file's columns are read as they would be alone, and all share one population.

    Returns
    -------
    Batch
        The outputs ``written`` and ``skipped``, and the ``summary`` of those written.
    """
    loaded, jobs, batch = plan_files(sources, folder, model, progress=progress, **options)
    with progress_bar("Classifying", len(jobs), "files", show=progress) as bar:
        for job in jobs:
            batch.add(job, job.run(loaded, threads=threads, progress=progress))
            bar.update()
    return batch


def plan_files(
    sources: Iterable[PathLike],
    folder: PathLike,
    model: ModelLike,
    *,
    table: int | str | None = None,
    format: str | None = None,
    progress: bool = True,
    **keywords: Any,
) -> tuple[Model, list[FileJob], Batch]:
    """Check a `classify_files` call; return the model, the jobs left and a `Batch` for them."""
    if unknown := keywords.keys() - vars(Options()).keys():
        raise TypeError(f"classify_files() has no option {list_names(sorted(unknown))}.")
    options, outputs = Options(**keywords), destinations(sources, folder, format)
    model, population = _shared_population(list(outputs), model, options, table, progress)
    population = earlier_population(folder, population)
    columns = sorted((options.columns or {}).items())
    settings = [
        __version__,
        model.checksum,
        columns,
        population_record(population),
        options.prefix,
        table,
    ]
    records = ResumeRecord.for_each(outputs, settings)
    pending = {source: record for source, record in records.items() if not record.is_current()}
    Path(folder).expanduser().mkdir(parents=True, exist_ok=True)
    for record in pending.values():
        record.check_replaceable(overwrite=options.overwrite)
    record_population(folder, population)
    skipped = [output for source, output in outputs.items() if source not in pending]
    jobs = [
        FileJob(source, one, options, population, table, format) for source, one in pending.items()
    ]
    return model, jobs, Batch(Summary(options.prefix), skipped=skipped)


def _shared_population(
    sources: list[Path], model: ModelLike, options: Options, table: int | str | None, progress: bool
) -> tuple[Model, Population]:
    """Return the model, and the population that the files' rows would have in one table."""
    sampler = Sampler()
    for source in sources:
        later = Sampler(sampler.total)
        with _naming(source):
            own = sample_file(source, table, later, progress=progress)
            model, reader = model_and_reader(own.table, model, options.columns)
        sampler.extend(later, functools.partial(_photometry_and_positions, reader))
        if is_fixed(model, options):
            break
    sample, model = sampler.sample(), as_model(model)
    values = np.ascontiguousarray(np.asarray(sample.table["photometry"]).T)
    return model, decide_population(model, values, sample, options)


def _photometry_and_positions(reader: ColumnPlan, rows: Table) -> Table:
    """Return what decides a population, in the same columns whatever the file's are."""
    ra = dec = np.full(len(rows), np.nan)
    with contextlib.suppress(ValueError):
        ra, dec = positions(rows)
    return Table({"photometry": reader.read(rows).T, "ra": ra, "dec": dec})


@contextlib.contextmanager
def _naming(source: Path) -> Iterator[None]:
    """Put a file's name in a refusal that lacks it."""
    try:
        yield
    except ValueError as error:
        named = str(source) in str(error)
        raise ValueError(str(error) if named else f"{source}: {error}") from error
