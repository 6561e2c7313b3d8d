"""CatBoost as a `Booster`."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from .base import Booster, Fit, Rows, gpu_number

_LOSSES = {"squared": "RMSE", "absolute": "MAE", "binary": "Logloss", "multiclass": "MultiClass"}


def catboost_settings(fit: Fit, device: str) -> dict[str, Any]:
    """Return the settings of a fit, with the method named wherever a GPU's default differs."""
    common = {"loss_function": _LOSSES[fit.objective], "iterations": fit.trees}
    common |= {"random_seed": fit.seed, "thread_count": fit.threads, "allow_const_label": True}
    common |= {"logging_level": "Silent", "allow_writing_files": False, "boosting_type": "Plain"}
    if fit.objective == "absolute":
        common["leaf_estimation_method"] = "Exact"
    settings = common | fit.classes("classes_count") | dict(fit.settings)
    if fit.objective == "binary":  # Otherwise it refuses rows that are all of one class.
        settings["class_names"] = [0.0, 1.0]
    if device != "cpu":
        settings.pop("rsm", None)  # Its GPU code cannot sample features.
        settings |= {"task_type": "GPU", "devices": str(gpu_number(device))}
    return settings


class CatBoost(Booster):
    """Its trees are stored in the cbm format, without metadata."""

    learner = "catboost"

    @staticmethod
    def _error() -> type[Exception]:
        from catboost import CatBoostError

        return CatBoostError

    @staticmethod
    def _train(fit: Fit, device: str) -> tuple[bytes, str]:
        import catboost

        def pool(rows: Rows) -> Any:
            if "catboost" not in rows.binned:
                data = catboost.Pool(rows.matrix, rows.target, weight=rows.weights, thread_count=1)
                if rows is fit.rows:
                    data.quantize(border_count=rows.bins, random_seed=fit.seed)
                rows.binned["catboost"] = data
            return rows.binned["catboost"]

        model = catboost.CatBoost(catboost_settings(fit, device)).fit(
            pool(fit.rows),
            eval_set=pool(fit.validation) if fit.validation else None,
            early_stopping_rounds=fit.patience if fit.validation else None,
        )
        metadata = model.get_metadata()
        for key in list(metadata):  # A GUID, the time, the thread count and the like.
            del metadata[key]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "trees.cbm")
            model.save_model(str(path))
            return path.read_bytes(), device

    def _load(self) -> None:
        import catboost

        self._model = catboost.CatBoost().load_model(blob=self.content)
        self.trees = self._model.tree_count_

    def _scores(self, matrix: np.ndarray) -> np.ndarray:
        import catboost

        return self._model.predict(catboost.Pool(matrix, thread_count=1), thread_count=1)

    def _gains(self) -> Any:
        return self._model.get_feature_importance(type="PredictionValuesChange", thread_count=1)
