"""Every accuracy figure that the manual gives for the joint method, on the real test tables."""

import re

import numpy as np

import astrosheep
from astrosheep._schema.classes import class_codes

from .timing import data_folder

SHOWN = [
    *((metric, "all") for metric in ("accuracy", "macro_f1", "log_loss", "ece", "nmad")),
    *(("nmad", "GALAXY"), ("nmad", "QSO")),
    *((metric, "all") for metric in ("outliers", "coverage_68", "outlier_ece", "pit_ks")),
]


def real(name):
    return astrosheep.read(data_folder() / f"{name}.fits")


def scores(table, model=None):
    result = astrosheep.classify(table, model)
    result = astrosheep.redshift_pdf(result, np.linspace(0, 7.1, 1421), model)
    return {
        (metric, subset): value
        for metric, subset, value in astrosheep.evaluate(result).iterrows(
            "metric", "subset", "value"
        )
    }


def show(label, values):
    print(f"{label:<40}", *(f"{values[key]:.4f}" for key in SHOWN), flush=True)


def with_gaps(table, share=0.2, seed=0):
    """Blank each band of each row at random, in every column of that band."""
    rng, gappy, gaps = np.random.default_rng(seed), table.copy(), {}
    for name in table.colnames:
        if match := re.search(r"Mag_(.)|^(w\d|[jhk])(?:sig|_m|mpro)", name):
            band = match[1] or match[2]
            if band not in gaps:
                gaps[band] = rng.random(len(table)) < share
            gappy[name][gaps[band]] = np.nan
    return gappy


def without(table, pattern):
    return table[[name for name in table.colnames if not re.search(pattern, name)]]


def remixed(table, mix, rows=100_000):
    """The table's rows, drawn again with replacement to another class mix."""
    codes = class_codes(table["class"])
    chances = (np.array(mix) / np.bincount(codes))[codes]
    return table[np.random.default_rng(0).choice(len(table), rows, p=chances / chances.sum())]


def models():
    print(" " * 40, *(metric if subset == "all" else subset for metric, subset in SHOWN))
    wise = real("sdss_wise_test")
    for label, table in {
        "sdss_wise": wise,
        "sdss_wise with gaps": with_gaps(wise),
        "sdss_wise without 2MASS and W3": without(wise, "2mass|w3"),
        "sdss_wise without psf": without(wise, "psf"),
        "sdss_wise without WISE or 2MASS": without(wise, r"2mass|^w\d"),
        "sdss_wise, ugriz alone": without(wise, r"psf|2mass|^w\d"),
    }.items():
        show(f"shipped, {label}", scores(table))
    show("shipped, sdss_ugriz", scores(real("sdss_ugriz_test")))
    for name in ("sdss_wise", "sdss_ugriz", "desi_legacy"):
        model = astrosheep.train(real(f"{name}_train"))
        show(f"trained with defaults, {name}", scores(real(f"{name}_test"), model))


def priors_and_purity(name):
    table = real(f"{name}_test")
    starry = remixed(table, [0.07, 0.03, 0.9])
    results = [
        astrosheep.classify(starry, population="targets", prior=one) for one in (None, "estimate")
    ]
    errors = [np.mean(class_codes(r["class"]) != class_codes(r["class_pred"])) for r in results]
    mix = results[1].meta["AS_PRIOR"]
    print(f"{name} at 7:3:90: estimate {mix}, errors {errors[0]:.4f} to {errors[1]:.4f}")
    few = remixed(table, [0.45, 0.03, 0.52])
    for label, rows, prior in [
        ("as it is", table, None),
        ("3% quasars", few, None),
        ("3% quasars, estimated mix", few, "estimate"),
    ]:
        result = astrosheep.classify(rows, population="targets", prior=prior)
        for purity in (0.9, 0.95, 0.98):
            try:
                sample = astrosheep.select(result, "QSO", purity=purity)
            except ValueError as error:
                print(f"  {label}: {error}")
                continue
            hits, total = (np.sum(class_codes(t["class"]) == 1) for t in (sample, rows))
            print(
                f"  {label}: asked {purity}, true purity {hits / len(sample):.3f}, completeness "
                f"{hits / total:.3f} (expected {sample.meta['AS_COMPL']:.3f})"
            )


def purity_in_a_range(name, low=2.2, high=3.5, purity=0.85):
    result = astrosheep.classify(real(f"{name}_test"))
    sample = astrosheep.select(result, "QSO", purity=purity, redshift=(low, high))
    hits, total = (
        np.sum((class_codes(t["class"]) == 1) & (t["redshift"] > low) & (t["redshift"] < high))
        for t in (sample, result)
    )
    print(
        f"{name}, {low} < z < {high}: asked {purity}, true purity {hits / len(sample):.3f} of "
        f"{len(sample)}, completeness {hits / total:.3f} (expected {sample.meta['AS_COMPL']:.3f})"
    )


if __name__ == "__main__":
    priors_and_purity("sdss_wise")
    priors_and_purity("sdss_ugriz")
    purity_in_a_range("sdss_wise")
    models()
