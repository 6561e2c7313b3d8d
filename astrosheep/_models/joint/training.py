"""Train the network: straight on the labels, or on what an ensemble of teachers says."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._checks import positive_number, whole_number
from ..._runtime import progress_bar
from ..estimator import MAX_WIDTH, Report
from ..sample import Sample
from ..torch_state import one_thread
from . import network as net
from .augmentation import Augmentation
from .distillation import distillation_set
from .losses import Labels
from .optimisation import Schedule, Trainer, new_network
from .scaling import fit_features

# By default a small table gets many epochs and a large one few, to stay near the usual steps.
MAX_EPOCHS, MIN_EPOCHS = 300, 60
USUAL_STEPS, MAX_STEPS = 2500, 20_000
MAX_VALIDATION_ROWS = 50_000
TEACHER_HIDDEN = (128,) * 5
STUDENT_STEPS = 15  # For each step of a teacher.
ALONE = {"dropout": 0.03, "redshift_weight": 0.6}
MAX_DECAY, DECAY_ROWS = 0.6, 3000  # A larger table needs less weight decay: it falls as 1 / rows.
# With no classes to learn, the redshifts are sharper for less noise and no dropout.
REDSHIFTS_ONLY, REDSHIFTS_ONLY_JITTER = {"dropout": 0.0}, 0.3
FINE_TUNING = {"rate": 0.001, "decay": 0.0, "dropout": 0.03}


@dataclass(frozen=True)
class NetworkOptions:
    """The checked options of `JointEstimator.fit`."""

    hidden: Sequence[int]
    epochs: int | None
    validation: float
    teachers: int
    start: net.Network | None
    smooth_redshifts: bool

    def __post_init__(self) -> None:
        if not (isinstance(self.hidden, Sequence) and self.hidden):
            raise ValueError(f"hidden must be a list of layer widths, not {self.hidden!r}.")
        for width in self.hidden:
            whole_number("Each width in hidden", width, most=MAX_WIDTH)
        if self.epochs is not None:
            whole_number("epochs", self.epochs)
        positive_number("validation", self.validation, most=0.5)
        if whole_number("teachers", self.teachers, 0, 24) and self.start:
            raise ValueError("teachers and start cannot be given together.")


class Training:
    """One run, from a sample to a network and a record of how it went."""

    def __init__(self, sample: Sample, options: NetworkOptions, seed: int, device: str) -> None:
        self._sample, self._options, self._seed, self._device = sample, options, seed, device
        self._rng = np.random.default_rng(seed)
        self._augmentation = Augmentation(sample.inputs, self._rng)
        self._features = fit_features(sample.inputs, sample.values)
        self._losses: list[list[float]] = []

    def run(self, *, redshifts: bool, progress: bool) -> net.Network:
        """Return the trained network."""
        options, count = self._options, net.SCALES.stop if redshifts else net.LOGITS.stop
        if options.teachers:
            each = self._schedule(None, decay=0.3)  # Averaging does the work of dropout.
            final = self._schedule(options.epochs, decay=0.01)
            final = final if options.epochs else replace(final, steps=STUDENT_STEPS * each.steps)
        else:
            decay = min(MAX_DECAY, DECAY_ROWS / len(self._sample))
            settings: dict[str, Any] = FINE_TUNING if options.start else ALONE | {"decay": decay}
            settings = settings if self._sample.has_classes else settings | REDSHIFTS_ONLY
            each = final = self._schedule(options.epochs, **settings)
        steps = options.teachers * each.steps + final.steps
        with one_thread(), progress_bar("Training", steps, "steps", show=progress) as bar:
            trainer = Trainer(self._device, count, self._seed, bar)
            if not options.teachers:
                return self._on_labels(trainer, options.hidden, final)
            teachers = [
                self._on_labels(trainer, TEACHER_HIDDEN, each, number)
                for number in range(options.teachers)
            ]
            draw = distillation_set(teachers, self._sample, self._augmentation, self._rng)
            student = new_network(self._features, self._sample, options.hidden, self._rng)
            return trainer.fit(student, draw, final)[0]

    def report(self) -> Report:
        """Return the validation loss of each network that saw the labels, as it trained."""
        rows = [
            (n, check, loss) for n, run in enumerate(self._losses) for check, loss in enumerate(run)
        ]
        return dict(
            zip(("network", "check", "loss"), map(list, zip(*rows, strict=True)), strict=True)
        )

    def split(self, number: int = 0) -> tuple[Sample, Sample]:
        """Return the rows from which one of the networks learns, and its validation rows."""
        share = min(self._options.validation, MAX_VALIDATION_ROWS / len(self._sample))
        return self._sample.split(share, self._seed + number)

    def _labels(self, sample: Sample) -> Labels:
        labels = Labels.of(sample)
        return labels.smoothed() if self._options.smooth_redshifts else labels

    def _schedule(self, epochs: int | None, **settings: Any) -> Schedule:
        rows = self._sample.n_sources
        batch_rows = 256 if rows < 2000 else 1024 if rows < 300_000 else 2048
        epoch = rows / batch_rows
        usual = min(max(USUAL_STEPS, MIN_EPOCHS * epoch), MAX_EPOCHS * epoch, MAX_STEPS)
        return Schedule(math.ceil(epochs * epoch if epochs else usual), batch_rows, **settings)

    def _on_labels(
        self, trainer: Trainer, hidden: Sequence[int], schedule: Schedule, number: int = 0
    ) -> net.Network:
        """Train and calibrate one network; each number holds out other rows."""
        rest, held_out = self.split(number)
        labels, draw_rows = self._labels(rest), rest.row_drawer(self._rng)
        jitter = 1.0 if rest.has_classes else REDSHIFTS_ONLY_JITTER

        def draw(count: int) -> tuple[np.ndarray, Labels]:
            rows = draw_rows(count)
            return self._augmentation(rest.values.take(rows, axis=1), jitter), labels(rows)

        rows = held_out.balanced_rows()
        values = held_out.values[:, rows]
        validation = (
            np.hstack([values, self._augmentation.gaps(values)]),
            self._labels(held_out).weighted(held_out.row_weights)(np.tile(rows, 2)),
        )
        start = self._options.start or new_network(self._features, rest, hidden, self._rng)
        network, losses = trainer.fit(start, draw, schedule, validation)
        self._losses.append(losses)
        return trainer.calibrate(network, *validation)
