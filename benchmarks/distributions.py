"""redshift_pdf beside FlexZBoost, on the galaxies and quasars of the real test table.

First come select(redshift=) and explain, which are all that ``--samples`` times.
"""

import io
import sys

import flexcode
import numpy as np
from astropy.table import Table
from flexcode.regression_models import XGBoost

import astrosheep
from astrosheep._models.metrics import density_scores

from .peers import class_numbers, features
from .timing import compare, data_folder, timed

GRID = np.linspace(0, 7.1, 356)


def extragalactic(name):
    table = Table.read(data_folder() / f"{name}.fits")
    return table[class_numbers(table) < 2]


def fit_flexzboost(table):
    """With the settings of its RAIL estimator: 35 cosines, then bumps and sharpening tuned."""
    x, z = features(table), np.asarray(table["redshift"], float).clip(0, GRID[-1])
    split = len(z) * 3 // 4
    model = flexcode.FlexCodeModel(
        XGBoost,
        max_basis=35,
        basis_system="cosine",
        z_min=GRID[0],
        z_max=GRID[-1],
        regression_params={"max_depth": 8, "objective": "reg:squarederror"},
    )
    model.fit(x[:split], z[:split])
    model.tune(
        x[split:],
        z[split:],
        bump_threshold_grid=np.linspace(0.02, 0.35, 8),
        sharpen_grid=np.linspace(0.7, 2.1, 8),
        n_grid=len(GRID),
    )
    return lambda rows: model.predict(features(rows), n_grid=len(GRID))[0]


def select_by_hand(result, low=2.2, high=3.5, purity=0.85):
    """What a user would do without redshift=, on a coarse grid whose cells end at the limits."""
    safe, grid = result[result["warning_flag"] == 0], np.arange(0.05, 7, 0.1)
    pdfs = np.asarray(astrosheep.redshift_pdf(safe, grid, given="QSO")["z_pdf"])
    p = safe["p_qso"] * pdfs[:, (grid > low) & (grid < high)].sum(axis=1) * 0.1
    order = np.argsort(-p)
    return safe[order[np.cumsum(p[order]) >= purity * np.arange(1, len(p) + 1)]]


def time_samples():
    table = Table.read(data_folder() / "sdss_wise_train.fits")
    for rows in (18_000, 1_000_000):
        result = astrosheep.classify(table[np.arange(rows) % len(table)])
        compare(
            f"select(redshift=), {rows:,} rows",
            lambda result=result: astrosheep.select(
                result, "QSO", purity=0.85, redshift=(2.2, 3.5)
            ),
            lambda result=result: select_by_hand(result),
        )
    print(f"explain: {timed(lambda: astrosheep.explain(result, rows - 1))[1]:.3f} s")
    for name in ("first", "second"):
        draw = timed(lambda: astrosheep.plots.explanation(result, 0).figure.savefig(io.BytesIO()))
        print(f"plots.explanation, the {name} time: {draw[1]:.2f} s")


def main():
    time_samples()
    if "--samples" in sys.argv:
        return
    peer, seconds = timed(lambda: fit_flexzboost(extragalactic("sdss_wise_train")))
    print(f"FlexZBoost fit: {seconds:.0f} s")
    test, prior = extragalactic("sdss_wise_test"), {"GALAXY": 1, "QSO": 1, "STAR": 1}

    def ours(rows):
        return np.asarray(astrosheep.redshift_pdf(rows, GRID, prior=prior)["z_pdf"])

    for name, method in [("astrosheep", ours), ("FlexZBoost", peer)]:
        losses = density_scores(method(test), GRID, np.asarray(test["redshift"], float))[1]
        print(f"{name}: CDE loss {losses.mean():.3f} +- {losses.std() / len(losses) ** 0.5:.3f}")
    for rows in (1000, 100_000):
        many = test[np.arange(rows) % len(test)]
        compare(f"{rows:,} rows", lambda many=many: ours(many), lambda many=many: peer(many))


if __name__ == "__main__":
    main()
