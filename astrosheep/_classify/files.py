"""Classify a file of any size in fixed memory."""

import contextlib
import functools
import itertools
import pickle
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from astropy.table import Table

from .._blocks import ahead
from .._models.model import ModelLike, as_model
from .._runtime import progress_bar, thread_count
from .._schema.population import Population, PriorLike
from .._schema.summary import Summary
from ..catalog import read_chunks, write, write_chunks
from ..catalog._appending import Extension, TextCopy
from ..catalog._atomic import PathLike, check_writable
from ..catalog._sampling import Sampler, add_by_seeking, sample_file, sample_of, sampled
from ..catalog._writing import output_format
from .classifier import Classifier
from .options import Options
from .resuming import protect_inputs

_SPOOL_MEMORY = 32 * 2**20


def classify_file(
    source: PathLike,
    destination: PathLike,
    model: ModelLike = None,
    *,
    columns: Mapping[str, str] | None = None,
    population: str | None = None,
    prior: PriorLike = None,
    prefix: str = "",
    overwrite: bool = False,
    device: str = "auto",
    threads: int | None = None,
    table: int | str | None = None,
    format: str | None = None,
    progress: bool = True,
) -> Summary:
    """Classify a file a chunk at a time, reading, computing and writing at once.

    The output reads as that of `read`, `classify` and `write`. It appears whole or not at all.

    Parameters
    ----------
    source, destination : path-like
        The catalogue, and the file to write, which may not be the same one.
    model, columns, population, prior, prefix, device, threads
        As for `classify`.
    overwrite : bool
        Whether to replace ``destination``, and an earlier result in ``source``'s columns. A
        column of your own is never replaced.
    table : int or str, optional
        Which of the source's tables, as for `read`.
    format : str, optional
        The output's format, if its suffix does not tell.
    progress : bool
        Whether to draw a progress bar on a terminal.

    Returns
    -------
    Summary
        The counts that the command prints.
    """
    options = Options(
        columns=columns,
        population=population,
        prior=prior,
        prefix=prefix,
        overwrite=overwrite,
        device=device,
        threads=threads,
    )
    protect_inputs([source, model], [destination])
    return stream_file(source, destination, model, options, None, table, format, progress)


def stream_file(
    source: PathLike,
    destination: PathLike,
    model: ModelLike,
    options: Options,
    population: Population | None,
    table: int | str | None,
    format: str | None,
    progress: bool,
) -> Summary:
    """Do `classify_file`, for a population that may be decided already."""
    if Path(source).expanduser().is_dir():  # Its files may each need to be read their own way.
        raise IsADirectoryError(f"{source} is a folder. Classify it into one, with classify_files.")
    format, overwrite = output_format(destination, format), options.overwrite
    check_writable(destination, overwrite=overwrite)
    model = model and as_model(model)
    folder, summary = str(Path(destination).expanduser().parent), Summary(options.prefix)

    with contextlib.ExitStack() as stack:
        chunks, copy = read_chunks(source, table=table), TextCopy(source, table, format)
        if copy.is_possible:
            sample = sample_file(source, table, progress=progress)
        elif len(first := list(itertools.islice(chunks, 2))) == 1:
            # Threads and a progress bar would take longer to start than the work.
            classifier = Classifier(sample_of(first), model, options, population, for_file=True)
            summary.add(result := classifier(first[0], owned=True))
            write(result, destination, format=format, overwrite=overwrite)
            return summary
        else:
            chunks, sampler = itertools.chain(iter(first), chunks), Sampler()
            del first
            if not add_by_seeking(source, table, sampler):
                spool = stack.enter_context(SpooledTemporaryFile(_SPOOL_MEMORY, dir=folder))
                chunks = _spooled(sampled(chunks, progress, sampler), spool)
            sample = sampler.sample()
        classifier = Classifier(sample, model, options, population, for_file=True)
        compute = functools.partial(classifier, owned=True)
        name = Path(source).name
        bar = stack.enter_context(progress_bar(name, sample.total, "rows", show=progress))

        def counted(result: Table) -> Table:
            summary.add(result)
            bar.update(len(result))
            return result

        if copy.fits(sample.table) and not classifier.replaced:
            alone = functools.partial(compute, threads=1)
            extension = Extension(classifier.reader.columns, alone, classifier.names, counted)
            threads = thread_count(options.threads)
            copy.write(destination, sample.table, extension, threads=threads, overwrite=overwrite)
        else:
            results = stack.enter_context(ahead(map(compute, stack.enter_context(ahead(chunks)))))
            write_chunks(map(counted, results), destination, format=format, overwrite=overwrite)
    return summary


def _spooled(chunks: Iterable[Table], spool: IO[bytes]) -> Iterator[Table]:
    """Use up chunks now, and return them again from a nameless file of our own."""
    count = 0
    for chunk in chunks:
        pickle.dump(chunk, spool, pickle.HIGHEST_PROTOCOL)
        count += 1
    spool.seek(0)
    return (pickle.load(spool) for _ in range(count))
