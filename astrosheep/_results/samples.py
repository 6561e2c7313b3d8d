"""What is asked of a sample, and how a result's rows are made into one."""

import contextlib
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from astropy.table import Table

from .._classify.plan import Plan
from .._keys import Key
from .._models.model import ModelLike
from .._schema.classes import CLASSES, PROBABILITY_COLUMNS, STAR, class_code
from .._schema.flags import WarningFlag
from .._schema.population import shares_text
from .._schema.result import Result
from ..catalog._extending import updated_meta
from ..catalog._values import numbers_and_mask
from .cut import Cut, Goal, find_cut
from .given_class import (
    RedshiftRange,
    following_columns,
    give_class,
    rows_of_other_classes,
)
from .recorded import own_model, recorded_plan


class Selection:
    """What is asked of a result, given its first rows, and the counts of the rows shown to it.

    Attributes
    ----------
    rows, flagged : int
        All the rows, and those that were left out for a flag.
    trusted : bool
        False if a row has flag 7, so that its probability promises no purity.
    masked : int
        The members whose redshift intervals could not be computed.
    changed : set of str
        The columns in which a sample differs from the result.
    """

    def __init__(
        self,
        head: Table,
        name: str,
        goal: Goal,
        redshift: Any,
        include_flagged: bool,
        model: ModelLike,
        prefix: str,
    ) -> None:
        self._code, self._head, self.model = class_code(name), Result(head, prefix), model
        self.name, self.goal, self._include_flagged = CLASSES[self._code], goal, include_flagged
        self.range = None if redshift is None else RedshiftRange.of(redshift)
        self.rows, self.flagged, self.trusted, self.changed = 0, 0, True, set[str]()
        self._column, self._made = PROBABILITY_COLUMNS[self._code], self._head.provenance
        self._following = following_columns(self._head, self._made)
        self.columns = [*self._head.names(self._column), self._head.name("warning_flag")]
        self.masked = 0
        self._model = None if model is None else own_model(self._made, model)
        if self.range:
            self._check_range()
            self.columns += self._plan.reads

    def _check_range(self) -> None:
        head = self._head
        if self._code == STAR:
            raise ValueError('Stars have no redshift: redshift= goes with "GALAXY" or "QSO".')
        is_recorded = head.recorded(Key.MODEL) and not head.recorded(Key.SELECTED_REDSHIFTS)
        if head.has("p_selected") and is_recorded:
            raise ValueError(f"The table has its own {head.name('p_selected')}. Rename it first.")

    @cached_property
    def _plan(self) -> Plan:
        plan = recorded_plan(self._head.table, self._model, self._head.prefix)
        plan.reader(self._head.table)  # It raises if some photometry has been dropped.
        return plan

    @cached_property
    def _plan_if_known(self) -> Plan | None:
        if self._made.model and not own_model(self._made, self._model):
            return None  # Today's pretrained model must not stand in for an earlier one.
        with contextlib.suppress(ValueError):
            return self._plan if "z_phot_lo" in self._plan.part.estimator.outputs else None
        return None

    def __str__(self) -> str:
        return f"{self.name} at {self.range}" if self.range else self.name

    def probabilities(self, table: Table) -> np.ndarray:
        """Count a chunk, and return the probabilities to cut on, with NaN for rows left out."""
        view = Result(table, self._head.prefix)
        probabilities = self._unflagged(view, view.floats(self._column))
        self.rows += len(table)
        if not self.range:
            return probabilities
        return self.range.probabilities(self._plan, table, self._code, probabilities)

    def _unflagged(self, view: Result, probabilities: np.ndarray) -> np.ndarray:
        if not view.has("warning_flag"):
            return probabilities
        flags, mask = numbers_and_mask(view.column("warning_flag"))
        if self._include_flagged:
            self.trusted &= not (flags == int(WarningFlag.UNKNOWN_POPULATION)).any()
            return probabilities
        safe = flags == 0 if mask is None else (flags == 0) & ~mask
        self.flagged += len(safe) - int(np.count_nonzero(safe))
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
                "No purity can be promised: the model has no field calibration, and this catalogue "
                "is unlike its training rows (flag 7). Train with catalogue=, classify it with its "
                "positions, or select by completeness."
            )
        return find_cut(chunks, self.goal, str(self))

    def sample(self, members: Table, probabilities: np.ndarray, cut: Cut) -> Table:
        """Make a copy of the rows that passed the cut into the sample, or into a chunk of it."""
        view = Result(members, self._head.prefix)
        if self._following:
            self._give_class(view)
        if view.has("p_selected") and (self.range or self._head.recorded(Key.SELECTED_REDSHIFTS)):
            members.remove_columns(view.names("p_selected"))
        if self.range:
            members.add_column(view.new_column("p_selected", probabilities, np.empty(0, int)))
            self.changed.add(view.name("p_selected"))
        members.meta = self._meta(cut)
        return members

    def _give_class(self, view: Result) -> None:
        names = view.names(*self._following)
        for info in (view.table[name].info for name in names):
            if info.description:
                start, given, _ = info.description.partition(" given ")
                info.description = start + given + self.name * bool(given)
        if not len(rows := rows_of_other_classes(view, self._code)):
            return
        self.changed.update(names)
        self.masked += give_class(view, rows, self._code, self._plan_if_known)

    def _meta(self, cut: Cut) -> dict[str, Any]:
        """Return a copy of the result's metadata, with what its sample is."""
        population = self._made.population
        own = {
            Key.SELECTED: self.name,
            Key.SELECTED_REDSHIFTS: self.range and self.range.text,
            Key.SELECTION_GOAL: str(self.goal),
            # The shortest decimal of a float32, so that p >= AS_CUT gives the same rows.
            Key.CUT: float(str(np.float32(cut.probability))),
            Key.PURITY: round(cut.purity, 6) if self.trusted else None,
            Key.LAST_PURITY: round(cut.last_purity, 6) if self.trusted else None,
            Key.COMPLETENESS: round(cut.completeness, 6),
            Key.SELECTION_PRIOR: population and shares_text(population.shares),
            Key.FLAGGED_ROWS: None if self._include_flagged else self.flagged,
        }
        return updated_meta(self._head.table, self._head.meta(own))
