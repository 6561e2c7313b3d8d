"""Classify a file of any size in fixed memory."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path

from .._models.model import ModelLike, model_files
from .._schema.population import PriorLike
from .._schema.result import is_result
from .._schema.summary import Summary
from ..catalog._atomic import PathLike
from ..catalog._catalogue import Catalogue
from ..catalog._stream import Addition, check_output, stream
from ..catalog._writing import output_format
from .classifier import Classifier
from .options import Options
from .plan import Plan


def classify_file(
    source: PathLike,
    destination: PathLike,
    model: ModelLike = None,
    *,
    columns: Mapping[str, str] | None = None,
    population: str | None = None,
    prior: PriorLike = None,
    ignore: Iterable[str] = (),
    prefix: str = "",
    overwrite: bool = False,
    device: str = "auto",
    threads: int | None = None,
    table: int | str | None = None,
    format: str | None = None,
    progress: bool = True,
) -> Summary:
    """Classify a file a chunk at a time, reading, computing and writing at once.

    The result is the same as from `read`, `classify` and `write`. A failed run leaves no output.

    Parameters
    ----------
    source, destination : path-like
        The catalogue, and the file to write, which may not be the same one.
    model, columns, population, prior, ignore, prefix, device, threads
        As for `classify`.
    overwrite : bool
        Whether to replace an earlier result, at ``destination`` or in ``source``'s columns. A
        catalogue or a column of your own is never replaced.
    table : int or str, optional
        Which of the source's tables, as for `read`.
    format : str, optional
        The output's format. By default it is chosen from the suffix.
    progress : bool
        Whether to draw a progress bar on a terminal.

    Returns
    -------
    Summary
        The counts that the command prints.

    Notes
    -----
    About 10,000 rows are sampled first if the file has spectroscopic columns, with
    ``prior="estimate"``, or with a model trained without ``catalogue=``. That is quick for FITS
    and CSV, but other formats are read twice. The output is written again if a late chunk has
    longer text, or the first missing value of an integer column or of Parquet text.

    From CSV to CSV, or TSV to TSV, each row keeps its original text unless an earlier result is
    being replaced. Comments and blank lines are dropped, and formulas get a leading apostrophe.
    """
    options = Options(
        columns=columns,
        population=population,
        prior=prior,
        ignore=ignore,
        prefix=prefix,
        overwrite=overwrite,
        device=device,
        threads=threads,
    )
    if Path(source).expanduser().is_dir():  # Its files are each decided alone.
        raise IsADirectoryError(f"{source} is a folder. Classify it into one, with classify_files.")
    catalogue = Catalogue(source, table=table)
    return write_classified(catalogue, destination, model, options, format, progress=progress)


def write_classified(
    catalogue: Catalogue,
    destination: PathLike,
    model: ModelLike,
    options: Options,
    format: str | None,
    *,
    progress: bool,
) -> Summary:
    """Do `classify_file` for any catalogue."""
    format, overwrite = output_format(destination, format), options.overwrite
    check_result_file(destination, [catalogue, *model_files(model)], overwrite=overwrite)
    plan, summary = Plan.decide(catalogue, model, options), Summary(options.prefix)
    classifier = Classifier(plan, catalogue.head, options, for_file=True)
    compute = functools.partial(classifier, owned=catalogue.owned)
    alone = functools.partial(compute, threads=1)
    stream(
        catalogue,
        compute,
        destination,
        format=format,
        overwrite=overwrite,
        adds=Addition(plan.reads, classifier.names, summary.add, alone),
        threads=options.threads,
        progress=progress,
    )
    return summary


def check_result_file(destination: PathLike, reads: list[object], *, overwrite: bool) -> None:
    """Raise if a result may not be written there: only an earlier result is ever replaced."""
    check_output(destination, reads, overwrite=overwrite, replaces=lambda old: is_result(old.head))
