"""The SHEEP pipeline as an `Estimator`."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..._runtime import progress_bar, require
from ..._schema.classes import CLASSES, STAR
from ..._schema.columns import SHEEP_REDSHIFTS, SHEEP_VOTES
from ...photometry._inputs import Input
from ..boosters import BOOSTERS, Booster
from ..estimator import Estimator, Parts, Prediction, Report
from ..held_out import HELD_OUT, held_out_scores
from ..importances import importance_reports
from ..sample import Sample
from ..shares import reweight
from . import reports as reporting
from .crossfit import CrossFitter
from .features import Features
from .folds import MIN_ROWS, deal_folds, with_gap_copies
from .options import TRIALS, check_budget, resolve_options
from .stage_fitting import StageFitter, objective_of
from .stages import LEARNERS, META, ONE_VERSUS_ALL, Outcome, run_stages
from .voting import calibrated, fit_calibration

CERTAINTIES = np.array(["confident", "uncertain", "unresolved"])
# Indexed by a bit for each class that made a claim.
CLAIMANTS = np.array(
    [
        "+".join(name for code, name in enumerate(CLASSES) if bits >> code & 1) or "NONE"
        for bits in range(2 ** len(CLASSES))
    ]
)
IMPORTANCE_ROWS = 2000
SIMILAR_PRIOR = 1.5  # The vote assumes the training mix. It is kept if the odds change less.


class SheepEstimator(Estimator):
    """Three boosters for each stage: two levels of photo-z, a monitor, and the class."""

    method = "sheep"
    block_rows = 4096

    def __init__(
        self,
        inputs: tuple[Input, ...],
        settings: dict[str, Any],
        reports: dict[str, Report],
        boosters: Mapping[str, Sequence[Booster]],
    ) -> None:
        self.settings, self.reports, self._boosters = settings, reports, boosters
        self._features = Features(inputs)

    @classmethod
    def fit(
        cls,
        sample: Sample,
        *,
        seed: int,
        device: str,
        progress: bool,
        approach: str | None = None,
        threshold: float | None = None,
        trials: int | None = None,
        time_budget: float | None = None,
        max_trees: int | None = None,
        fold_rows: int | None = None,
        gap_copies: float | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Self:
        """Train every stage on the out-of-fold predictions of those before it.

        Parameters
        ----------
        approach : {"one-versus-all", "multi-class"}
            How the class is decided.
        threshold : float
            The probability that the meta-learner needs to settle an uncertain row. The default
            is the one with the fewest out-of-fold mistakes.
        trials : int, optional
            FLAML's trials for each booster: `TRIALS`, or no limit with a ``time_budget``. Up to
            400,000 rows, the same seed gives the same model file on any number of threads.
        time_budget : float, optional
            Roughly the seconds to spend on all tuning. The model is then not repeatable.
        max_trees : int, optional
            The most trees of any booster, in place of each library's own limit.
        fold_rows : int
            The most rows for each fold's boosters. Those that the model keeps learn from all.
        gap_copies : float
            The share of the rows that are also shown with bands blanked.
        settings : dict, optional
            Another model's ``settings``. The stages that it has are refitted without tuning,
            and it gives the defaults of ``approach``, ``threshold``, ``fold_rows`` and
            ``gap_copies``.
        """
        check_budget(time_budget, trials=trials, max_trees=max_trees)
        chosen = resolve_options(
            settings,
            approach=approach,
            threshold=threshold,
            fold_rows=fold_rows,
            gap_copies=gap_copies,
        )
        require("train", "flaml", *LEARNERS)
        rng = np.random.default_rng(seed)
        folds, weights = deal_folds(sample, rng), sample.weights
        redshifts = _redshifts(sample)
        rows, originals = with_gap_copies(sample, chosen["gap_copies"], rng)

        photo_z, present = bool(np.isfinite(redshifts).any()), len(np.unique(sample.classes))
        stages = 3 * photo_z + (present + 1 if chosen["approach"] == ONE_VERSUS_ALL else 1)
        fitter = CrossFitter(
            folds[originals],
            weights[originals],
            seed=int(seed),
            device=device,
            trials=trials or (None if time_budget else TRIALS),
            seconds=time_budget and time_budget / stages,
            max_trees=max_trees,
            fold_rows=chosen["fold_rows"],
            recorded=settings["stages"] if settings else {},
        )
        with progress_bar("Training", stages, "stages", show=progress) as bar:
            stage_fitter = StageFitter(fitter, rows.classes, redshifts[originals], bar.update)
            chosen |= {"classes": stage_fitter.classes, "photo_z": photo_z}
            outcome = run_stages(rows.values, Features(sample.inputs), stage_fitter, chosen)

        calibration = fit_calibration(outcome.probabilities, stage_fitter.labels, fitter.weights)
        probabilities = calibrated(outcome.probabilities, calibration)
        likeliest = probabilities.argmax(axis=0)
        if chosen["threshold"] is None:
            chosen["threshold"] = outcome.best_threshold(
                likeliest, stage_fitter.labels, fitter.weights
            )
        classes, _ = outcome.verdicts(likeliest, chosen["threshold"])
        on_cpu = set(fitter.devices.values()) == {"cpu"}
        chosen |= {
            "repeatable": on_cpu and not time_budget,
            "devices": {learner: fitter.devices[learner] for learner in LEARNERS},
            "calibration": calibration,
            "stages": {},
        }
        boosters: dict[str, list[Booster]] = {}
        for member in stage_fitter.members:
            chosen["stages"].setdefault(member.task.name, {})[member.learner] = member.record
            boosters.setdefault(member.task.name, []).append(member.booster)
        reports = {
            "importances": reporting.importances(stage_fitter.members),
            "scores": reporting.scores(stage_fitter, outcome, classes, probabilities, len(sample)),
            "trials": reporting.trials(stage_fitter.members),
        }
        own = slice(len(sample))  # The copies with gaps follow the table's rows.
        columns = {name: values[own] for name, values in outcome.columns.items()}
        out_of_fold = _prediction(chosen["classes"], probabilities[:, own], classes[own], columns)
        reports[HELD_OUT] = held_out_scores(sample, out_of_fold)
        estimator = cls(sample.inputs, chosen, reports, boosters)
        found = importance_reports(estimator, sample, seed, IMPORTANCE_ROWS, by_input=photo_z)
        estimator.reports = found | reports  # Its "importances" are those of the boosters.
        return estimator

    @property
    def outputs(self) -> tuple[str, ...]:
        """The redshifts, if training had any, and how one-versus-all voted."""
        voting = self.settings["approach"] == ONE_VERSUS_ALL
        redshifts = SHEEP_REDSHIFTS if self.settings["photo_z"] else ()
        return redshifts + (SHEEP_VOTES if voting else ())

    def predict(self, values: np.ndarray, log_odds: np.ndarray | None = None) -> Prediction:
        """Answer by vote or, under another class mix, with the likeliest class."""
        outcome = run_stages(values, self._features, self._answer, self.settings)
        codes = np.array(self.settings["classes"])
        known = calibrated(outcome.probabilities, self.settings["calibration"])
        known = reweight(known, odds := None if log_odds is None else log_odds[codes])
        classes, unresolved = outcome.verdicts(known.argmax(axis=0), self.settings["threshold"])
        if odds is not None:
            near = np.ptp(odds, axis=0) < np.log(SIMILAR_PRIOR)
            classes = np.where(near, classes, known.argmax(axis=0))
        if outcome.claims is not None:
            outcome.columns["certainty"] = CERTAINTIES[outcome.uncertain.astype(int) + unresolved]
            outcome.columns["claimed_by"] = CLAIMANTS[2**codes @ outcome.claims]
        return _prediction(codes, known, classes, outcome.columns)

    def _answer(self, stages: Sequence[str], outcome: Outcome) -> np.ndarray:
        features = outcome.features
        if stages[0] == META:
            features = features[:, outcome.uncertain]
            if not features.size:
                return np.empty((1, 1, len(self.settings["classes"]), 0))
        return np.array([[one.predict(features) for one in self._boosters[s]] for s in stages])

    def parts(self) -> Parts:
        """Return each booster in its library's own format."""
        return {
            f"{stage}/{booster.learner}": booster.content
            for stage, boosters in self._boosters.items()
            for booster in boosters
        }

    @classmethod
    def from_parts(
        cls,
        inputs: tuple[Input, ...],
        settings: dict[str, Any],
        reports: dict[str, Report],
        parts: Parts,
    ) -> Self:
        """Rebuild the boosters that the settings list."""
        boosters = {
            stage: [
                BOOSTERS[name](bytes(parts[f"{stage}/{name}"]), objective_of(stage), of["device"])
                for name, of in records.items()
            ]
            for stage, records in settings["stages"].items()
        }
        return cls(inputs, settings, reports, boosters)


def _prediction(
    codes: ArrayLike, known: np.ndarray, classes: np.ndarray, columns: dict[str, np.ndarray]
) -> Prediction:
    """Return an answer among the classes that training had as one among all three."""
    codes = np.asarray(codes)
    probabilities = np.zeros((len(CLASSES), len(classes)), np.float32)
    probabilities[codes] = known
    return Prediction(probabilities, codes[classes], columns)


def _redshifts(sample: Sample) -> np.ndarray:
    """Return the redshifts to learn: 0 for a star that has none, and all NaN if too few."""
    none = np.full(len(sample), np.nan)
    known = np.isfinite(sample.redshifts)
    if not known.any():
        return none
    if known.sum() < MIN_ROWS:
        warnings.warn(
            f"Only {known.sum()} rows have a redshift and the photo-z needs {MIN_ROWS}, so the "
            "model gives classes alone. Give redshift=None if that is what you want.",
            stacklevel=4,
        )
        return none
    return np.where(~known & (sample.classes == STAR), 0, sample.redshifts)
