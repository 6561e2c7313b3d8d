"""Classify a file of any size in fixed memory."""

import functools
from collections.abc import Mapping
from pathlib import Path

from .._models.model import ModelLike, as_model
from .._schema.population import Population, PriorLike
from .._schema.summary import Summary
from ..catalog._atomic import PathLike
from ..catalog._catalogue import Catalogue
from ..catalog._stream import Addition, check_output, stream
from .classifier import Classifier
from .options import Options
from .resuming import protect_inputs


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
    check_output(destination, overwrite=options.overwrite)
    catalogue, summary = Catalogue(source, table=table), Summary(options.prefix)
    sample = catalogue.sample(progress=progress)
    classifier = Classifier(sample, model and as_model(model), options, population, for_file=True)
    compute = functools.partial(classifier, owned=True)
    alone = functools.partial(compute, threads=1)
    stream(
        catalogue,
        compute,
        destination,
        format=format,
        overwrite=options.overwrite,
        adds=Addition(classifier.reader.columns, classifier.names, summary.add, alone),
        threads=options.threads,
        progress=progress,
    )
    return summary
