"""What dust, position and Gaia do for the pretrained models. The tests hold them to it.

``python -m benchmarks.terms`` scores the test tables, and with ``train`` the training tables.
"""

import sys

import numpy as np
from astropy.coordinates import SkyCoord

import astrosheep
from astrosheep._schema.terms import TERMS
from astrosheep.catalog._values import as_floats
from astrosheep.photometry import ColumnPlan, choose_inputs
from astrosheep.sky._dust import map_reddening, reddening
from astrosheep.sky._grid import GridPoints

from .timing import data_folder

BEHIND_DUST = 0.28, (52.0, 7.5)  # An E(B-V), and a place at b = -39 where the map has it.
IN_THE_PLANE = [(30, 0), (75, 1), (120, -2), (180, 0), (215, 1), (240, -1)]  # Galactic degrees.
PHOTOMETRY_ONLY = ("class", "redshift", "type", "extended")


def without(table, *names):
    return table[[name for name in table.colnames if name not in names]]


def placed(table, ra, dec, ebv):
    """The table at one position, with its magnitudes reddened by a further E(B-V)."""
    table, inputs = table.copy(), choose_inputs(table)
    for index, band in ColumnPlan.match(table, inputs).bands.items():
        values = as_floats(table[band.column])
        table[band.column] = np.where(values > 0, values + inputs[index].extinction * ebv, values)
    table["ra"], table["dec"] = ra, dec
    return table


def redshift_change(field, model, ignore):
    """The median change in the redshifts of galaxies with r < 19, when they are put behind dust."""
    ebv, place = BEHIND_DUST
    before, after = (
        astrosheep.classify(table, model, ignore=ignore)
        for table in (field, placed(field, *place, ebv - reddening(field)))
    )
    bright = (as_floats(field["modelMag_r"]) < 19) & (as_floats(before["p_galaxy"]) > 0.9)
    changes = as_floats(after["z_phot_galaxy"]) - as_floats(before["z_phot_galaxy"])
    return np.nanmedian(np.abs(changes[bright]))


def galaxies_over_extended(field, model, ignore):
    """The galaxies expected at 17 < r < 21, from the colours alone, over the extended sources."""
    r = as_floats(field["modelMag_r"])
    field = field[(r > 17) & (r < 21)]
    result = astrosheep.classify(without(field, "type"), model, ignore=ignore)
    return np.nansum(as_floats(result["p_galaxy"])) / np.sum(field["type"] == 3)


def p_qso(table, model, ignore):
    result = astrosheep.classify(without(table, *PHOTOMETRY_ONLY), model, ignore=ignore)
    return as_floats(result["p_qso"])


def with_stars_motions(quasars, gaia):
    """Quasars' photometry, with the astrometry of a field's sources at 17 < G < 20."""
    g = as_floats(gaia["phot_g_mean_mag"])
    solved = gaia[(g > 17) & (g < 20) & np.isfinite(as_floats(gaia["parallax"]))]
    stars = solved[~np.asarray(solved["in_qso_candidates"], bool)]
    table, rows = quasars.copy(), np.random.default_rng(0).integers(len(stars), size=len(quasars))
    for name in stars.colnames:
        if name.startswith(("parallax", "pm", "ruwe")):
            table[name] = stars[name][rows]
    return table


def still_quasars(table, model, ignore):
    """The share of the quasars by photometry that keep a probability over one half."""
    were = p_qso(table, model, ["astrometry"]) > 0.5
    return np.mean(p_qso(table, model, ignore)[were] > 0.5)


def in_the_plane(stars, model, ignore):
    """The largest mean p_galaxy and p_qso of stars that are put in the plane, among its dust."""
    places = SkyCoord(IN_THE_PLANE, unit="deg", frame="galactic").icrs
    ra, dec = places.ra.deg, places.dec.deg
    whole = map_reddening(GridPoints.at(ra.astype("f4"), dec.astype("f4")))
    shares, means = np.random.default_rng(0).random(len(stars)), []
    for *place, ebv in zip(ra, dec, whole, strict=True):
        table = placed(stars, *place, shares * min(ebv, 1.5))
        result = astrosheep.classify(table, model, ignore=ignore)
        means.append([np.nanmean(as_floats(result[name])) for name in ("p_galaxy", "p_qso")])
    return np.max(means, axis=0)


def scores(folder, split, ignore=(), sdss="sdss", panstarrs="panstarrs"):
    """Each figure, by its name. Only ``low_latitude`` has no test table."""

    def table(name):
        return astrosheep.read(folder / f"{name}_{split}.fits")

    field = table("sky/leo_psf" if split == "test" else "sky/willman1")
    quasars, gaia = table("data/panstarrs_quasars"), table("sky/gaia_field")
    distant = quasars[quasars["redshift"] > 0.5]
    optical = without(distant, "w1mpro", "w2mpro")
    found, before = p_qso(optical, panstarrs, ignore), p_qso(optical, panstarrs, ["astrometry"])
    pairs = table("sky/panstarrs_sdss_pairs")
    is_star = (pairs["extended"] == 0) & (as_floats(pairs["iPSFMag"]) < 21)  # Unsure if fainter.
    stars = pairs[is_star][[f"{band}PSFMag" for band in "grizy"]]
    low = astrosheep.read(folder / "sky" / "low_latitude_train.fits")
    moving = [with_stars_motions(one, gaia) for one in (optical, distant)]
    moving_sdss = with_stars_motions(table("data/sdss_quasars"), gaia)
    plane = in_the_plane(stars, panstarrs, ignore)
    return {
        "change in redshift behind dust": redshift_change(field, sdss, ignore),
        "galaxies over extended sources at b = 22": galaxies_over_extended(low, sdss, ignore),
        "quasars over one half": np.mean(found > 0.5),
        "quasars cut tenfold by Gaia": np.mean(found < before / 10),
        "moving quasars over one half, grizy": still_quasars(moving[0], panstarrs, ignore),
        "moving quasars over one half, grizy and WISE": still_quasars(moving[1], panstarrs, ignore),
        "moving quasars over one half, ugriz": still_quasars(moving_sdss, sdss, ignore),
        "mean p_galaxy in the plane": plane[0],
        "mean p_qso in the plane": plane[1],
    }


def main(split="test"):
    before, after = (scores(data_folder().parent, split, ignore) for ignore in (TERMS, ()))
    print(f"{'':46} {'without':>8} {'with':>8}")
    for name, value in after.items():
        print(f"{name:46} {before[name]:8.4f} {value:8.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
