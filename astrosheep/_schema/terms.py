"""What a result takes from a source's position and motion."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

DUST, POSITION, ASTROMETRY = TERMS = ("dust", "position", "astrometry")
COORDINATES = ("ra", "dec")


class Read(NamedTuple):
    """A column, and its unit if that is not the usual one. A frame or a CSV file loses units."""

    name: str
    unit: str = ""


@dataclass(frozen=True)
class SkyTerms:
    """Which of `TERMS` a catalogue gets, decided once for all its rows.

    ``columns`` has the column of each coordinate, and of each of Gaia's quantities by ESA's name.
    """

    used: tuple[str, ...] = ()
    columns: Mapping[str, Read] = field(default_factory=dict)

    @property
    def coordinates(self) -> dict[str, Read]:
        """The columns of the position."""
        return {key: read for key, read in self.columns.items() if key in COORDINATES}

    @property
    def astrometry(self) -> dict[str, Read]:
        """The columns from Gaia."""
        return {key: read for key, read in self.columns.items() if key not in COORDINATES}

    def without(self, *names: str) -> "SkyTerms":
        """Return these terms but for some, with only the columns that are still needed."""
        used = tuple(name for name in self.used if name not in names)
        columns = self.coordinates if {DUST, POSITION} & {*used} else {}
        return SkyTerms(used, columns | (self.astrometry if ASTROMETRY in used else {}))

    def __str__(self) -> str:
        where = ", ".join(dict.fromkeys(read.name for read in self.coordinates.values()))
        gaia = ", ".join(read.name for key, read in self.astrometry.items() if "_" not in key)
        meanings = {
            DUST: f"Corrected for dust with the SFD98 map, at {where}",
            POSITION: f"The odds of a star were adjusted for Galactic position, from {where}",
            ASTROMETRY: f"Gaia's astrometry was used, from {gaia}",
        }
        return "\n".join(f"{meanings[name]} (--ignore {name} leaves it out)." for name in self.used)


def checked_terms(names: Iterable[str] | None) -> tuple[str, ...]:
    """Return some of `TERMS` in their own order. Any text may list several, with commas."""
    listed = [names] if isinstance(names, str) else names or ()
    given = {name.strip().lower() for text in listed for name in str(text).split(",")} - {""}
    if unknown := sorted(given - {*TERMS}):
        raise ValueError(
            f'ignore= (--ignore) takes "dust", "position" and "astrometry", not {unknown[0]!r}.'
        )
    return tuple(name for name in TERMS if name in given)
