"""The counts and the provenance at the head of a report."""

import re

import numpy as np

from .._keys import KEYS, Key
from .._models.field.counts import I_BAND_MICRONS, quasars_brighter_than
from .._schema.classes import QSO
from .._schema.counts import Counts
from .._schema.result import DEFAULT_CONFIDENCE, Result
from ..catalog._positions import position_names
from ..sky._area import filled_area
from ..sky._counting import PixelSums
from ..sky._pixels import pixels_of
from ._diagram import Tally
from ._rows import Layout, Rows

MAX_ENTRIES = 200
MAX_LETTERS = 2000
_MAX_CELLS = 2**16  # In which the area is measured.
COUNT_LIMITS = (21, 22)  # The i magnitudes to which quasars are compared with the sky's.


class Census(Tally):
    """A catalogue's `Counts`."""

    threaded = False

    def __init__(self, layout: Layout) -> None:
        layout.need_results("class_pred", "confidence", "warning_flag")
        self.counts = Counts(sorted({0.5, DEFAULT_CONFIDENCE, 0.9, layout.min_confidence}))

    def add(self, rows: Rows) -> None:
        """Count some rows."""
        self.counts.add(Result(rows.table, rows.layout.prefix))


class QuasarDensity(Tally):
    """A catalogue's quasars for each square degree. It needs positions, an i band and p_qso."""

    threaded = False

    def __init__(self, layout: Layout) -> None:
        if not (band := layout.bands.near(I_BAND_MICRONS)):
            raise ValueError("The table has no i band.")
        self._band, self._names = band, position_names(layout.first)
        layout.need([*self._names, *layout.result.names("p_qso")])
        layout.need_bands(band)
        self._cells, self._quasars = PixelSums(1, most=_MAX_CELLS), np.zeros((len(COUNT_LIMITS), 2))

    def add(self, rows: Rows) -> None:
        """Count some rows."""
        nside = self._cells.nside
        self._cells.add(pixels_of(rows.table, self._names, "C", nside), nside)
        p, called = np.nan_to_num(rows.result("p_qso")), rows.predicted() == QSO
        for totals, limit in zip(self._quasars, COUNT_LIMITS, strict=True):
            inside = rows.magnitude(self._band) < limit
            totals += p.sum(where=inside, dtype=float), np.count_nonzero(called & inside)

    def densities(self) -> tuple[float, list[tuple[float, ...]]] | None:
        """Return the area, and the densities of quasars expected, called and on the sky."""
        if not (area := filled_area(*self._cells.totals())):
            return None
        return area, [
            (limit, *totals / area, quasars_brighter_than(limit))
            for limit, totals in zip(COUNT_LIMITS, self._quasars, strict=True)
        ]


def provenance(result: Result) -> tuple[dict[str, str], dict[str, str]]:
    """Return how a table was made, in words, and the rest of its metadata, both as text."""
    rest = {str(key): str(value) for key, value in result.table.meta.items()}
    keys = {key.upper(): key for key in rest}
    own = {}
    for key, info in KEYS.items():
        if found := keys.get(result.key(key)):
            own[info.meaning] = _cut(rest.pop(found))
    made = result.provenance
    for key in Key.COLUMN_PLAN, Key.WOULD_HELP:
        own.pop(KEYS[key].meaning, None)
    if made.inputs:  # By the table's own names, and not the model's.
        own[KEYS[Key.INPUTS].meaning] = _cut(", ".join(made.inputs.values()))
    if made.safe_range:
        name, low, high = made.safe_range
        band = made.inputs.get(name, "the main band")
        own[KEYS[Key.SAFE_RANGE].meaning] = _cut(f"{low:g} to {high:g} in {band}")
    own = {meaning: re.sub(r",(?=\S)", ", ", text) for meaning, text in own.items()}
    others = {_cut(key): _cut(value) for key, value in list(rest.items())[:MAX_ENTRIES]}
    if len(rest) > MAX_ENTRIES:
        others["…"] = f"and {len(rest) - MAX_ENTRIES:,} more"
    return own, others


def _cut(text: str) -> str:
    return text if len(text) <= MAX_LETTERS else f"{text[:MAX_LETTERS]}…"
