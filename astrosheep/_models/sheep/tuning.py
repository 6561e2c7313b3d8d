"""Tune a booster with FLAML's cost-frugal search."""

import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, NamedTuple


class Range(NamedTuple):
    """A setting's limits, and where the search starts. It is searched on a logarithmic scale."""

    low: float
    start: float
    high: float


_RATE = Range(0.025, 0.06, 0.3)
# The upper limits on the size of a tree also bound the time that classifying takes.
SPACES = {
    "xgboost": {
        "learning_rate": _RATE,
        "max_depth": Range(3, 7, 8),
        "min_child_weight": Range(0.1, 2.0, 50.0),
        "reg_lambda": Range(0.1, 3.0, 100.0),
        "colsample_bynode": Range(0.1, 0.25, 1.0),
    },
    "lightgbm": {
        "learning_rate": _RATE,
        "num_leaves": Range(4, 28, 48),
        "min_data_in_leaf": Range(2, 15, 200),
        "lambda_l2": Range(0.1, 3.0, 100.0),
        "feature_fraction": Range(0.15, 0.4, 1.0),
    },
    "catboost": {
        "learning_rate": Range(0.05, 0.07, 0.3),
        "depth": Range(3, 6, 7),
        "l2_leaf_reg": Range(0.1, 3.0, 100.0),
        "random_strength": Range(0.1, 1.0, 5.0),
        "rsm": Range(0.15, 0.3, 1.0),
    },
}
# CatBoost's symmetric trees each learn less, and cost a tenth as much to apply.
MAX_TREES = {"xgboost": 180, "lightgbm": 140, "catboost": 500}
_BASE_RATE_ROWS, _MAX_RATE_FACTOR = 20_000, 2.5


def fixed_settings(learner: str, objective: str) -> dict[str, Any]:
    """Return the settings that are not searched."""
    if learner != "catboost":
        return {}
    # Its default number of steps changes with the number of trees, which would spoil a refit.
    steps = 4 if objective == "binary" else 1
    return {"leaf_estimation_iterations": steps, "bootstrap_type": "No"}


def most_trees(learner: str, rows: int) -> int:
    """Return the limit on a booster's trees, which is lower for a small table."""
    return round(MAX_TREES[learner] * min(max(rows / 4000, 0.1), 1) ** 0.5)


def scale_learning_rate(settings: dict[str, Any], rows: int) -> dict[str, Any]:
    """Return settings that were tuned on a subsample, with a higher rate for a large table.

    The trees are limited, and at the tuned rate they run out long before so many rows are learned.
    """
    factor = min(max(rows / _BASE_RATE_ROWS, 1) ** 0.75, _MAX_RATE_FACTOR)
    return settings | {"learning_rate": min(settings["learning_rate"] * factor, _RATE.high)}


def search(
    learner: str,
    loss: Callable[[dict[str, Any]], float],
    trials: int | None,
    seconds: float | None,
    seed: int,
) -> Iterator[tuple[dict[str, Any], float]]:
    """Yield the settings that FLAML proposes, with their loss, until either budget is spent.

    FLAML is given no timings, so its proposals depend on the seed and the losses alone.
    """
    from flaml import CFO, tune

    ranges = SPACES[learner]
    start = {name: limits.start for name, limits in ranges.items()}
    searcher = CFO(
        metric="loss",
        mode="min",
        space={
            name: tune.lograndint(low, high + 1)
            if isinstance(low, int)
            else tune.loguniform(low, high)
            for name, (low, _, high) in ranges.items()
        },
        low_cost_partial_config=start,
        points_to_evaluate=[start],
        seed=seed % 2**31,
        cost_attr=None,
    )
    began, done = time.monotonic(), 0
    for name in map(str, count()):
        if proposal := searcher.suggest(name):  # It gives none as it restarts.
            settings = {key: type(start[key])(proposal[key]) for key in ranges}
            result = loss(settings)
            searcher.on_trial_complete(name, {"loss": result, "config": proposal})
            yield settings, result
            done += 1
        if done == trials or (done and seconds and time.monotonic() - began > seconds):
            return
