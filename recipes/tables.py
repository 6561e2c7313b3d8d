"""The SDSS model's inputs, and its training tables as samples of them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from astrosheep._models.ranges import enough_photometry
from astrosheep._models.sample import Sample
from astrosheep._train import read_sample
from astrosheep.catalog import read
from astrosheep.photometry._inputs import APERTURE, MORPHOLOGY, Input, named_input

INPUTS = (
    *(named_input("SDSS", family, band) for family in ("model", "psf") for band in "ugriz"),
    named_input("SDSS", MORPHOLOGY, ""),
    Input("aperture", "extra", "SDSS", APERTURE),
    *(named_input("2MASS", "default", band) for band in "jhk"),
    *(named_input("WISE", "profile", band) for band in ("w1", "w2", "w3")),
)
MAIN, PSF, EXTENDED, FAMILY, INFRARED = slice(0, 5), slice(5, 10), 10, 11, slice(12, 18)
U, G, R, I, Z = range(5)  # noqa: E741
W1 = 15
SOFTENING = np.array([[item.softening] for item in INPUTS[MAIN]])


class Tables:
    """The training tables in a folder. No test table can be opened through this."""

    def __init__(self, folder: Path) -> None:
        self._paths = {
            path.stem.removesuffix("_train"): path
            for path in sorted(folder.glob("*/*.fits"))
            if path.parent.name in ("data", "sky") and not path.stem.endswith("_test")
        }

    def table(self, name: str) -> Table:
        """Return a table by its name, without "_train"."""
        return read(self._paths[name])

    def ids(self, name: str, count: int) -> np.ndarray:
        """Return numbers for a table's sources that no other table's have."""
        return list(self._paths).index(name) * 10**6 + np.arange(count)

    def measured(self, name: str, inputs: tuple[Input, ...]) -> Sample:
        """Return every row of a table as another model reads it."""
        sample = read_sample([self.table(name)], inputs, keep_all=True)
        return replace(sample, source_ids=self.ids(name, len(sample)))

    def sample(self, name: str, table: Table | None = None) -> Sample:
        """Return a table, or an edited one, with large errors left in."""
        table = self.table(name) if table is None else table
        as_measured = tuple(replace(i, max_error=np.inf) if i.is_optical else i for i in INPUTS)
        sample = read_sample([table], as_measured, keep_all=True)
        sample = replace(sample, inputs=INPUTS, source_ids=self.ids(name, len(sample)))
        return sample[enough_photometry(INPUTS, sample.values)]


def stacked(samples: Sequence[Sample]) -> Sample:
    """Return the rows of several samples together."""
    arrays = ("values", "classes", "redshifts", "origins", "source_ids")
    joined: dict[str, Any] = {
        n: np.concatenate([getattr(s, n) for s in samples], axis=-1) for n in arrays
    }
    return replace(samples[0], **joined)
