"""Cut a sample of one class to a stated purity or completeness."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
from astropy.table import Table

from .._keys import Key
from .._schema.classes import CLASSES, PROBABILITY_COLUMNS, class_code
from .._schema.flags import WarningFlag
from .._schema.population import shares_text
from .._schema.result import Result, is_result
from ..catalog._atomic import PathLike
from ..catalog._catalogue import Catalogue, Source
from ..catalog._extending import updated_meta
from ..catalog._rows import take_rows
from ..catalog._stream import check_output, stream, tracked
from ..catalog._values import numbers_and_mask
from ..catalog._writing import output_format
from .cut import Cut, Goal, find_cut

_SPOOL_BYTES = 2**24


def select(
    result: Source,
    name: str,
    *,
    purity: float | None = None,
    completeness: float | None = None,
    include_flagged: bool = False,
    prefix: str = "",
) -> Table:
    """Return the largest sample of a class with a purity, or the purest with a completeness.

    The threshold comes from the probabilities as they are, which hold for the population that
    `classify` recorded. So a result may be filtered, sorted or saved in any format first.

    Parameters
    ----------
    result : `~astropy.table.Table`, DataFrame or path
        From `classify`.
    name : {"GALAXY", "QSO", "STAR"}
        The class.
    purity, completeness : float
        One of the two, above 0 and up to 1.
    include_flagged : bool
        Whether to consider rows with a warning flag, whose probabilities may be wrong.
    prefix : str
        The one given to `classify`.

    Returns
    -------
    `~astropy.table.Table` or DataFrame
        The rows, unchanged and in order. The metadata has the lowest probability let in
        (``AS_CUT``), the expected purity (``AS_PURE``), that of the least probable tenth
        (``AS_PLAST``), the completeness among the rows considered (``AS_COMPL``), and the
        number of flagged rows that were left out (``AS_NFLAG``).

    Raises
    ------
    ValueError
        If no sample is that pure, or no row without a flag can be of the class.

    Examples
    --------
    >>> import astrosheep
    >>> result = astrosheep.classify(astrosheep.simulate(1000))
    >>> sample = astrosheep.select(result, "QSO", completeness=0.9)
    >>> sample.meta["AS_CUT"] <= sample.meta["AS_PLAST"] <= sample.meta["AS_PURE"]
    True
    """
    selection = Selection(name, Goal(purity, completeness), include_flagged, prefix)
    catalogue, given = Catalogue(result), cast(Any, result)
    # A frame's other columns need not be converted.
    table = next(catalogue.chunks(selection.columns)) if catalogue.is_frame else catalogue.read()
    probabilities = selection.probabilities(table, count=True)
    cut = selection.cut(lambda: [probabilities])
    rows, meta = np.flatnonzero(probabilities >= cut.probability), selection.meta(table, cut)
    if catalogue.is_frame:
        sample = given.take(rows)
        sample.attrs = meta
    else:
        sample = take_rows(table, rows)
        sample.meta = meta
    return sample


class Selection:
    """What is asked of a result, and the counts of the rows that it has been shown.

    Attributes
    ----------
    rows, flagged : int
        All the rows, and those that were left out for a flag.
    trusted : bool
        False if a row has flag 7, so that its probability promises no purity.
    """

    def __init__(self, name: str, goal: Goal, include_flagged: bool, prefix: str) -> None:
        code = class_code(name)
        self.name, self.goal, self._include_flagged = CLASSES[code], goal, include_flagged
        self._column, self._prefix = PROBABILITY_COLUMNS[code], prefix
        self.columns = list(map(Result(Table(), prefix).name, (self._column, "warning_flag")))
        self.rows, self.flagged, self.trusted = 0, 0, True

    def probabilities(self, table: Table, *, count: bool = False) -> np.ndarray:
        """Return the class's probabilities in a chunk, with NaN for rows that are left out."""
        view = Result(table, self._prefix)
        probabilities = view.floats(self._column)
        self.rows += count * len(table)
        if not view.has("warning_flag"):
            return probabilities
        flags, mask = numbers_and_mask(view.column("warning_flag"))
        if self._include_flagged:
            self.trusted &= not (flags == int(WarningFlag.UNKNOWN_POPULATION)).any()
            return probabilities
        safe = flags == 0 if mask is None else (flags == 0) & ~mask
        self.flagged += count * (len(safe) - int(np.count_nonzero(safe)))
        return np.where(safe, probabilities, np.float32(np.nan))

    def cut(self, chunks: Callable[[], Iterable[np.ndarray]]) -> Cut:
        """Return the cut for the `probabilities` of all the rows, or raise if none can be made."""
        if self.rows and self.flagged == self.rows:
            raise ValueError(
                "Every row has a warning flag, so no sample can be trusted. To select among them "
                "all the same, give include_flagged=True (--include-flagged)."
            )
        if self.goal.purity and not self.trusted:
            raise ValueError(
                "No purity can be promised: the model knows only spectroscopic targets, and this "
                "catalogue is unlike them (flag 7). Train with catalogue=, classify it with its "
                "positions, or select by completeness."
            )
        return find_cut(chunks, self.goal, self.name)

    def meta(self, table: Table, cut: Cut) -> dict[str, Any]:
        """Return a copy of a result's metadata, with what its sample is."""
        view = Result(table, self._prefix)
        population = view.provenance.population
        own = view.meta(
            {
                Key.SELECTED: self.name,
                Key.SELECTION_GOAL: str(self.goal),
                # The shortest decimal of a float32, so that p >= AS_CUT gives the same rows.
                Key.CUT: float(str(np.float32(cut.probability))),
                Key.PURITY: round(cut.purity, 6) if self.trusted else None,
                Key.LAST_PURITY: round(cut.last_purity, 6) if self.trusted else None,
                Key.COMPLETENESS: round(cut.completeness, 6),
                Key.SELECTION_PRIOR: population and shares_text(population.shares),
                Key.FLAGGED_ROWS: None if self._include_flagged else self.flagged,
            }
        )
        return updated_meta(table, own)


