"""Cut a sample of one class to a stated purity or completeness."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
from astropy.table import Table

from .._keys import Key
from .._models.model import ModelLike, model_files
from .._schema.result import is_result
from ..catalog._atomic import PathLike
from ..catalog._catalogue import Catalogue, Source
from ..catalog._joining import join
from ..catalog._rows import take_rows
from ..catalog._stream import check_output, stream, tracked
from ..catalog._writing import output_format
from .cut import Cut, Goal
from .samples import Selection

_SPOOL_BYTES = 2**24
_HEAD_ROWS = 1000


def select(
    result: Source,
    name: str,
    *,
    purity: float | None = None,
    completeness: float | None = None,
    redshift: tuple[float | None, float | None] | None = None,
    include_flagged: bool = False,
    model: ModelLike = None,
    prefix: str = "",
) -> Table:
    """Return the largest sample of a class with a purity, or the purest with a completeness.

    The threshold comes from the table's own probabilities, so a result may be filtered, sorted or
    saved in any format first.

    Parameters
    ----------
    result : `~astropy.table.Table`, DataFrame or path
        From `classify`. A file is read twice in chunks, and only the sample is held in memory.
    name : {"GALAXY", "QSO", "STAR"}
        The class.
    purity, completeness : float
        One of the two, above 0 and up to 1.
    redshift : pair of float, optional
        Select on the probability of being of the class and in this range of redshift, which is
        added as ``p_selected``. None leaves an end open. It needs the result's photometry.
    include_flagged : bool
        Whether to consider rows with a warning flag, whose probabilities may be wrong.
    model : Model, str or path-like, optional
        The model that made the result, if it is not a pretrained one.
    prefix : str
        The one given to `classify`.

    Returns
    -------
    `~astropy.table.Table` or DataFrame
        The rows, in order. Their ``z_phot``, ``z_phot_lo``, ``z_phot_hi`` and ``p_z_outlier`` are
        for the selected class. The metadata has the lowest probability included
        (``AS_CUT``), the expected purity (``AS_PURE``), that of the least probable tenth
        (``AS_PLAST``), the completeness among the rows considered (``AS_COMPL``), and the
        number of flagged rows that were left out (``AS_NFLAG``).

    Raises
    ------
    ValueError
        If no unflagged row can be of the class, or no sample is that pure. The message then gives
        the best purity possible.

    Notes
    -----
    The redshift interval of a row with another ``class_pred`` is computed from the recorded model
    and the photometry. If either is missing or has changed, it is masked. Rows
    whose p(class) is under 0.0001 count as outside any range of redshift.

    Examples
    --------
    >>> import astrosheep
    >>> result = astrosheep.classify(astrosheep.simulate(1000))
    >>> sample = astrosheep.select(result, "QSO", completeness=0.9, redshift=(0.8, 2.2))
    >>> sample.meta["AS_CUT"] <= sample.meta["AS_PLAST"] <= sample.meta["AS_PURE"]
    True
    """
    catalogue, given = Catalogue(result), cast(Any, result)
    if not (catalogue.owned or catalogue.is_frame):
        catalogue = Catalogue(catalogue.read())
    # A frame's other rows and columns need not be converted.
    head = Catalogue(given.iloc[:_HEAD_ROWS]).head if catalogue.is_frame else catalogue.head
    goal = Goal(purity, completeness)
    selection = Selection(head, name, goal, redshift, include_flagged, model, prefix)
    if catalogue.owned and not catalogue.is_one_chunk():
        with _cut_in_chunks(catalogue, selection, None, progress=False) as (_, selected):
            return join([selected(chunk) for chunk in catalogue.chunks()])
    table = next(catalogue.chunks(selection.columns))
    probabilities = selection.probabilities(table)
    cut = selection.cut(lambda: [probabilities])
    rows = np.flatnonzero(probabilities >= cut.probability)
    if not catalogue.is_frame:
        return selection.sample(take_rows(table, rows), probabilities[rows], cut)
    members = Catalogue(given.take(rows))
    sample = selection.sample(members.read().copy(copy_data=False), probabilities[rows], cut)
    return members.as_given(sample, selection.changed)


def select_file(
    catalogue: Catalogue,
    destination: PathLike,
    selection: Selection,
    *,
    format: str | None = None,
    overwrite: bool = False,
) -> Cut:
    """Write what `select` gives for a catalogue of any size."""
    format, reads = output_format(destination, format), [catalogue, *model_files(selection.model)]
    check_output(destination, reads, overwrite=overwrite, replaces=_could_be_a_sample)
    folder = str(Path(destination).expanduser().parent)
    with _cut_in_chunks(catalogue, selection, folder, progress=True) as (cut, selected):
        stream(catalogue, selected, destination, format=format, overwrite=overwrite)
    return cut


@contextlib.contextmanager
def _cut_in_chunks(
    catalogue: Catalogue, selection: Selection, folder: str | None, *, progress: bool
) -> Iterator[tuple[Cut, Callable[[Table], Table]]]:
    """Give the cut, and a function that returns the sample of each chunk in turn.

    The probabilities are computed once, and wait in a temporary file between their readings.
    """
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES, dir=folder) as spool:

        def spooled() -> Iterator[np.ndarray]:
            spool.seek(0)
            while data := spool.read(_SPOOL_BYTES // 4):
                yield np.frombuffer(data, np.float32)

        def selected(chunk: Table) -> Table:
            probabilities = np.frombuffer(spool.read(4 * len(chunk)), np.float32)
            rows = np.flatnonzero(probabilities >= cut.probability)
            return selection.sample(take_rows(chunk, rows), probabilities[rows], cut)

        words = "Finding the cut"
        with tracked(catalogue, selection.columns, description=words, progress=progress) as chunks:
            for chunk in chunks:
                spool.write(selection.probabilities(chunk).tobytes())
        cut = selection.cut(spooled)
        spool.seek(0)
        yield cut, selected


def _could_be_a_sample(existing: Catalogue) -> bool:
    """Return whether a file is a sample by its metadata or, where it has none, by its columns."""
    keys = [str(key).upper() for key in existing.head.meta]
    if any(key.endswith(Key.MODEL) for key in keys):
        return any(key.endswith(Key.SELECTED) for key in keys)
    return is_result(existing.head)
