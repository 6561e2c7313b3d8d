"""What an astronomer would write instead: one CatBoost classifier and one regressor."""

from itertools import combinations

import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor, Pool

CLASSES = np.array(["GALAXY", "QSO", "STAR"], "S6")
BANDS = ("modelMag_", "psfMag_", "w1mpro", "w2mpro", "w3mpro", "j_m_", "h_m_", "k_m_")
QUIET = {"verbose": 0, "allow_writing_files": False}


def features(table, bands=BANDS):
    """Every magnitude and every difference of two, in the column order CatBoost reads fastest."""
    columns = {n: np.ma.filled(table[n], np.nan) for n in table.keys() if _is_band(n, bands)}  # noqa: SIM118
    magnitudes = [_magnitudes(name, np.asarray(values)) for name, values in columns.items()]
    return np.array(magnitudes + [blue - red for blue, red in combinations(magnitudes, 2)]).T


def _is_band(name, bands):
    """A tuple gives the starts of the bands' names, and a list the whole names."""
    return name.startswith(bands) if isinstance(bands, tuple) else name in bands


def _magnitudes(name, values):
    if "flux" in name:
        return (22.5 - 2.5 * np.log10(np.where(values > 0, values, np.nan))).astype("f4")
    return np.where(np.abs(values) < 90, values, np.nan).astype("f4")


def class_numbers(table):
    return np.searchsorted(CLASSES, np.char.strip(np.asarray(table["class"], "S6")))


class CatBoostScript:
    """Fit on a labelled table, then call on others. It pickles, so a fit can be kept."""

    def __init__(self, table, bands=BANDS):
        self.bands = bands
        x, log_z = features(table, bands), np.log1p(np.asarray(table["redshift"], float))
        self.classifier = CatBoostClassifier(**QUIET).fit(x, class_numbers(table))
        self.regressor = CatBoostRegressor(loss_function="MAE", learning_rate=0.08, **QUIET)
        self.regressor.fit(x, log_z)

    def _predict(self, table):
        pool = Pool(features(table, self.bands))
        probabilities = self.classifier.predict_proba(pool)
        best = probabilities.argmax(axis=1)
        numbers = dict(zip(("p_galaxy", "p_qso", "p_star"), probabilities.T, strict=True))
        return best, numbers | {
            "z_phot": np.where(best == 2, 0, np.expm1(self.regressor.predict(pool)))
        }

    def __call__(self, table):
        best, numbers = self._predict(table)
        result = table.copy(copy_data=False)
        for name, values in ({"class_pred": CLASSES[best]} | numbers).items():
            result[name] = values
        return result

    def on_polars(self, frame):
        import polars as pl

        bands = {name: frame[name].to_numpy() for name in frame.columns if name.startswith(BANDS)}
        best, numbers = self._predict(bands)
        return frame.with_columns(class_pred=pl.Series(CLASSES.astype("U")).gather(best), **numbers)


def scores_with_sklearn(result):
    """The main scores of `evaluate`."""
    from sklearn import metrics

    truth, guess = class_numbers(result), class_numbers({"class": result["class_pred"]})
    z = np.asarray(result["redshift"])
    errors = (np.asarray(result["z_phot"]) - z) / (1 + z)
    by_subset = [errors, *(errors[truth == code] for code in range(3))]
    return (
        metrics.precision_recall_fscore_support(truth, guess),
        metrics.confusion_matrix(truth, guess),
        metrics.log_loss(truth, probabilities_of(result).clip(1e-6), labels=[0, 1, 2]),
        metrics.r2_score(z, result["z_phot"]),
        [(1.48 * np.median(abs(e)), np.median(e), np.mean(abs(e) > 0.15)) for e in by_subset],
    )


def probabilities_of(result):
    return np.column_stack(
        [np.ma.filled(result[f"p_{c}"], 1 / 3) for c in ("galaxy", "qso", "star")]
    )
