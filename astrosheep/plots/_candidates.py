"""A catalogue's likeliest quasars, which the report lists and explains."""

import contextlib
from typing import Any

import numpy as np

from .._models.field.counts import I_BAND_MICRONS
from .._models.model import Model
from .._results.band_names import band_label
from .._results.explanation import Explanation, colour_indices
from .._results.recorded import recorded_plan
from .._schema.classes import QSO
from .._schema.result import Result
from ..catalog._positions import position_names
from ._contents import NEEDS_MODEL
from ._diagram import Tally
from ._explanation import position_text, probability_text
from ._rows import Layout, Rows

LISTED, EXPLAINED = 10, 3


class Candidates(Tally):
    """The rows of flag 0 that are most probably quasars, and in a sample's range of redshift."""

    threaded = False

    def __init__(self, layout: Layout, model: Model | None) -> None:
        view = self._view = layout.result
        layout.need_probabilities()
        if view.provenance.model and not model:
            raise ValueError(NEEDS_MODEL)
        self._plan = recorded_plan(layout.first, model, layout.prefix)
        self._ranking = "p_selected" if view.has("p_selected") else "p_qso"
        layout.need([*self._plan.reads, view.name(self._ranking)])
        with contextlib.suppress(ValueError):
            layout.need(position_names(layout.first))
        self._best: list[tuple[tuple[float, float], int, Any]] = []
        self._seen = 0

    def add(self, rows: Rows) -> None:
        """Keep the best rows so far."""
        numbers = np.flatnonzero((rows.result("p_qso") > 0.5) & (rows.flags() == 0))
        # Near 1, single precision keeps the order only in the other classes' probabilities.
        doubt = (rows.result("p_galaxy") + rows.result("p_star"))[numbers]
        rank = -rows.result(self._ranking)[numbers].round(4)
        for place in np.lexsort((doubt, rank))[:LISTED]:
            number = int(numbers[place])
            self._best.append(
                ((rank[place], doubt[place]), self._seen + number, rows.table[[number]])
            )
        self._best = sorted(self._best, key=lambda best: best[:2])[:LISTED]
        self._seen += len(rows.table)

    def explanations(self) -> list[Explanation]:
        """Return the candidates, best first."""
        return [
            Explanation(self._plan, Result(row, self._view.prefix), n) for _, n, row in self._best
        ]

    def cells(self, source: Explanation) -> dict[str, str]:
        """Return a candidate's line in the report's list."""
        view, inputs = source.source, self._plan.model.inputs
        cells = {"Row": str(source.row), "RA, Dec": position_text(view.table), "Magnitude": ""}
        if bands := colour_indices(inputs, source.values):
            index = min(bands, key=lambda n: abs(inputs[n].wavelength - I_BAND_MICRONS))
            cells["Magnitude"] = f"{band_label(inputs[index])} = {source.values[index]:.2f}"
        for name in filter(view.has, ("p_qso", "p_selected")):
            cells[name] = probability_text(view.floats(name)[0])[2:].removeprefix("= ")
        if "z_phot_qso" in self._plan.part.estimator.outputs:
            cells["Redshift (68% interval)"] = "{:.2f} ({:.2f} to {:.2f})".format(
                *source.redshift(QSO)
            )
        return cells
