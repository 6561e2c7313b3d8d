"""Every figure on the pages of the DECam and Pan-STARRS models."""

import numpy as np

import astrosheep
from astrosheep._models.field.counts import quasars_brighter_than
from astrosheep._schema.classes import CLASSES, class_codes
from astrosheep.catalog._values import as_floats

from .accuracy import without
from .timing import data_folder


def held_out(folder, name):
    return astrosheep.read(next(folder.glob(f"*/{name}_test.fits")))


def is_galaxy(result):
    return class_codes(result["class_pred"]) == CLASSES.index("GALAXY")


def target_scores(table, **options):
    result = astrosheep.classify(table, **options)
    scores = {(row["metric"], row["subset"]): row["value"] for row in astrosheep.evaluate(result)}
    shown = ("macro_f1", "log_loss", "ece", "nmad", "outliers", "coverage_68")
    return {"population": result.meta["AS_POP"]} | {name: scores[name, "all"] for name in shown}


def galaxy_scores(table, **options):
    """Classes and redshifts of a table of galaxies. A row with no answer is an outlier."""
    result, z = astrosheep.classify(table, **options), as_floats(table["redshift"])
    miss = np.nan_to_num(np.abs(as_floats(result["z_phot_galaxy"]) - z) / (1 + z), nan=np.inf)
    inside = (as_floats(result["z_phot_lo"]) <= z) & (z <= as_floats(result["z_phot_hi"]))
    return {
        "population": result.meta["AS_POP"],
        "called galaxies": is_galaxy(result).mean(),
        "nmad": 1.48 * np.median(miss),
        "outliers": np.mean(miss > 0.15),
        "coverage_68": inside.mean(),
    }


def quasars_over_count(result, i, area, limit):
    expected = np.nansum(as_floats(result["p_qso"])[(i > 0) & (i < limit)])
    return expected / (area * quasars_brighter_than(limit))


def m67_scores(folder):
    table = held_out(folder, "panstarrs_m67")
    result, i = astrosheep.classify(table), as_floats(table["iMeanPSFMag"])
    is_safe = np.asarray(result["warning_flag"]) == 0
    return {
        "population": result.meta["AS_POP"],
        "quasars to 21": quasars_over_count(result, i, table.meta["AREA"], 21),
        "flag 0 with two detections or fewer": is_safe[table["nDetections"] <= 2].mean(),
        "flag 0 of the rest": is_safe[table["nDetections"] > 2].mean(),
    }


def pair_scores(table, magnitude):
    """Agreement on galaxy or not, for the pairs that are brighter than 21 in some column."""
    ours = astrosheep.classify(without(table, "^(psf|model)Mag"))
    theirs = astrosheep.classify(without(table, "^[grizy](PSF|Kron)Mag"))
    rows = as_floats(table[magnitude]) < 21
    both = rows & (np.asarray(theirs["warning_flag"]) != 3)
    return {
        "population": ours.meta["AS_POP"],
        "with extended": np.mean((is_galaxy(ours) == table["extended"])[rows]),
        "with the SDSS model": np.mean((is_galaxy(ours) == is_galaxy(theirs))[both]),
        "the SDSS model with extended": np.mean((is_galaxy(theirs) == table["extended"])[both]),
    }


def show(label, scores):
    cells = (f"{k} {v}" if isinstance(v, str) else f"{k} {v:.4f}" for k, v in scores.items())
    print(f"{label:<38}", ", ".join(cells), flush=True)


def main():
    folder = data_folder().parent
    desi, des = held_out(folder, "desi_legacy"), held_out(folder, "des_galaxies")
    show("desi_legacy", target_scores(desi))
    for label, pattern in [("fibre fluxes", "fiber"), ("WISE", "_w"), ("either", "fiber|_w")]:
        show(f"  without {label}", target_scores(without(desi, pattern)))
    show("des_galaxies", galaxy_scores(des))
    show("  without Y", galaxy_scores(without(des, "_y")))
    show("  as a field", galaxy_scores(des, population="field"))
    show("panstarrs_m67", m67_scores(folder))
    pairs = held_out(folder, "panstarrs_sdss_pairs")
    for magnitude in ("iPSFMag", "iKronMag", "modelMag_i"):
        show(f"pairs, {magnitude} < 21", pair_scores(pairs, magnitude))


if __name__ == "__main__":
    main()
