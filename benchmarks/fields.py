"""The SDSS model's figures on real fields, with no options. The tests hold it to them."""

from dataclasses import replace

import numpy as np

import astrosheep
from astrosheep._models.field.counts import quasars_brighter_than

from .timing import data_folder

FIELDS = {"leo": "sdss_ugriz", "leo_psf": "sdss_wise", "abell1942": None}


def floats(column):
    return np.ma.filled(np.ma.asarray(column).astype(float), np.nan)


def magnitudes(table, band):
    names = (f"modelMag_{band}", f"psfMag_{band}", band)
    return floats(table[next(name for name in names if name in table.colnames)])


def without(table, *names):
    return table[[name for name in table.colnames if name not in names]]


def quasar_excess(result, area, limit):
    """The quasars that a result expects down to an i magnitude, over the sky's count."""
    bright = magnitudes(result, "i") < limit
    return np.nansum(floats(result["p_qso"])[bright]) / area / quasars_brighter_than(limit)


def field_scores(folder, name, model=None):
    """Scores from the photometry alone: the model sees neither positions nor the type."""
    field = astrosheep.read(folder / "sky" / f"{name}_test.fits")
    result, area = (
        astrosheep.classify(without(field, "ra", "dec", "type"), model),
        field.meta["AREA"],
    )
    scores = {f"excess_{limit}": quasar_excess(result, area, limit) for limit in (21, 22)}
    scores["called"] = np.sum(result["class_pred"] == "QSO") / area
    if "type" in field.colnames:
        wrong = np.ma.filled(result["class_pred"] == "GALAXY", False) != (field["type"] == 3)
        scores["against_type"] = np.mean(wrong[magnitudes(field, "r") < 21])
    if FIELDS[name]:  # The known quasars that outrank all but 200 sources a square degree.
        known = astrosheep.read(folder / "data" / f"{FIELDS[name]}_test.fits")
        known = known[known["class"] == "QSO"][[n for n in known.colnames if "Mag_" in n]]
        threshold = np.sort(np.nan_to_num(floats(result["p_qso"])))[::-1][round(200 * area)]
        found = astrosheep.classify(known, model, population="field")
        scores["recovered"] = np.mean(floats(found["p_qso"]) > threshold)
    return scores


def galaxy_scores(folder, model=None):
    """The galaxies of a redshift survey that chose them by magnitude alone."""
    table = astrosheep.read(folder / "sky" / "cnoc2_test.fits")
    result = astrosheep.classify(without(table, "class", "redshift", "type"), model)
    galaxies = table["class"] == "GALAXY"
    result, z = result[galaxies], floats(table["redshift"])[galaxies]
    errors = np.abs(floats(result["z_phot_galaxy"]) - z) / (1 + z)
    faint = magnitudes(result, "r") > 21
    return {
        "called_galaxies": np.mean(result["class_pred"] == "GALAXY"),
        "nmad": 1.48 * np.median(errors),
        "outliers": np.mean(errors > 0.15),
        "nmad_faint": 1.48 * np.median(errors[faint]),
        "outliers_faint": np.mean(errors[faint] > 0.15),
        "coverage": np.mean((result["z_phot_lo"] <= z) & (z <= result["z_phot_hi"])),
    }


def show(label, scores):
    print(f"{label:<42}", *(f"{name} {value:.3f}" for name, value in scores.items()), flush=True)


if __name__ == "__main__":
    shared = data_folder().parent
    for field_name in FIELDS:
        show(field_name, field_scores(shared, field_name))
    show("cnoc2", galaxy_scores(shared))
    leo = astrosheep.read(shared / "sky" / "leo_psf_test.fits")
    for method in ("joint", "sheep", "vexas"):
        own = astrosheep.train(
            shared / "data" / "sdss_wise_train.fits",
            method,
            catalogue=shared / "sky" / "willman1_train.fits",
        )
        plain = replace(own, by_population={"targets": own.for_population("targets")})
        for how, rows in [
            ("as targets", astrosheep.classify(leo, plain, population="targets")),
            ("held to the count", astrosheep.classify(leo, plain)),
            ("with catalogue=", astrosheep.classify(without(leo, "ra", "dec"), own)),
        ]:
            excess = {f"excess_{m}": quasar_excess(rows, leo.meta["AREA"], m) for m in (21, 22)}
            show(f"{method} of sdss_wise on leo_psf, {how}", excess)
