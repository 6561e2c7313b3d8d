"""The joint method's speed beside a CatBoost script: training, classifying and what follows."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from astropy.table import Table

import astrosheep
from astrosheep.sklearn import Classifier

from .peers import CatBoostScript, features, scores_with_sklearn
from .timing import compare, data_folder, python, resampled, timed

R_EDGES = [14, 18, 19, 20, 23]


def at_size(label, table, peer, estimator, device):
    rows = len(table)
    repeats = 31 if rows <= 100_000 else 9 if rows <= 1_000_000 else 1
    result, seconds = timed(lambda: astrosheep.classify(table, device=device))
    print(f"{rows:,} rows of {label}, first call: {rows / seconds:,.0f} rows/s")
    compare(
        "  classify",
        lambda: astrosheep.classify(table, device=device),
        lambda: peer(table),
        repeats,
    )
    if rows >= 100_000:
        two, one = (partial(astrosheep.classify, table, threads=n) for n in (2, 1))
        compare("  two threads, beside one", two, one, max(repeats, 3))
    if "class" not in table.colnames:
        return
    repeats = min(repeats, 3)
    compare(
        "  evaluate",
        lambda: astrosheep.evaluate(result),
        lambda: scores_with_sklearn(result),
        repeats,
    )
    bins = np.digitize(result["modelMag_r"], R_EDGES)
    compare(
        "  evaluate(by=)",
        lambda: astrosheep.evaluate(result, by="modelMag_r", bins=R_EDGES),
        lambda: [scores_with_sklearn(result[bins == n]) for n in range(1, len(R_EDGES))],
        repeats,
    )
    compare(
        "  Classifier.predict_proba",
        lambda: estimator.predict_proba(table),
        lambda: peer.classifier.predict_proba(features(table)),
        repeats,
    )


def start_up(small_file, folder):
    compare("--help, bare Python", python("-m", "astrosheep", "--help"), python("-c", "pass"), 7)
    command = python("-m", "astrosheep", "classify", small_file, folder / "o.fits", "--overwrite")
    compare("classify command, importing Table", command, python("-c", "import astropy.table"), 7)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10**3, 10**5, 10**6, 10**7])
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    labelled = Table.read(data_folder() / "sdss_wise_train.fits")
    ours = timed(lambda: astrosheep.train(labelled, device=arguments.device))[1]
    peer, theirs = timed(lambda: CatBoostScript(labelled))
    print(f"train: astrosheep {ours:.1f} s (with importing torch), peer {theirs:.1f} s")
    photometry = [name for name in labelled.colnames if name not in ("class", "redshift")]
    estimator = Classifier().fit(labelled[photometry], labelled["class"])
    test = Table.read(data_folder() / "sdss_wise_test.fits")
    field = Table.read(data_folder().parent / "sky" / "leo_psf_test.fits")
    for name in test.colnames:  # The peer needs every column that it was trained on.
        if name not in (*field.colnames, "class", "redshift"):
            field[name] = np.full(len(field), 9999, test[name].dtype)
    field = field[[name for name in test.colnames if name in field.colnames]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.fits"
        for rows in arguments.rows:
            for label, table in [("targets", test), ("field", field)]:
                at_size(label, resampled(table, rows, path), peer, estimator, arguments.device)
        resampled(test, 1000, path)
        start_up(path, Path(folder))


if __name__ == "__main__":
    main()
