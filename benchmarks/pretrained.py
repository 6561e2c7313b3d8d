"""Every figure on the page of the pretrained models. The tests hold the models to them.

``python -m benchmarks.pretrained [NAME=FILE ...]`` scores other files in the named models' place.
"""

import sys

import numpy as np

import astrosheep
from astrosheep import classify
from astrosheep.catalog._values import as_floats
from recipes.scoring import (
    field_scores,
    galaxy_scores,
    is_galaxy,
    labelled_scores,
    p_quasar,
    peaks,
    quasar_scores,
    show,
)

from . import xdqso
from .accuracy import without
from .timing import data_folder

# The columns that name each real field's i magnitudes, and the limit to which it is scored.
FIELDS = {
    "leo": ("i", 22),
    "leo_psf": ("modelMag_i", 22),
    "abell1942": ("psfMag_i", 22),
    "des_field": ("mag_auto_i_dered", 23),
    "delve_field": ("mag_psf_r", 22),
    "panstarrs_field": ("iMeanPSFMag", 21),
    "panstarrs_m67": ("iMeanPSFMag", 21),
}
SHAPES = "^type$|^extended_class"


def held_out(folder, name):
    return astrosheep.read(next(folder.glob(f"*/{name}_test.fits")))


def real_field(folder, name, model=None):
    """A whole field, with no options. The model is shown no morphology for the last score."""
    table, (column, faintest) = held_out(folder, name), FIELDS[name]
    i = as_floats(table[column])
    scores = field_scores(model, table, i, faintest)
    scores |= peaks(model, table[(i > 17) & (i < faintest - 0.5)])
    if "type" in table.colnames or "extended_class_coadd" in table.colnames:
        shape = table["type" if "type" in table.colnames else "extended_class_coadd"]
        sure = (i > 17) & (i < faintest - 1) & np.isin(shape, (0, 3, 6))
        blind = is_galaxy(classify(without(table, SHAPES), model))
        scores["against shape"] = np.mean((blind != (shape == 3))[sure])
    return scores


def beside_xdqso(folder, model=None):
    """Point sources in XDQSO's range, by psf magnitudes and their errors alone."""

    def points(table):
        table = table[(table["psfMag_i"] > 17.75) & (table["psfMag_i"] < 22)]
        table["type"] = 6
        return table

    def ours(table):
        return p_quasar(classify(without(table, "^(?!psfMag|type$)"), model))

    field = held_out(folder, "abell1942")
    area, field = field.meta["AREA"], points(field[field["type"] == 6])
    quasars, candidates = (points(held_out(folder, n)) for n in ("sdss_quasars", "boss_candidates"))
    return {
        name: quasar_scores(p(quasars), quasars)
        | {"field over 0.5": np.sum(p(field) > 0.5) / area}
        | {"AUC": quasar_scores(p(candidates), candidates)["AUC"]}
        for name, p in [
            ("astrosheep", ours),
            ("XDQSO", lambda table: xdqso.p_quasar(table, folder / "sky" / "xdqso.npz")),
        ]
    }


def known_quasars(folder, name, model=None, hidden="^$", **options):
    table = held_out(folder, name)
    result = classify(without(table, hidden), model, population="field", **options)
    return quasar_scores(p_quasar(result), table)


def field_galaxies(folder, name, model=None):
    table = held_out(folder, name)
    if name == "cnoc2":
        table = without(table[table["class"] == "GALAXY"], SHAPES)
    if "mag_i_lsst" in table.colnames:
        table = table[table["mag_i_lsst"] < 23.5]
    return galaxy_scores(classify(table, model, population="field"))


def spectra(folder, name, model=None, hidden="^$"):
    table = without(held_out(folder, name), hidden)
    return labelled_scores(model, table, prior="estimate" if "class" in table.colnames else None)


def panstarrs_pairs(folder, model=None):
    """Agreement on galaxy or not with the table's own morphology, and with the SDSS model."""
    table = held_out(folder, "panstarrs_sdss_pairs")
    table = table[as_floats(table["iPSFMag"]) < 21]
    ours = is_galaxy(classify(without(table, "^(psf|model)Mag"), model))
    theirs = classify(without(table, "^[grizy](PSF|Kron)Mag"))
    both = np.asarray(theirs["warning_flag"]) != 3
    return {
        "with extended": np.mean(ours == table["extended"]),
        "with SDSS": np.mean((ours == is_galaxy(theirs))[both]),
    }


def skymapper_fields(folder, model=None):
    table = held_out(folder, "skymapper_fields")
    result, r, i = classify(table, model), as_floats(table["r_psf"]), as_floats(table["i_psf"])
    plain = (r > 14) & (r < 18) & (table["class_star"] > 0.9) & (table["flags"] == 0)
    return {
        "points called stars": np.mean(result["class_pred"][plain] == "STAR"),
        "quasars to 19.1": p_quasar(result)[i < 19.1].sum() / np.unique(table["field_area"]).sum(),
    }


def sdss(folder, model):
    yield from beside_xdqso(folder, model).items()
    for name in ("leo", "leo_psf", "abell1942"):
        yield name, real_field(folder, name, model)
    yield "cnoc2", field_galaxies(folder, "cnoc2", model)
    for name in ("sdss_wise", "sdss_ugriz"):
        yield name, spectra(folder, name, model)


def decam(folder, model):
    for name in ("des_field", "delve_field"):
        yield name, real_field(folder, name, model)
    for prior in (None, "equal"):
        scores = known_quasars(folder, "legacy_distant_quasars", model, prior=prior)
        yield f"legacy_distant_quasars, prior={prior}", scores
    yield "des_galaxies as a field", field_galaxies(folder, "des_galaxies", model)
    table = held_out(folder, "desi_legacy")
    yield "desi_legacy as a field", labelled_scores(model, table, population="field")
    yield "desi_legacy", spectra(folder, "desi_legacy", model)
    yield "desi_legacy, grz", spectra(folder, "desi_legacy", model, "fiber|_w")
    yield "des_galaxies", spectra(folder, "des_galaxies", model)


def panstarrs(folder, model):
    for name in ("panstarrs_field", "panstarrs_m67"):
        yield name, real_field(folder, name, model)
    yield "pairs", panstarrs_pairs(folder, model)
    gaia = "^pm|^parallax|^phot_"
    for label, hidden in [
        ("grizy", f"mpro|{gaia}"),
        ("Gaia", "mpro"),
        ("WISE", gaia),
        ("both", "^$"),
    ]:
        yield f"quasars, {label}", known_quasars(folder, "panstarrs_quasars", model, hidden)


def rubin(folder, model):
    yield "simulated galaxies", field_galaxies(folder, "simulated_rubin_galaxies", model)


def skymapper(folder, model):
    yield "skymapper_fields", skymapper_fields(folder, model)


if __name__ == "__main__":
    files = dict(argument.split("=") for argument in sys.argv[1:])
    for camera in (sdss, decam, panstarrs, rubin, skymapper):
        if camera.__name__ in files or not files:
            for label, scores in camera(data_folder().parent, files.get(camera.__name__)):
                show(f"{camera.__name__}, {label}", scores)