def select_file(
    catalogue: Catalogue,
    destination: PathLike,
    selection: Selection,
    *,
    format: str | None = None,
    overwrite: bool = False,
) -> Cut:
    """Write what `select` gives for a catalogue of any size."""
    format = output_format(destination, format)
    check_output(destination, [catalogue], overwrite=overwrite, replaces=_could_be_a_sample)
    selection.probabilities(catalogue.head)  # An error then lists all of the file's columns.
    # Text is slow to parse, so the probabilities wait in a file between their two readings.
    folder = str(Path(destination).expanduser().parent)
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES, dir=folder) as spool:

        def spooled() -> Iterator[np.ndarray]:
            spool.seek(0)
            while data := spool.read(_SPOOL_BYTES // 4):
                yield np.frombuffer(data, np.float32)

        with tracked(catalogue, selection.columns, description="Finding the cut") as chunks:
            for chunk in chunks:
                spool.write(selection.probabilities(chunk, count=True).tobytes())
        cut = selection.cut(spooled)
    meta = selection.meta(catalogue.head, cut)

    def selected(chunk: Table) -> Table:
        sample = take_rows(chunk, np.flatnonzero(selection.probabilities(chunk) >= cut.probability))
        sample.meta = meta
        return sample

    stream(catalogue, selected, destination, format=format, overwrite=overwrite)
    return cut


def _could_be_a_sample(existing: Catalogue) -> bool:
    """Return whether a file is a sample by its metadata or, where it has none, by its columns."""
    keys = [str(key).upper() for key in existing.head.meta]
    if any(key.endswith(Key.MODEL) for key in keys):
        return any(key.endswith(Key.SELECTED) for key in keys)
    return is_result(existing.head)
