"""The tables that recipes read. No test table can be opened through this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from astropy.table import Table

from astrosheep import read
from astrosheep._models.sample import Sample
from astrosheep._train import read_sample
from astrosheep.photometry import Input

_HELD_OUT = 10  # One row in this many is kept for choosing among trainings.


@dataclass(frozen=True)
class Tables:
    """The training tables in a folder's ``data`` and ``sky``, or the rows held out of them."""

    folder: Path
    held_out: bool = False
    most_rows: int | None = None

    def path(self, name: str) -> Path:
        """Return a file by its name, without "_train" or its suffix."""
        for path in sorted([*self.folder.glob("data/*.*"), *self.folder.glob("sky/*.*")]):
            if path.stem.removesuffix("_train") == name and not name.endswith("_test"):
                return path
        raise FileNotFoundError(f"{self.folder} has no training table {name!r} in data or sky.")

    def table(self, name: str) -> Table:
        """Return a table's rows. A field's ``AREA`` shrinks with them."""
        table = read(self.path(name))
        order = np.random.default_rng(0).permutation(len(table))
        held_out, rest = np.split(order, [len(table) // _HELD_OUT])
        rows = np.sort((held_out if self.held_out else rest)[: self.most_rows])
        table.meta["AREA"] = table.meta.get("AREA", np.nan) * len(rows) / len(table)
        return table[rows]


def as_sample(table: Table, inputs: tuple[Input, ...], reddening: float) -> Sample:
    """Return a table as a model reads it, corrected for dust, and for a further E(B-V)."""
    has_classes = "class" in table.colnames
    sample = read_sample([table], inputs, label="class" if has_classes else None, dust=True)
    extinction = np.array([[item.extinction * (item.kind != "extra")] for item in inputs], "f4")
    return replace(sample, values=sample.values - reddening * extinction)


def stacked(samples: Sequence[Sample]) -> Sample:
    """Return the rows of several samples together."""
    names = ("values", "classes", "redshifts", "origins")
    arrays = [np.concatenate([getattr(s, name) for s in samples], axis=-1) for name in names]
    return Sample(samples[0].inputs, *arrays, samples[0].prior)  # type: ignore[call-arg]
