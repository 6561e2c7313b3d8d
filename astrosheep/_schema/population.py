"""The population and the prior for which a result's probabilities hold."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .classes import CLASSES, class_code

FIELD, TARGETS = "field", "targets"
EQUAL, ESTIMATE = "equal", "estimate"  # The priors that have names.
PriorLike = Mapping[str, float] | str | None


@dataclass(frozen=True)
class Population:
    """What a catalogue was drawn from, decided once for all its rows.

    Attributes
    ----------
    name : {"field", "targets"}
        Whatever a survey detected, or sources that were given a spectrum.
    reason : str
        Why that population was chosen.
    shares : tuple of float
        The class mix within it, in the order of ``CLASSES``.
    origin : {"model", "given", "estimated", "equal"}
        Where the shares came from.
    quasar_odds : tuple of pairs
        Magnitudes, each with the factor on quasars' odds that matches the expected number counts.
    trusted : bool
        False if the model knows only targets, and this catalogue is unlike them.
    """

    name: str
    reason: str
    shares: tuple[float, ...]
    origin: Literal["model", "given", "estimated", "equal"] = "model"
    quasar_odds: tuple[tuple[float, float], ...] = ()
    trusted: bool = True

    @classmethod
    def asked(cls, name: str, reason: str, own: np.ndarray, prior: PriorLike) -> "Population":
        """Return a population with the mix that ``prior`` names, or else a model's ``own``."""
        if prior == EQUAL:
            return cls(name, reason, tuple((own > 0) / np.count_nonzero(own)), "equal")
        if prior is None or prior == ESTIMATE:
            return cls(name, reason, tuple(own))
        return cls(name, reason, tuple(as_shares(prior)), "given")

    @property
    def is_own_field(self) -> bool:
        """Whether this is a field with the model's own class mix."""
        return self.name == FIELD and self.origin == "model"

    def __str__(self) -> str:
        other = TARGETS if self.name == FIELD else FIELD
        shares = ", ".join(f"{name} {share:.1%}" for name, share in by_class(self.shares).items())
        origin = _ORIGINS.get(self.origin, self.origin)
        lines = [
            f"Population: {self.name} ({self.reason}). "
            f'For {_MEANINGS[other]}, give population="{other}" (--population {other}).',
            f"Prior: {shares} ({origin}).",
        ]
        if self.quasar_odds:
            lines.append("p_qso was scaled down to match the expected number counts of quasars.")
        if not self.trusted:
            lines.append(
                "The table is unlike the model's training rows, so every row has flag 7. For a "
                "field, train with catalogue= (--catalogue)."
            )
        return "\n".join(lines)


_MEANINGS = {FIELD: "everything that a survey detected", TARGETS: "a spectroscopic sample"}
_ORIGINS = {
    "model": "the model's own",
    "given": "as given",
    "estimated": "fitted to the table",
    "equal": "equal odds at every magnitude",
}


def check_population(name: str | None) -> None:
    """Raise unless a name is a population's, or None."""
    if name not in (None, FIELD, TARGETS):
        raise ValueError(f'population must be "{FIELD}" or "{TARGETS}", not {name!r}.')


def as_shares(prior: PriorLike) -> np.ndarray:
    """Return a mix that is given by class as shares in the order of ``CLASSES``."""
    usage = (
        'A prior is "equal", "estimate" or a fraction for each class, such as '
        '{"GALAXY": 0.7, "QSO": 0.05, "STAR": 0.25}'
    )
    if not isinstance(prior, Mapping) or len({*map(class_code, prior)}) != len(CLASSES):
        hint = " To name the population, give population= (--population)." * isinstance(prior, str)
        raise ValueError(f"{usage}, not {prior!r}.{hint}")
    shares = np.zeros(len(CLASSES))
    for name, share in prior.items():
        shares[class_code(name)] = share
    if not (math.isfinite(shares.sum()) and shares.sum() > 0 and shares.min() >= 0):
        raise ValueError(f"{usage}. Fractions cannot be negative or all zero, as in {prior!r}.")
    return shares / shares.sum()


def by_class(shares: np.ndarray | tuple[float, ...]) -> dict[str, float]:
    """Undo `as_shares`."""
    return dict(zip(CLASSES, map(float, shares), strict=True))


def shares_text(shares: np.ndarray | tuple[float, ...]) -> str:
    """Return shares as text for the metadata and the command line."""
    return ",".join(f"{name}={share:.6g}" for name, share in by_class(shares).items())


def parse_shares(text: str) -> dict[str, float]:
    """Undo `shares_text`."""
    try:
        return {name: float(share) for name, share in (p.split("=") for p in text.split(","))}
    except ValueError:
        raise ValueError(
            f"Write a prior's class mix as GALAXY=0.7,QSO=0.05,STAR=0.25, not {text!r}."
        ) from None
