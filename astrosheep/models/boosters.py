"""One wrapper over XGBoost, LightGBM and CatBoost. Matrices are features x rows."""

import json
import tempfile
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np

from .._runtime import require

Objective = Literal["squared", "absolute", "binary", "multiclass"]


class DeviceWarning(UserWarning):
    """A booster that was asked to train on a GPU trained on the CPU."""


def as_matrix(features: np.ndarray) -> np.ndarray:
    """Return native float32 rows x features, with NaN for masked and infinite values.

    XGBoost misreads big-endian arrays and refuses infinities; all three ignore masks.
    """
    values = np.ma.filled(features.astype(np.float32, copy=False), np.nan)
    infinite = np.isinf(values)
    return np.ascontiguousarray(np.where(infinite, np.nan, values) if infinite.any() else values).T


class Rows:
    """Features, a target and weights, which a library bins once however many fits use them."""

    def __init__(
        self,
        features: np.ndarray,
        target: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        bins: int = 254,
    ) -> None:
        self.matrix = as_matrix(features)
        self.target = np.asarray(target, np.float32)
        self.weights = None if weights is None else np.asarray(weights, np.float32)
        self.bins = bins
        self.binned: dict[str, Any] = {}


@dataclass(frozen=True)
class _Fit:
    """The arguments of `Booster.fit`."""

    rows: Rows
    objective: Objective
    settings: Mapping[str, Any]
    trees: int
    validation: Rows | None
    patience: int
    seed: int
    threads: int

    def classes(self, keyword: str) -> dict[str, int]:
        multiclass = self.objective == "multiclass"
        return {keyword: max(int(self.rows.target.max()) + 1, 2)} if multiclass else {}


