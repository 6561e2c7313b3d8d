"""redshift_pdf beside FlexZBoost, on the galaxies and quasars of the real test table."""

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


def main():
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
