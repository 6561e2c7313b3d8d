"""What a result records of how it was made, to and from its metadata."""

import contextlib
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._keys import Key, as_ascii, from_ascii
from .population import TARGETS, Population, as_shares, parse_shares, shares_text
from .terms import TERMS, Read, SkyTerms


@dataclass(frozen=True)
class Provenance:
    """How a table was classified. Whatever its metadata does not say is empty.

    Attributes
    ----------
    sky : SkyTerms or None
        What was taken from positions and motions. An older result has None.
    inputs : dict
        The column that was read for each input.
    column_plan : dict or None
        What `ColumnPlan.from_json` needs to read them again in the same way.
    softenings, extras
        For a result with no plan: the user's own inputs that are fluxes, and that are no bands.
    left_out : str
        The columns that look like photometry and were not read, with the reasons.
    would_help : str
        A sentence on the absent columns that would help most.
    safe_range : tuple
        The input nearest to the r band, and its brightest and faintest safe magnitudes.
    columns : tuple of str
        The columns that were added, without the prefix.
    """

    version: str = ""
    method: str = ""
    model: str = ""
    model_name: str = ""
    population: Population | None = None
    sky: SkyTerms | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)
    column_plan: dict[str, Any] | None = None
    softenings: Mapping[str, float] = field(default_factory=dict)
    extras: tuple[str, ...] = ()
    left_out: str = ""
    would_help: str = ""
    extinction: tuple[str, ...] = ()
    safe_range: tuple[str, float, float] | None = None
    columns: tuple[str, ...] = ()

    @property
    def model_text(self) -> str:
        """The model, as a message names it."""
        name = f" ({self.model_name})" if self.model_name else ""
        return f"{self.method} model {self.model}{name}"

    def to_meta(self) -> dict[str, str]:
        """Return the entries that have something to say."""
        entries = {key: getattr(self, name) for name, key in _TEXTS.items()}
        if population := self.population:
            entries |= {
                Key.POPULATION: population.name,
                Key.REASON: population.reason,
                Key.PRIOR: shares_text(population.shares),
                Key.PRIOR_ORIGIN: population.origin,
                Key.QUASAR_ODDS: _joined({f"{m:g}": f"{f:.4g}" for m, f in population.quasar_odds}),
                Key.UNTRUSTED: "" if population.trusted else "yes",
            }
        if sky := self.sky:
            entries[Key.TERMS] = ",".join(sky.used) or "none"
            entries[Key.TERM_COLUMNS] = sky.columns and json.dumps(
                sky.columns, separators=(",", ":")
            )
        entries |= {key: ",".join(getattr(self, name)) for name, key in _LISTS.items()}
        entries[Key.INPUTS] = _joined(self.inputs)
        entries[Key.COLUMN_PLAN] = self.column_plan and json.dumps(
            self.column_plan, separators=(",", ":")
        )
        entries[Key.SAFE_RANGE] = self.safe_range and "{}={:.2f}:{:.2f}".format(*self.safe_range)
        return {key: as_ascii(text) for key, text in entries.items() if text}

    @classmethod
    def from_meta(cls, recorded: Callable[[str], Any]) -> "Provenance":
        """Undo `to_meta`, given a function that looks up a key."""

        def pairs(key: str) -> dict[str, str]:
            return dict(e.partition("=")[::2] for e in from_ascii(recorded(key)).split(",") if e)

        population = column_plan = sky = None
        with contextlib.suppress(AttributeError, TypeError, ValueError):
            if used := pairs(Key.TERMS):
                stored = json.loads(from_ascii(recorded(Key.TERM_COLUMNS)) or "{}")
                columns = {quantity: Read(*read) for quantity, read in stored.items()}
                sky = SkyTerms(tuple(name for name in TERMS if name in used), columns)
        with contextlib.suppress(ValueError):  # It is absent, or another program cut it short.
            column_plan = json.loads(from_ascii(recorded(Key.COLUMN_PLAN)))
        with contextlib.suppress(ValueError):  # The shares are absent, or were edited.
            population = Population(
                # A result that names none is from a model that knew only targets.
                from_ascii(recorded(Key.POPULATION)) or TARGETS,
                from_ascii(recorded(Key.REASON)) or "not recorded",
                tuple(as_shares(parse_shares(from_ascii(recorded(Key.PRIOR))))),
                recorded(Key.PRIOR_ORIGIN) or "model",
                tuple((float(m), float(f)) for m, f in pairs(Key.QUASAR_ODDS).items()),
                trusted=not recorded(Key.UNTRUSTED),
            )
        safe = re.fullmatch(r"(.+)=(-?[\d.]+):(-?[\d.]+)", from_ascii(recorded(Key.SAFE_RANGE)))
        simple: dict[str, Any] = {name: from_ascii(recorded(key)) for name, key in _TEXTS.items()}
        simple |= {name: tuple(pairs(key)) for name, key in _LISTS.items()}
        return cls(
            population=population,
            sky=sky,
            inputs=pairs(Key.INPUTS),
            column_plan=column_plan,
            softenings={name: float(value) for name, value in pairs(Key.FLUXES).items()},
            safe_range=(safe[1], float(safe[2]), float(safe[3])) if safe else None,
            **simple,
        )


_TEXTS = {
    "version": Key.VERSION,
    "method": Key.METHOD,
    "model": Key.MODEL,
    "model_name": Key.MODEL_NAME,
    "left_out": Key.LEFT_OUT,
    "would_help": Key.WOULD_HELP,
}
_LISTS = {"extras": Key.EXTRAS, "extinction": Key.EXTINCTION, "columns": Key.COLUMNS}


def _joined(pairs: Mapping[str, str]) -> str:
    return ",".join(f"{name}={value}" for name, value in pairs.items())


def by_reason(reasons: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the columns that were left out for each reason."""
    columns: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        columns.setdefault(reason, []).append(name)
    return columns


def left_out_text(reasons: Mapping[str, str]) -> str:
    """Return columns and the reason for each, naming together those that share one."""
    return "; ".join(f"{', '.join(names)}: {why}" for why, names in by_reason(reasons).items())
