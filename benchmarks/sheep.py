"""The tuned SHEEP method beside an untuned script of the same pipeline, in about ten minutes."""

import argparse

import numpy as np
from astropy.table import Table
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from xgboost import XGBClassifier, XGBRegressor

import astrosheep

from .peers import CLASSES, QUIET, class_numbers, features
from .timing import compare, data_folder, timed

SHOWN = ("macro_f1", "log_loss", "ece", "nmad", "outliers")


class UntunedScript:
    """Two levels of three regressors with five folds each, then three classifiers."""

    def __init__(self, table, trees):
        photometry, classes = features(table), class_numbers(table)
        target = 1 + np.asarray(table["redshift"], float)
        folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(photometry, classes))
        given, self.levels = photometry, []
        while len(self.levels) < 2:
            level = [
                XGBRegressor(n_estimators=trees),
                LGBMRegressor(n_estimators=trees, verbose=-1),
                CatBoostRegressor(n_estimators=trees, **QUIET),
            ]
            held_out = [cross_val_predict(one, given, target, cv=folds) for one in level]
            self.levels.append([one.fit(given, target) for one in level])
            given = joined(photometry, held_out)
        self.classifiers = [
            XGBClassifier(
                n_estimators=300, learning_rate=0.05, subsample=0.8, colsample_bytree=0.7
            ),
            LGBMClassifier(n_estimators=250, learning_rate=0.03, colsample_bytree=0.6, verbose=-1),
            CatBoostClassifier(**QUIET),
        ]
        for classifier in self.classifiers:
            classifier.fit(given, classes)

    def __call__(self, table):
        given = photometry = features(table)
        for level in self.levels:
            given = joined(photometry, [regressor.predict(given) for regressor in level])
        probabilities = np.mean([one.predict_proba(given) for one in self.classifiers], axis=0)
        result = table.copy(copy_data=False)
        result["class_pred"] = CLASSES[probabilities.argmax(axis=1)]
        result["p_galaxy"], result["p_qso"], result["p_star"] = probabilities.T
        result["z_phot"] = given[:, -1] - 1
        return result


def joined(photometry, predictions):
    return np.column_stack([photometry, np.mean(predictions, axis=0)]).astype("f4")


def print_scores(name, result):
    scores = astrosheep.evaluate(result).iterrows("metric", "subset", "value")
    cells = [f"{m} ({s}) {v:.4f}" for m, s, v in scores if m in SHOWN and s != "STAR"]
    print(f"{name}:", ", ".join(cells), flush=True)


def side_by_side(rows, trees, classify_rows):
    training = Table.read(data_folder() / "sdss_wise_train.fits")[:rows]
    test = Table.read(data_folder() / "sdss_wise_test.fits")
    model, ours = timed(lambda: astrosheep.train(training, "sheep"))
    print_scores("astrosheep", astrosheep.classify(test, model))
    script, theirs = timed(lambda: UntunedScript(training, trees))
    print_scores("peer", script(test))
    print(f"train: astrosheep {ours:.0f} s, peer {theirs:.0f} s, {theirs / ours:.2f}x")
    large = test[np.arange(classify_rows) % len(test)]
    compare(
        f"classify {classify_rows:,} rows",
        lambda: astrosheep.classify(large, model),
        lambda: script(large),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=18_000, help="training rows")
    parser.add_argument("--peer-trees", type=int, default=1500, help="fewer only for a trial run")
    parser.add_argument("--classify-rows", type=int, default=30_000)
    arguments = parser.parse_args()
    side_by_side(arguments.rows, arguments.peer_trees, arguments.classify_rows)
