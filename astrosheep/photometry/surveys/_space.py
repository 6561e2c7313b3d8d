"""GALEX and Gaia.

GALEX's coefficients are those that public code applies to VizieR's table. Zhang & Yuan's package
extinction_coefficient has 6.97 and 7.29 instead, and is the source of Gaia's. Gaia's AB - Vega is
from the zero points of Riello et al. (2021), quoted. Its fluxes are instrumental, and are not read.
It sees only a galaxy's core, so beside an optical survey it never sets the safe range or counts.
"""

from ._types import Candidate, Filter, Preset, Survey, named

_GALEX = {"FUV": Filter(0.155, 8.06, depth=20.0), "NUV": Filter(0.230, 7.95, depth=21.0)}
_GAIA = {
    "BP": Filter(0.518, 2.998, 0.0155, depth=21.0),
    "G": Filter(0.639, 2.364, 0.1136, depth=22.5),
    "RP": Filter(0.783, 1.737, 0.3561, depth=20.8),
}

GALEX = Survey(
    "GALEX", (Preset("GALEX", "default", _GALEX, named("{}mag", "{}_mag"), errors=("{}_magerr",)),)
)
_MEAN = Candidate("phot_{}_mean_mag"), Candidate("{}mag", least_bands=3)
GAIA = Survey(
    "Gaia",
    (Preset("Gaia", "mean", _GAIA, _MEAN),),
    exact_names=("Gmag", "RPmag"),
    labels=("gaia",),
    sees_whole_source=False,
)
