"""The VEXAS estimator: training from the imputer to the stack, and prediction."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..._blocks import single_threaded_blas
from ..._checks import positive_number, whole_number
from ..._runtime import progress_bar, require
from ...catalog._columns import list_names
from ...photometry._inputs import Input
from ..estimator import Estimator, Parts, Prediction, Report
from ..held_out import HELD_OUT, held_out_scores, predict_all
from ..importances import importance_reports
from ..sample import Sample
from ..shares import reweight
from . import reports
from .auxiliary import add_auxiliary
from .features import FeatureSet
from .imputer import Imputer
from .learners import PAPER_TREES, MemberOptions, usual_patience
from .member_set import BLOCK_ROWS, MemberSet
from .members import MEMBERS, VETTING_MEMBER, WITHOUT_IMPUTATION
from .splitting import PAPER_SHARES, split_rows
from .stack import Stack

IMPUTER_WIDTHS = (64, 32, 64)
IMPUTER_EPOCHS = 150
IMPORTANCE_ROWS = 1000
MAX_VALIDATION_ROWS = 100_000  # Plenty to stop a learner, and for the stack's few weights.


@dataclass(eq=False, repr=False)
class Ensemble(Estimator):
    """The stack of the 32 members or, if ``settings["imputation"]`` is off, member 25 alone."""

    method = "vexas"
    table_options = ("auxiliary", "unlabelled")
    block_rows = BLOCK_ROWS

    member_set: MemberSet
    stack: Stack
    settings: dict[str, Any]
    reports: dict[str, Report]

    @classmethod
    def fit(
        cls,
        sample: Sample,
        *,
        seed: int,
        device: str,
        progress: bool,
        auxiliary: Sample | None = None,
        unlabelled: Sample | None = None,
        imputer: Imputer | str | os.PathLike[str] | None = None,
        split: Sequence[float] = PAPER_SHARES,
        rounds: int = 2,
        imputer_epochs: int = IMPUTER_EPOCHS,
        epochs: int = 10,
        neighbours: int = 15,
        trees: int = PAPER_TREES,
        patience: int | None = None,
        bins: int = 32,
        penalty: float = 1.0,
    ) -> Self:
        """Train the imputer, the members and the stack. The manual lists the options."""
        require("train", "torch", "catboost", "sklearn")
        training, validation, test = (sample[r] for r in split_rows(sample.classes, split, seed))
        if len(validation) > MAX_VALIDATION_ROWS:
            validation = validation.split(MAX_VALIDATION_ROWS / len(validation), seed)[1]
        patience = usual_patience(len(training)) if patience is None else patience
        counts = checked_counts(
            epochs=epochs, neighbours=neighbours, trees=trees, patience=patience, bins=bins
        )
        settings: dict[str, Any] = checked_counts(rounds=rounds, imputer_epochs=imputer_epochs)
        positive_number("penalty", penalty)
        FeatureSet.of(sample.inputs)  # Refuses too many bands before any work is done.
        options = MemberOptions(**counts, seed=int(seed) % 2**31, device=device)
        classes, found = np.unique(sample.classes).tolist(), {}

        bar = progress_bar("Training", len(MEMBERS) + 2, "steps", show=progress)
        with bar, single_threaded_blas():  # Threads would change the last digits.
            if imputer is None:
                imputer = _new_imputer([training, auxiliary, unlabelled], imputer_epochs, options)
            member_set = MemberSet(_checked_imputer(imputer, sample.inputs), classes, False)
            bar.update()
            plain = with_auxiliary = member_set.training_set(training)
            held_out = member_set.training_set(validation)
            if auxiliary:
                member_set.fit(VETTING_MEMBER, plain, held_out, options)
                enlarged, found["auxiliary"] = add_auxiliary(
                    member_set, training, held_out, auxiliary, options, rounds
                )
                member_set = replace(member_set, auxiliary=len(enlarged) > len(training))
                with_auxiliary = member_set.training_set(enlarged)
            for number, recipe in member_set.recipes.items():
                if recipe not in member_set.learners:
                    rows = with_auxiliary if recipe.auxiliary else plain
                    member_set.fit(number, rows, held_out, options)
                bar.update()
            member_probabilities = member_set.member_probabilities(
                validation.values, member_set.distinct
            )
            stack = Stack.fit(member_probabilities, validation, penalty=penalty, seed=options.seed)

            settings |= counts | {"split": [*map(float, split)], "penalty": float(penalty)}
            settings |= {"classes": classes, "auxiliary": member_set.auxiliary, "imputation": True}
            settings["scored_on"] = "test" if test else "validation"
            ensemble = cls(member_set, stack, settings, found)
            ensemble.reports |= ensemble._reports_on(test or validation, options.seed)
        return ensemble

    def predict(self, values: np.ndarray, log_odds: np.ndarray | None = None) -> Prediction:
        """Answer for a block of inputs x rows."""
        if self.settings["imputation"]:
            member_probabilities = self.member_set.member_probabilities(values, self.stack.members)
            probabilities = self.stack(member_probabilities, values.shape[1])
        else:
            (probabilities,) = self.member_set.member_probabilities(
                values, [WITHOUT_IMPUTATION]
            ).values()
        probabilities = reweight(probabilities, log_odds)
        return Prediction(probabilities, probabilities.argmax(axis=0))

    def scores(self, values: np.ndarray, truth: np.ndarray) -> dict[str, Report]:
        """Return the "members" and "confusion" reports for labelled rows."""
        member_probabilities = self.member_set.member_probabilities(values, MEMBERS)
        stacked = self.stack(member_probabilities, len(truth))
        return {
            "members": reports.member_scores(self.member_set, member_probabilities, stacked, truth),
            "confusion": reports.confusion(truth, stacked.argmax(axis=0)),
        }

    def _reports_on(self, sample: Sample, seed: int) -> dict[str, Report]:
        return {
            **self.scores(sample.values, sample.classes),
            **importance_reports(self, sample, seed, IMPORTANCE_ROWS, by_input=False),
            HELD_OUT: held_out_scores(sample, predict_all(self, sample.values)),
            "stack": reports.stack_weights(self.member_set, self.stack),
            "importances": reports.importances(self.member_set, sample.values, seed),
            "imputation": self.member_set.imputer.scores,
        }

    def parts(self) -> Parts:
        """Return the arrays and trees of the imputer, the members and the stack."""
        stack = {"stack/weights": self.stack.weights, "stack/intercepts": self.stack.intercepts}
        return self.member_set.parts() | stack

    @classmethod
    def from_parts(
        cls,
        inputs: tuple[Input, ...],
        settings: dict[str, Any],
        reports: dict[str, Report],
        parts: Parts,
    ) -> Self:
        """Rebuild an ensemble."""
        imputer = Imputer.from_parts(inputs, reports, parts)
        member_set = MemberSet(imputer, settings["classes"], settings["auxiliary"])
        member_set.load(parts)
        stack = Stack(np.asarray(parts["stack/weights"]), np.asarray(parts["stack/intercepts"]))
        return cls(member_set, stack, settings, reports)


def checked_counts(**counts: int) -> dict[str, int]:
    """Return options that must be whole numbers above 0."""
    return {name: whole_number(name, count) for name, count in counts.items()}


def _new_imputer(samples: Sequence[Sample | None], epochs: int, options: MemberOptions) -> Imputer:
    from .networks import fit_imputer

    given = [sample for sample in samples if sample]
    return fit_imputer(
        given[0].inputs,
        np.hstack([sample.values for sample in given]),
        widths=IMPUTER_WIDTHS,
        epochs=epochs,
        seed=options.seed,
        device=options.device,
    )


def _checked_imputer(imputer: Imputer | str | os.PathLike[str], inputs: Sequence[Input]) -> Imputer:
    imputer = imputer if isinstance(imputer, Imputer) else Imputer.read(imputer)
    if [(i.name, i.softening) for i in imputer.inputs] != [(i.name, i.softening) for i in inputs]:
        raise ValueError(
            f"The imputer reads {list_names(item.name for item in imputer.inputs)}, but the model "
            f"would read {list_names(item.name for item in inputs)}. Train both on the same "
            "columns, or give the imputer's table as unlabelled=."
        )
    return imputer
