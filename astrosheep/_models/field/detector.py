"""Recognise a field among tables that have spectra, however it was cut on its photometry."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..estimator import Parts, parts_under, prefixed
from ..joint.network import Network, softmax
from ..shares import fit_shares

FIELD_KINDS = 2  # Extended sources and point sources. The other kinds are the targets' classes.

# A field must be likelier than targets by this logarithm for each source, and by the margin in
# all. The margin is more than one source can give, so no artefact or rare target decides.
_CLEAR_EVIDENCE, _MARGIN, _MOST_EVIDENCE = 0.25, 6.0, 4.0
_MOST_SOURCES = 1000


@dataclass(frozen=True)
class Detector:
    """The likelihood of a source's magnitudes under each kind of field source and of target.

    It reads only bands that both populations' tables had, in any family of magnitudes, so that
    having WISE, psf magnitudes or errors marks neither.

    Attributes
    ----------
    bands : list of int
        Those bands, counted in `band_indices`.
    network : Network
        Gives each kind's log-likelihood, but for a term that they share.
    reference : ndarray
        Bands x sources, drawn equally from the kinds.
    """

    bands: Sequence[int]
    network: Network
    reference: np.ndarray

    def shows_field(self, magnitudes: np.ndarray) -> bool:
        """Return whether some magnitudes, as bands x sources, are clearly a field's."""
        some = magnitudes[list(self.bands), :: magnitudes.shape[1] // _MOST_SOURCES + 1]
        distinct = some[:, np.unique(np.nansum(some, axis=0, dtype=float), return_index=True)[1]]
        return distinct.size > 0 and (self._evidence(distinct) - _CLEAR_EVIDENCE).sum() > _MARGIN

    def _evidence(self, magnitudes: np.ndarray) -> np.ndarray:
        """Return each source's log-likelihood in a field over that among targets.

        Each population takes the mix of its kinds that fits best. Both are cut to the ranges of
        magnitude and colour that the catalogue spans, so that a field's blue point sources are
        compared with a field's and with the targets' blue sources, and not with either whole.
        """
        spans, (known, chances) = _with_colours(magnitudes), self._reference
        low, high = (extreme.reduce(spans, axis=1)[:, None] for extreme in (np.fmin, np.fmax))
        inside = ~((known < low) | (known > high)).any(axis=0)
        # One source's worth keeps a kind that has none inside from seeming very likely there.
        likelihoods = self._likelihoods(magnitudes) / (chances @ inside.astype("f4") + 1)[:, None]
        field, targets = (
            np.log(fit_shares(kinds, np.full(len(kinds), 1 / len(kinds)), tolerance=1e-3) @ kinds)
            for kinds in np.split(likelihoods, [FIELD_KINDS])
        )
        return (field - targets).clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)

    def _likelihoods(self, magnitudes: np.ndarray) -> np.ndarray:
        return softmax(np, self.network.logits(magnitudes, len(self.network.offsets)))

    @cached_property
    def _reference(self) -> tuple[np.ndarray, np.ndarray]:
        magnitudes = self.reference.astype("f4", order="C")
        return _with_colours(magnitudes), self._likelihoods(magnitudes)

    def parts(self) -> Parts:
        """Return the arrays, by their names in a model file."""
        arrays = {"bands": np.array(self.bands), "reference": self.reference}
        return arrays | prefixed("network/", self.network.parts())

    @classmethod
    def from_parts(cls, parts: Parts) -> "Detector":
        """Undo `parts`."""
        network = Network.from_parts(parts_under("network/", parts))
        return cls(np.asarray(parts["bands"]).tolist(), network, np.asarray(parts["reference"]))


def _with_colours(magnitudes: np.ndarray) -> np.ndarray:
    return np.vstack([magnitudes, np.diff(magnitudes, axis=0)])
