"""Cut a sample of one class to a stated purity or completeness."""

import itertools
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from .._runtime import progress_bar
from .._schema.classes import CLASSES, PROBABILITY_COLUMNS, class_code
from .._schema.flags import WarningFlag
from .._schema.keys import Key
from .._schema.population import as_shares, shares_text
from .._schema.result import Result
from ..catalog import read_chunks, write_chunks
from ..catalog._atomic import PathLike, check_writable
from ..catalog._columns import numbers_and_mask
from ..catalog._extending import updated_meta
from ..catalog._frames import frame_to_table
from ..catalog._rows import take_rows
from ..catalog._sources import Source, as_table, is_frame
from ..catalog._writing import output_format
from .cut import Cut, Goal, find_cut

_SPOOL_BYTES = 2**24


def select(
    result: Source,
    name: str,
    *,
    purity: float | None = None,
    completeness: float | None = None,
    prefix: str = "",
    model_prior: Mapping[str, float] | None = None,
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
    prefix : str
        The one given to `classify`.
    model_prior : dict, optional
        The class mix to record, for a table that has lost its metadata. It changes no row.

    Returns
    -------
    `~astropy.table.Table` or DataFrame
        The rows, unchanged and in order. The metadata has the lowest probability let in
        (``AS_CUT``), the expected purity (``AS_PURE``), that of the least probable tenth
        (``AS_PLAST``), and the completeness among the rows of ``result`` (``AS_COMPL``).

    Raises
    ------
    ValueError
        If no sample is that pure, or the model could not vouch for the population (flag 7).

    Examples
    --------
    >>> import astrosheep
    >>> result = astrosheep.classify(astrosheep.simulate(1000))
    >>> sample = astrosheep.select(result, "QSO", completeness=0.9)
    >>> sample.meta["AS_CUT"] <= sample.meta["AS_PLAST"] <= sample.meta["AS_PURE"]
    True
    """
    selection = Selection(name, Goal(purity, completeness), prefix, model_prior)
    given: Any = result
    if is_frame(given):  # Its other columns need not be converted.
        names = [str(label) for label in given.columns]
        wanted = {column.lower() for column in selection.columns}
        read = [column for column in names if column.strip().lower() in wanted]
        table = frame_to_table(given, read if len(read) == len(wanted) else None)
    else:
        table = as_table(given)
    probabilities = selection.probabilities(table)
    cut = find_cut(lambda: [probabilities], selection.goal, selection.name)
    rows, meta = np.flatnonzero(probabilities >= cut.probability), selection.meta(table, cut)
    if is_frame(given):
        sample = given.take(rows)
        sample.attrs = meta
    else:
        sample = take_rows(table, rows)
        sample.meta = meta
    return sample


class Selection:
    """What is asked of a result, and what its rows so far say against trusting the answer."""

    def __init__(
        self, name: str, goal: Goal, prefix: str, prior: Mapping[str, float] | None = None
    ) -> None:
        code = class_code(name)
        self.name, self.goal, self.trusted = CLASSES[code], goal, True
        self._column, self._prefix = PROBABILITY_COLUMNS[code], prefix
        self._shares = None if prior is None else as_shares(prior)
        self.columns = list(map(Result(Table(), prefix).name, (self._column, "warning_flag")))

    def probabilities(self, table: Table) -> np.ndarray:
        """Return the class's probabilities in a chunk, or raise if they promise no purity."""
        view = Result(table, self._prefix)
        if view.has("warning_flag"):
            flags, mask = numbers_and_mask(view.column("warning_flag"))
            unknown = flags == int(WarningFlag.UNKNOWN_POPULATION)
            self.trusted &= not (unknown if mask is None else unknown & ~mask).any()
        if self.goal.purity and not self.trusted:
            raise ValueError(
                "No purity can be promised: the model knows only spectroscopic targets, and this "
                "catalogue is unlike them (flag 7). Train with catalogue=, classify it with its "
                "positions, or select by completeness."
            )
        return view.floats(self._column)

    def meta(self, table: Table, cut: Cut) -> dict[str, Any]:
        """Return a copy of a result's metadata, with what its sample is."""
        view = Result(table, self._prefix)
        population = view.provenance.population
        shares = population.shares if population else self._shares
        own = view.meta(
            {
                Key.SELECTED: self.name,
                Key.SELECTION_GOAL: str(self.goal),
                # The shortest decimal of a float32, so that p >= AS_CUT gives the same rows.
                Key.CUT: float(str(np.float32(cut.probability))),
                Key.PURITY: round(cut.purity, 6) if self.trusted else None,
                Key.LAST_PURITY: round(cut.last_purity, 6) if self.trusted else None,
                Key.COMPLETENESS: round(cut.completeness, 6),
                Key.SELECTION_PRIOR: None if shares is None else shares_text(shares),
            }
        )
        return updated_meta(table, own)


def select_file(
    source: PathLike,
    destination: PathLike,
    selection: Selection,
    *,
    table: int | str | None = None,
    format: str | None = None,
    overwrite: bool = False,
) -> tuple[Cut, int]:
    """Write what `select` gives for a file or folder of any size; return the cut and its rows."""
    format = output_format(destination, format)
    check_writable(destination, overwrite=overwrite)
    chunks = read_chunks(source, table=table)
    first = list(itertools.islice(chunks, 2))
    selection.probabilities(first[0])  # An error then lists all of the file's columns.
    narrow = (
        first if len(first) == 1 else read_chunks(source, table=table, columns=selection.columns)
    )
    # Text is slow to parse, so the probabilities wait in a file between their two readings.
    folder = str(Path(destination).expanduser().parent)
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES, dir=folder) as spool:

        def spooled() -> Iterator[np.ndarray]:
            spool.seek(0)
            while data := spool.read(_SPOOL_BYTES // 4):
                yield np.frombuffer(data, np.float32)

        total = 0
        with progress_bar("Finding the cut", None, "rows") as bar:
            for chunk in narrow:
                spool.write(selection.probabilities(chunk).tobytes())
                bar.update(len(chunk))
                total += len(chunk)
        cut = find_cut(spooled, selection.goal, selection.name)
    meta = selection.meta(first[0], cut)

    def samples() -> Iterator[Table]:
        written = 0
        for chunk in itertools.chain(first, chunks):
            rows = np.flatnonzero(selection.probabilities(chunk) >= cut.probability)
            sample = take_rows(chunk, rows)
            sample.meta = meta
            bar.update(len(chunk))
            written += len(rows)
            yield sample
        if written != cut.rows:
            raise ValueError(f"{source} changed while it was being read. Run this again.")

    with progress_bar("Selecting", total, "rows") as bar:
        write_chunks(samples(), destination, format=format, overwrite=overwrite)
    return cut, total
