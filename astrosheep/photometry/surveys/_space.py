"""GALEX and Gaia."""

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
