"""The short account of a classified catalogue."""

from typing import Self

from astropy.table import Table

from .classes import CLASSES
from .counts import Counts
from .flags import WarningFlag
from .provenance import Provenance
from .result import Result


class Summary:
    """What classifying a catalogue found. Its text is what the command prints.

    Attributes
    ----------
    rows : int
        How many rows there are.
    classes, flags : dict
        The rows of each predicted class, and of each warning flag.
    """

    def __init__(self, prefix: str = "") -> None:
        self._prefix, self._counts = prefix, Counts()
        self._made: dict[object, Provenance] = {}  # Files may be decided differently.

    @property
    def rows(self) -> int:
        """How many rows there are."""
        return self._counts.rows

    @property
    def classes(self) -> dict[str, int]:
        """The rows of each predicted class."""
        return dict(zip(CLASSES, self._counts.by_class.tolist(), strict=False))

    @property
    def flags(self) -> dict[int, int]:
        """The rows of each warning flag."""
        return dict(enumerate(self._counts.by_flag[:-1].tolist()))

    def add(self, chunk: Table) -> None:
        """Count a classified table, or a chunk of one."""
        result = Result(chunk, self._prefix)
        self._counts.add(result)
        if not self._made:
            made = result.provenance
            population, terms = made.population and made.population.name, made.sky and made.sky.used
            self._made[made.model, population, terms] = made

    def __iadd__(self, other: "Summary") -> Self:
        self._counts += other._counts
        self._made |= other._made
        return self

    def __str__(self) -> str:
        models = dict.fromkeys(made.model_text for made in self._made.values() if made.model)
        lines = [f"Classified {self.rows:,} rows{' with ' * bool(models)}{' and '.join(models)}."]
        for name, count in self.classes.items() if any(self.classes.values()) else ():
            lines.append(f"  {name:<6} {count:>13,} {count / max(self.rows, 1):6.1%}")
        for flag in WarningFlag:
            if flag and self.flags[flag]:
                lines.append(f"  flag {flag} {self.flags[flag]:>13,} {flag.meaning}")
        for made in self._made.values():
            if len(self._made) > 1:
                lines.append(f"Some files, with {made.model_text}:")
            lines += _decisions(made)
        return "\n".join(lines)


def _decisions(made: Provenance) -> list[str]:
    lines = ["Read: " + " ".join(made.inputs.values())] if made.inputs else []
    if made.left_out:
        lines.append(f"Left out: {made.left_out}")
    others = (made.would_help, made.sky and str(made.sky), made.population)
    return [*lines, *(str(other) for other in others if other)]