class Booster(ABC):
    """A fitted model of one library; `BOOSTERS` has the subclasses by name.

    Attributes
    ----------
    content : bytes
        The library's own format, with nothing in it that changes from run to run.
    objective : {"squared", "absolute", "binary", "multiclass"}
        The loss. Classes are numbered from 0.
    device : str
        Where it was really trained.
    trees : int
        The boosting rounds that it really has.
    """

    learner: ClassVar[str]
    trees: int

    def __init__(self, content: bytes, objective: Objective, device: str = "cpu") -> None:
        require("train", self.learner)
        self.content, self.objective, self.device = content, objective, device
        try:
            self._load()
        except self._error() as error:
            raise ValueError(f"{self.learner} cannot read its trees: {error}") from error

    @classmethod
    def fit(
        cls,
        rows: Rows,
        objective: Objective,
        settings: Mapping[str, Any],
        *,
        trees: int,
        validation: Rows | None = None,
        patience: int = 30,
        seed: int = 0,
        device: str = "cpu",
        threads: int = 1,
    ) -> Self:
        """Train, with ``settings`` in the library's own words.

        With ``validation``, stop after ``patience`` rounds without gain and keep the trees up to
        the best. A library that cannot use ``device`` trains on the CPU, with a `DeviceWarning`.
        """
        require("train", cls.learner)
        fit = _Fit(rows, objective, settings, trees, validation, patience, seed % 2**31, threads)
        reason = "it found no GPU that it can use"
        try:
            content, used = cls._train(fit, device)
        except cls._error() as error:
            reason = str(error).strip().splitlines()[0]
            if device == "cpu":
                raise ValueError(f"{cls.learner} cannot train on these rows: {reason}") from error
            content, used = cls._train(fit, "cpu")
        if device != "cpu" and used == "cpu":
            message = f"{cls.learner} trained on the CPU, not on {device}: {reason}"
            warnings.warn(message, DeviceWarning, stacklevel=2)
        return cls(content, objective, used)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return values, the probability of class 1, or probabilities as classes x rows.

        It works on one thread, and several threads may call it at once.
        """
        try:
            scores = self._scores(as_matrix(features)).T.astype(float)
        except self._error() as error:
            raise ValueError(f"{self.learner} cannot use these features: {error}") from error
        if self.objective == "binary":
            scores = 0.5 + 0.5 * np.tanh(scores / 2)
        elif self.objective == "multiclass":
            scores = np.exp(scores - scores.max(axis=0))
            scores /= scores.sum(axis=0)
        return scores.astype(np.float32, order="C")

    def importances(self) -> np.ndarray:
        """Return each feature's share of the total gain (CatBoost: of the change in value)."""
        gains = np.nan_to_num(np.asarray(self._gains(), float))
        return gains / (gains.sum() or 1)

    @staticmethod
    @abstractmethod
    def _error() -> type[Exception]: ...

    @staticmethod
    @abstractmethod
    def _train(fit: _Fit, device: str) -> tuple[bytes, str]: ...

    @abstractmethod
    def _load(self) -> None: ...

    @abstractmethod
    def _scores(self, matrix: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _gains(self) -> Any: ...


class _XGBoost(Booster):
    learner = "xgboost"

    @staticmethod
    def _error() -> type[Exception]:
        from xgboost.core import XGBoostError

        return XGBoostError

    @staticmethod
    def _train(fit: _Fit, device: str) -> tuple[bytes, str]:
        import xgboost

        def binned(rows: Rows, like: Any = None) -> Any:
            if "xgboost" not in rows.binned:
                rows.binned["xgboost"] = xgboost.QuantileDMatrix(
                    rows.matrix,
                    rows.target,
                    weight=rows.weights,
                    max_bin=fit.rows.bins,
                    ref=like,
                    nthread=fit.threads,
                )
            return rows.binned["xgboost"]

        losses = {
            "squared": "reg:squarederror",
            "absolute": "reg:absoluteerror",
            "binary": "binary:logistic",
            "multiclass": "multi:softprob",
        }
        common = {"objective": losses[fit.objective], "max_bin": fit.rows.bins, "seed": fit.seed}
        common |= {"nthread": fit.threads, "device": device, **fit.classes("num_class")}
        data = binned(fit.rows)
        with xgboost.config_context(verbosity=0):
            model = xgboost.train(
                common | dict(fit.settings),
                data,
                fit.trees,
                evals=[(binned(fit.validation, data), "validation")] if fit.validation else None,
                early_stopping_rounds=fit.patience if fit.validation else None,
                verbose_eval=False,
            )
            used = json.loads(model.save_config())["learner"]["generic_param"]["device"]
            kept = model[: model.best_iteration + 1] if fit.validation else model
            return bytes(kept.save_raw("ubj")), used

    def _load(self) -> None:
        import xgboost

        self._model = xgboost.Booster({"nthread": 1}, model_file=bytearray(self.content))
        self.trees = self._model.num_boosted_rounds()

    def _scores(self, matrix: np.ndarray) -> np.ndarray:
        return self._model.inplace_predict(np.ascontiguousarray(matrix), predict_type="margin")

    def _gains(self) -> Any:
        gains = self._model.get_score(importance_type="total_gain")
        return [gains.get(f"f{row}", 0) for row in range(self._model.num_features())]


class _LightGBM(Booster):
    learner = "lightgbm"

    @staticmethod
    def _error() -> type[Exception]:
        from lightgbm.basic import LightGBMError

        return LightGBMError

    @staticmethod
    def _train(fit: _Fit, device: str) -> tuple[bytes, str]:
        import lightgbm

        common = {"max_bin": fit.rows.bins, "feature_pre_filter": False, "seed": fit.seed}
        common |= {"num_threads": fit.threads, "verbosity": -1}

        def binned(rows: Rows, like: Any = None) -> Any:
            fresh = lightgbm.Dataset(
                rows.matrix, rows.target, like, rows.weights, params=common, free_raw_data=False
            )
            return rows.binned.setdefault(f"lightgbm {device}", fresh)

        loss = {"squared": "l2", "absolute": "l1"}.get(fit.objective, fit.objective)
        # Left to itself, LightGBM picks a histogram layout by timing both.
        own = {"objective": loss, "deterministic": True, "force_col_wise": True}
        if device != "cpu":
            own |= {"device_type": "cuda", "gpu_device_id": _gpu_number(device)}
        data = binned(fit.rows)
        model = lightgbm.train(
            common | own | fit.classes("num_class") | dict(fit.settings),
            data,
            fit.trees,
            valid_sets=[binned(fit.validation, data)] if fit.validation else None,
            callbacks=[lightgbm.early_stopping(fit.patience, verbose=False)]
            if fit.validation
            else None,
        )
        trees, end, _ = model.model_to_string().partition("end of trees\n")
        return (trees + end).encode(), device

    def _load(self) -> None:
        import lightgbm

        self._model = lightgbm.Booster(model_str=self.content.decode())
        self.trees = self._model.current_iteration()

    def _scores(self, matrix: np.ndarray) -> np.ndarray:
        rows = np.ascontiguousarray(matrix)
        return np.asarray(self._model.predict(rows, raw_score=True, num_threads=1))

    def _gains(self) -> Any:
        return self._model.feature_importance("gain")


class _CatBoost(Booster):
    learner = "catboost"

    @staticmethod
    def _error() -> type[Exception]:
        from catboost import CatBoostError

        return CatBoostError

    @staticmethod
    def _train(fit: _Fit, device: str) -> tuple[bytes, str]:
        import catboost

        def pool(rows: Rows) -> Any:
            if "catboost" not in rows.binned:
                data = catboost.Pool(rows.matrix, rows.target, weight=rows.weights, thread_count=1)
                if rows is fit.rows:
                    data.quantize(border_count=rows.bins, random_seed=fit.seed)
                rows.binned["catboost"] = data
            return rows.binned["catboost"]

        losses = {
            "squared": "RMSE",
            "absolute": "MAE",
            "binary": "Logloss",
            "multiclass": "MultiClass",
        }
        common = {"loss_function": losses[fit.objective], "iterations": fit.trees}
        common |= {"random_seed": fit.seed, "thread_count": fit.threads, "allow_const_label": True}
        common |= {"logging_level": "Silent", "allow_writing_files": False}
        settings = common | fit.classes("classes_count") | dict(fit.settings)
        if device != "cpu":
            settings.pop("rsm", None)  # Its GPU code cannot sample features.
            settings |= {"task_type": "GPU", "devices": str(_gpu_number(device))}
        model = catboost.CatBoost(settings).fit(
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


def _gpu_number(device: str) -> int:
    return int(device.partition(":")[2] or 0)


BOOSTERS: dict[str, type[Booster]] = {
    booster.learner: booster for booster in (_XGBoost, _LightGBM, _CatBoost)
}
