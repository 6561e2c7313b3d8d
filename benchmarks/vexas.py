"""The VEXAS method: training time, scores, and classify against a plain loop over its members."""

import argparse
from pathlib import Path

import catboost
import numpy as np
import torch
from astropy.table import Table, vstack
from scipy.special import softmax
from sklearn.neighbors import KNeighborsClassifier

import astrosheep
from astrosheep import vexas
from astrosheep._models.vexas.members import MEMBERS
from astrosheep._schema.classes import class_codes
from astrosheep._schema.result import Result
from astrosheep.photometry import ColumnPlan
from astrosheep.sky._dust import read_photometry

from .timing import compare, data_folder, timed

DES_BANDS = [f"{band}_mag" for band in ("g", "r", "i", "z", "Y", "J", "K", "W1", "W2")]


class PlainLoop:
    """Each member in turn, on scikit-learn, torch and CatBoost with every core.

    It borrows the model's weights, and our reader, imputer, features and stack.
    """

    def __init__(self, model, table, numbers):
        self.model, self.member_set = model, model.estimator.member_set
        training = vexas.split(table, model)[0]
        features, classes = self.features(training), class_codes(training["class"])
        self.members = {}
        for number in numbers:
            recipe, singled = self.member_set.recipes[number], MEMBERS[number].singled
            learner = self.member_set.learners[recipe]
            if recipe.algorithm == "knn":
                knn = KNeighborsClassifier(model.settings["neighbours"], n_jobs=-1)
                knn.fit(features(recipe).T, classes if singled is None else classes == singled)
                self.members[number] = knn.predict_proba
            elif recipe.algorithm == "catboost":
                self.members[number] = catboost_trees(learner)
            else:
                self.members[number] = torch_network(learner)

    def features(self, table):
        plan = ColumnPlan.match(table, self.model.inputs)
        values = read_photometry(table, plan, dust=self.model.takes_dust_map)
        return self.member_set.features(values)

    def __call__(self, table):
        features, member_probabilities = self.features(table), {}
        for number, predict in self.members.items():
            answer = predict(features(self.member_set.recipes[number]).T).T
            singled = MEMBERS[number].singled
            member_probabilities[number] = (
                answer if singled is None else np.eye(3)[:, [singled]] * answer[1]
            )
        return self.model.estimator.stack(member_probabilities, len(table))


def catboost_trees(learner):
    trees = catboost.CatBoost().load_model(blob=learner.booster.content)

    def predict(features):
        scores = trees.predict(features)
        return softmax(scores if scores.ndim == 2 else np.outer(scores, [0, 1]), axis=1)

    return predict


def torch_network(learner):
    centre, spread = torch.tensor(learner.scaling[..., 0])
    layers = [(torch.tensor(a[:, :-1]), torch.tensor(a[:, -1])) for a in learner.layers]

    def predict(features):
        signal = ((torch.tensor(features) - centre) / spread).clip(-6, 6)
        for layer in layers[:-1]:
            signal = torch.nn.functional.linear(signal, *layer).relu()
        return torch.nn.functional.linear(signal, *layers[-1]).softmax(dim=1).numpy()

    return predict


def show_speed(model, training, test):
    table = vstack([test] * 2)
    ours = Result(astrosheep.classify(table, model)).probabilities
    for numbers in (MEMBERS, model.estimator.member_set.distinct):
        loop = PlainLoop(model, training, numbers)
        alike = np.mean(np.abs(loop(test) - ours[:, : len(test)]).max(axis=0) < 1e-3)
        label = f"classify {len(table):,} rows, loop over {len(numbers)} members"
        compare(label, lambda: astrosheep.classify(table, model), lambda loop=loop: loop(table))
        print(f"  the two agree to 0.001 on {alike:.2%} of rows")
    print(f"  the stack asks {len(model.estimator.stack.members)} members")
    large = vstack([table] * 10)
    for call in (astrosheep.classify, astrosheep.impute):
        for rows in (table, large):
            seconds = timed(lambda call=call, rows=rows: call(rows, model))[1]
            print(f"{call.__name__} {len(rows):,} rows: {seconds:.3f} s")


def show_scores(model, training, test):
    vexas.member_scores(test, model)[
        "member", "algorithm", "classes", "macro_f1", "log_loss"
    ].pprint_all()
    without_wise = test[[name for name in test.colnames if not name.startswith("w")]]
    print("With no WISE columns:")
    vexas.member_scores(without_wise, model)["member", "macro_f1"][[2, 24, 32]].pprint_all()
    show_imputer(model, training, test)
    des = Table.read(data_folder() / "des_vista_wise.fits")
    held_out = np.random.default_rng(0).random(len(des)) < 0.25
    for options in ({}, {"widths": (7, 5, 7), "complete_only": True}):
        print("des_vista_wise", options)
        imputer = vexas.train_imputer(des[~held_out], magnitudes=DES_BANDS, **options)
        show_imputer(imputer, des[~held_out], des[held_out])


def show_imputer(model, training, test):
    """Print R2 with a line for each method and subset, and a column for each band."""
    scores = vexas.score_imputer(test, model, training=training).filled(np.nan)
    bands, lines = list(dict.fromkeys(scores["band"])), {}
    for row in scores[scores["rows"] >= 30]:
        subset = row["class"] if np.isnan(row["mag_min"]) else f"{row['mag_min']}:{row['mag_max']}"
        lines.setdefault(f"{row['method']} {subset}", {})[row["band"]] = row["r2"]
    print(f"{'R2':24}", *bands)
    for name, r2 in lines.items():
        print(f"{name:24}", *(f"{r2.get(band, np.nan):{len(band)}.3f}" for band in bands))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="reuse this file, or save the new model there")
    parser.add_argument("--only", choices=["train", "scores", "speed"])
    arguments = parser.parse_args()
    training, test = (Table.read(data_folder() / f"sdss_wise_{n}.fits") for n in ("train", "test"))
    if arguments.model and arguments.model.exists():
        model = astrosheep.Model.read(arguments.model)
    else:
        model, seconds = timed(lambda: astrosheep.train(training, "vexas"))
        print(f"train on {len(training):,} rows: {seconds:.1f} s", flush=True)
        if arguments.model:
            model.write(arguments.model)
    for name, show in {"scores": show_scores, "speed": show_speed}.items():
        if arguments.only in (None, name):
            show(model, training, test)


if __name__ == "__main__":
    main()
