"""Small queries whose answers show whether each real service works as the clients assume."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from astropy.table import Table

from .._keys import Key
from ._all_sky import gaia, wise
from ._errors import ServiceError
from ._gathering import resolve_name
from ._imaging import des, legacy, panstarrs
from ._layouts import GAIA
from ._regions import Cone
from ._sdss_photometry import sdss
from ._service import reporting_truncation
from ._spectroscopy import spectra
from ._training_sets import training_set
from ._vexas_tables import vexas

COSMOS = 150.1, 2.2  # SDSS, WISE, Gaia and DESI all cover it.
VEXAS_FIELD = 35.0, -4.5  # DES covers it too.
M67 = Cone(132.85, 11.81, 0.1)
SDSS_GALAXY = 2.023446, 14.839824  # Plate 751, fibre 160.
CONE = "3arcmin"


def _filled(table: Table, what: str, *names: str) -> Table:
    """Return a result, or raise if it has no rows or no values in a column (by default, any)."""
    if not len(table):
        raise ServiceError(f"{what} gave no rows.")
    if empty := [name for name in names or table.colnames if not np.ma.count(table[name])]:
        raise ServiceError(f"{what} gave no values of {', '.join(empty)}.")
    return table


def _find_again(cone: Table, fetch: Callable[..., Table], **options: Any) -> Table:
    """Return the match to a cone's first positions, or raise unless it has the same sources."""
    key, first = cone.colnames[0], cone[:5]
    matched = fetch(first[cone.colnames[1:3]], "1arcsec", **options)
    if matched[key].tolist() != first[key].tolist():
        raise ServiceError("A match to a cone's positions gave other sources than the cone.")
    return matched


def _at(*points: tuple[float, float]) -> Table:
    return Table(rows=points, names=("ra", "dec"))


def _skyserver(**options: Any) -> str:
    wanted = "modelMag_r", "psfMag_r", "extinction_r", "w1mpro", "photoz"
    cone = _filled(sdss(COSMOS, CONE, photoz=True, **options), "A DR16 cone", *wanted)
    forced = _find_again(cone, sdss, release=17, wise="forced", **options)
    _filled(forced, "Forced WISE photometry", "w1_mag", "w1_mag_err", "w2_mag", "w2_mag_err")
    _filled(sdss(ids=cone["objID"][:5], release=18, **options), "DR18, by objID,", "modelMag_r")
    _filled(spectra(_at(SDSS_GALAXY, COSMOS), "2arcsec", survey="sdss", **options), "Spectra")
    with reporting_truncation(lambda _: None):
        _filled(training_set(limit=5, **options), "The DR15 training set", "class", "redshift")
    return f"{len(cone)} objects in a cone; positions, identifiers, spectra and a training set"


def _irsa(**options: Any) -> str:
    cone = wise(COSMOS, CONE, service="irsa", **options)
    _find_again(_filled(cone, "A cone", "w1mpro", "w1sigmpro"), wise, service="irsa", **options)
    return f"{len(cone)} AllWISE sources in a cone; uploaded positions"


def _esa(**options: Any) -> str:
    for release in GAIA:
        cone = _filled(gaia(COSMOS, CONE, release=release, service="esa", **options), release)
    _find_again(cone, gaia, release=release, service="esa", **options)
    return f"{len(cone)} Gaia sources in a cone; positions"


def _vizier(**options: Any) -> str:
    options["service"] = "vizier"
    cone = _filled(wise(COSMOS, CONE, **options), "AllWISE", "w1mpro", "w1sigmpro", "ph_qual")
    for release in GAIA:
        stars = _filled(gaia(COSMOS, CONE, release=release, **options), f"Gaia {release}")
    return f"{len(cone)} AllWISE and {len(stars)} Gaia sources in a cone"


def _xmatch(**options: Any) -> str:
    options["service"] = "xmatch"
    _filled(wise(_at(COSMOS), CONE, **options), "AllWISE", "w1mpro", "w1sigmpro")
    for release in GAIA:
        matched = gaia(_at(COSMOS), CONE, release=release, **options)
        _filled(matched, f"Gaia {release}", "source_id", "phot_g_mean_mag")
    return "a position matched to AllWISE and Gaia"


def _eso(**options: Any) -> str:
    cone = vexas(VEXAS_FIELD, CONE, **options)
    _filled(cone, "A cone", cone.colnames[0])
    return f"{len(cone)} VEXAS sources in a cone"


def _data_lab(**options: Any) -> str:
    matched = spectra(_at(COSMOS, SDSS_GALAXY), CONE, survey="desi", **options)
    _filled(matched, "A match", "class", "redshift")
    return "a position matched to a DESI spectrum"


def _survey(fetch: Callable[..., Table], center: Any, **options: Any) -> str:
    cone = _filled(fetch(center, CONE, **options), "A cone")
    if "/viz-bin" in cone.meta[Key.SERVICE_URL] and options["url"]:  # It takes no positions.
        return f"{len(cone)} sources in a cone"
    _find_again(cone, fetch, **options)
    return f"{len(cone)} sources in a cone; positions"


def _sesame(url: str | None) -> str:
    found = resolve_name("M67", url)
    if M67.distance(found.ra.degree, found.dec.degree) > M67.radius:
        raise ServiceError(f"M67 is not at {found.to_string()}.")
    return "the position of M67"


# Each takes the keyword url, and returns a line about what it found or raises.
CHECKS: dict[str, Callable[..., str]] = {
    "skyserver": _skyserver,
    "irsa": _irsa,
    "esa": _esa,
    "vizier": _vizier,
    "xmatch": _xmatch,
    "eso": _eso,
    "datalab": _data_lab,
    "legacy": partial(_survey, legacy, COSMOS),
    "des": partial(_survey, des, VEXAS_FIELD),
    "panstarrs": partial(_survey, panstarrs, COSMOS),
    "mast": partial(_survey, panstarrs, COSMOS, release="DR2"),
    "sesame": _sesame,
}
