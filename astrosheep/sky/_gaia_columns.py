"""Find Gaia's astrometry, under the names of ESA, VizieR and the Legacy Surveys."""

import functools
import re
from typing import NamedTuple

from astropy.table import Table

MOTIONS = {"parallax": "mas", "pmra": "mas/yr", "pmdec": "mas/yr"}
CORRELATIONS = ("parallax_pmra_corr", "parallax_pmdec_corr", "pmra_pmdec_corr")
GAIA_MAGNITUDE = "phot_g_mean_mag"

_STEMS = {"parallax": "(?:parallax|plx)", "pmra": "pm_?ra", "pmdec": "pm_?dec?"}
_PATTERNS = {  # By ESA's name. The first that fits a column wins.
    **{
        name: "{}_?{}_?corr?".format(*map(_STEMS.get, name.split("_")[:2])) for name in CORRELATIONS
    },
    **{f"{name}_error": f"{stem}_?err(?:or)?|e_{stem}" for name, stem in _STEMS.items()},
    **{f"{name}_ivar": f"{stem}_ivar" for name, stem in _STEMS.items()},
    **_STEMS,
    "ruwe": "ruwe",
    GAIA_MAGNITUDE: f"{GAIA_MAGNITUDE}|(?-i:Gmag)",
    "source_id": "source_id|(?-i:Source)",
}
# A join adds a suffix such as _2 or _gaia_dr3. The words that are ruled out name other quantities.
_NAME = re.compile(
    r"(?P<prefix>gaia[a-z\d_]*?[_.])?(?:{})".format(
        "|".join(f"(?P<{name}>{pattern})" for name, pattern in _PATTERNS.items())
    )
    + r"(?P<suffix>_(?!.*(?:over|err|corr|ivar|snr|sig|zp|zero|offset|flag))\w+)?",
    re.IGNORECASE,
)


class _Candidate(NamedTuple):
    name: str
    place: int
    affixes: tuple[str, str]


def gaia_names(table: Table) -> dict[str, str]:
    """Return a table's column for each of Gaia's quantities that it has, by ESA's name.

    A motion comes with its ``_error`` or else its ``_ivar``. The answer must not be changed.
    """
    return _gaia_names(tuple(table.colnames))


@functools.lru_cache(maxsize=16)
def _gaia_names(names: tuple[str, ...]) -> dict[str, str]:
    """A joined table may have two copies, or another survey's motions. The last join's win."""
    candidates: dict[str, list[_Candidate]] = {quantity: [] for quantity in _PATTERNS}
    for place, name in enumerate(names):
        if match := _NAME.fullmatch(name.strip()):
            quantity = next(quantity for quantity in _PATTERNS if match[quantity])
            affixes = match["prefix"] or "", match["suffix"] or ""
            candidates[quantity].append(_Candidate(name, place, affixes))

    def beside(quantity: str, other: _Candidate) -> _Candidate | None:
        def distance(one: _Candidate) -> tuple[bool, int]:
            is_same_join = any(one.affixes) and one.affixes == other.affixes
            # Motions and errors follow its parallax, so those before count as farther.
            return not is_same_join, max(one.place - other.place, 3 * (other.place - one.place))

        return min(candidates[quantity], key=distance, default=None)

    found, first = dict[str, _Candidate](), None
    for motion in MOTIONS:
        noise = f"{motion}_error" if candidates[f"{motion}_error"] else f"{motion}_ivar"
        if candidates[noise] and (value := beside(motion, first or candidates[noise][-1])):
            first = first or value
            found |= {motion: value, noise: beside(noise, value) or value}
    for quantity in (*MOTIONS, *CORRELATIONS, "ruwe", GAIA_MAGNITUDE, "source_id"):
        if candidates[quantity] and quantity not in found:
            found[quantity] = (first and beside(quantity, first)) or candidates[quantity][-1]
    return {quantity: candidate.name for quantity, candidate in found.items()}


def is_about_motion(name: str) -> bool:
    """Whether a column's name speaks of a parallax or a proper motion."""
    return bool(re.search(r"parallax|plx|motion|pm_?(ra|de)|(?<![a-z])pm(?![a-z])", name.lower()))
