"""From labelled tables and options to a model."""

import inspect
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from astropy import units as u
from astropy.table import Table

from .._checks import number_between, positive_number, whole_number
from .._models.class_counts import ClassCounts
from .._models.devices import choose_device
from .._models.estimator import Estimator, estimator_class
from .._models.field.profile import TrainingProfile
from .._models.held_out import HELD_OUT, held_out_scores, predict_all, score_rows
from .._models.model import PRETRAINED, Model, ModelLike, as_model
from .._models.population_model import PopulationModel
from .._models.ranges import SafeRanges
from .._models.sample import Sample, even_subset
from .._schema.classes import CLASSES, GALAXY, UNLABELLED
from .._schema.population import FIELD, TARGETS
from .._schema.terms import DUST, checked_terms
from .._version import __version__
from ..catalog._catalogue import Source, as_table, tables_of
from ..catalog._columns import list_names
from ..photometry._plan import ColumnPlan
from ..sky._area import FULL_SKY, covered_area
from ..sky._dust import read_photometry
from .samples import Weights, can_deredden, direction_of, find_label, read_sample, usable_inputs

MIN_ROWS_OF_A_CLASS = 2
MIN_REDSHIFTS = 20  # For a model of redshifts alone.
MAX_HOLDOUT = 0.9
_MEAN_ROWS = 20_000
GPU_ROWS = 200_000


def train(
    table: Source,
    method: str = "joint",
    *,
    label: str | None = "class",
    redshift: str | None = "redshift",
    magnitudes: Sequence[str] | None = None,
    fluxes: Sequence[str] | None = None,
    extra: Sequence[str] | None = None,
    weights: Weights = None,
    holdout: float | None = None,
    prior: Mapping[str, float] | None = None,
    catalogue: Source | None = None,
    area: float | None = None,
    start: ModelLike = None,
    ignore: Iterable[str] = (),
    seed: int = 0,
    device: str = "auto",
    progress: bool = True,
    **options: Any,
) -> Model:
    """Train a model on a labelled catalogue.

    Parameters
    ----------
    table : `~astropy.table.Table`, DataFrame, path or list of them
        Photometry and labels. Rows with no label or too little photometry are ignored.
        Several tables may differ in their columns and their class mix.
    method : {"joint", "sheep", "vexas"}
        Our own network, or the pipeline of either paper.
    label : str or None
        The column of GALAXY, QSO and STAR, in any letter case. With None, or a table that has
        redshifts and no ``class``, every row is a galaxy and the model gives redshifts alone.
        A table with quasars or stars in another column is refused, unless you name it or give None.
    redshift : str or None
        The spectroscopic redshift's column. With None, or a table that has no such
        column, the model classifies and gives no redshifts.
    magnitudes, fluxes : list of str, optional
        Columns, from blue to red, to use instead of those that are detected automatically.
    extra : list of str, optional
        Further columns to use that are not bands.
    weights : str or array-like, optional
        A column, or a number for each row of all the tables in turn. They apply to the class, the
        redshift and the class mix. Only their ratios matter, 0 leaves a row out, and a missing or
        negative weight on a labelled row is an error.
    holdout : float, optional
        The fraction of each class to hold out for scoring. By default the scores are
        those on the method's own validation rows.
    prior : dict, optional
        The class mix of the spectroscopic sample. The default is that of all the rows together.
    catalogue : `~astropy.table.Table`, optional
        A whole field of the survey, with no labels, to calibrate the model to. It also sets the
        safe magnitudes, as those with at least one training row per thousand of its rows. For a
        model of galaxies only, that is all it does.
    area : float, optional
        The square degrees that ``catalogue`` covers. By default this is measured from its
        positions. For a random fraction of a field, give that fraction of the area.
    start : Model, str or path-like, optional
        A "joint" model to fine-tune: its file, or a pretrained one's name such as "sdss".
    ignore : list of str, optional
        With "dust", a table that has no extinction of its own is not corrected by the map, here
        or when the model classifies. The other terms of `classify` play no part in training.
    seed : int
        The same seed and table give the same model, on one machine's CPU with the same libraries.
    device : {"auto", "cpu", "cuda"}
        "auto" uses a GPU, if there is one, for a large table.
    progress : bool
        Whether to show a progress bar on a terminal.
    **options
        The method's own, listed on its page of the manual.

    Returns
    -------
    Model
        Its ``training["scores"]`` lists the scores as [metric, subset, value, rows], and
        ``training["scored_on"]`` is "holdout" or "validation".

    Raises
    ------
    ValueError
        If the table has no usable columns, unknown labels, bad weights or too few rows.
    """
    tables = tables_of(table)
    named = {"magnitudes": magnitudes, "fluxes": fluxes, "extra": extra}
    estimator_type = checked_method(method, options, seed, holdout)
    if base := starting_model(start, method, named):
        options["start"] = base.estimator
    if catalogue is not None and method == "joint":  # A small sample's walls are not the field's.
        options.setdefault("smooth_redshifts", True)
    if catalogue is None and area is not None:
        raise ValueError("area= is that of the field in catalogue=. Give both.")

    inputs = base.inputs if base else usable_inputs(tables, **named)
    label = find_label(tables, label, redshift)
    dust = DUST not in checked_terms(ignore) and can_deredden(tables, inputs)
    reading: dict[str, Any] = {"label": label, "redshift": redshift, "dust": dust}
    sample = read_sample(tables, inputs, weights=weights, prior=prior, **reading)
    sample = check_trainable(sample[sample.classes != UNLABELLED], label, method)
    unseen = None
    if holdout:
        sample, unseen = sample.split(holdout, seed)
        check_trainable(sample, label, method, f" once holdout={holdout:g} is kept out")
    for name in options.keys() & estimator_type.table_options:
        if options[name] is not None:
            given = [as_table(options[name])]
            options[name] = read_sample(given, inputs, **reading)
    field = None
    if catalogue is not None:
        catalogue = as_table(catalogue)
        field = read_photometry(catalogue, ColumnPlan.match(catalogue, inputs), dust=dust)
        area = field_area(catalogue, area) if sample.has_classes else None
    ranges = SafeRanges.fit(inputs, sample.values, field)

    seed, device = int(seed), choose_device(device, gpu_pays=len(sample) >= GPU_ROWS)
    estimator = estimator_type.fit(sample, seed=seed, device=device, progress=progress, **options)
    record = {"version": __version__, "seed": seed, "device": device, "rows": _counts(sample)}
    record |= {"dereddened": dust} | _scores(estimator, unseen)
    if direction := direction_of(tables if catalogue is None else [catalogue]):
        record["direction"] = list(direction)
    if sample.has_classes:
        record["mean_probabilities"] = _mean_probabilities(estimator, sample)
    if weights is not None:
        record["weighted"] = True
    if base:
        ranges = ranges.joined(base.ranges, sample.values)
        record["start"] = base.checksum
    targets = PopulationModel(estimator, ranges, sample.prior, ClassCounts.fit(sample))
    model = Model(inputs, {TARGETS: targets}, record, profile=TrainingProfile.fit(sample))
    return model if field is None or not area else _calibrated(model, sample, field, area, seed)


def checked_method(
    method: str, options: Mapping[str, Any], seed: int, holdout: float | None
) -> type[Estimator]:
    """Return a method's estimator, or raise if it does not take these options."""
    whole_number("seed", seed, 0, 2**32 - 1)
    number_between("holdout", holdout or 0, 0, MAX_HOLDOUT)
    estimator_type, common = estimator_class(method), ("sample", "seed", "device", "progress")
    known = [
        name for name in inspect.signature(estimator_type.fit).parameters if name not in common
    ]
    if unknown := [name for name in options if name not in known]:
        raise ValueError(
            f"Method {method!r} has no option {list_names(unknown)}; "
            f"its options are {list_names(known)}."
        )
    return estimator_type


def starting_model(start: ModelLike, method: str, named: Mapping[str, Any]) -> Model | None:
    """Return the model to fine-tune, if any; ``named`` has the user's own columns."""
    if start is None:
        return None
    if isinstance(start, str) and not (start in PRETRAINED or Path(start).expanduser().exists()):
        raise FileNotFoundError(
            f"start={start!r} is neither a file nor a pretrained model ({list_names(PRETRAINED)})."
        )
    base = as_model(start)
    if any(named.values()) or not base.method == method == "joint":
        raise ValueError("start= fine-tunes a joint model, on the columns that it has.")
    return base


def _mean_probabilities(estimator: Estimator, sample: Sample) -> list[float]:
    """Return the mix that a model sees in its own training rows, which anchors a fitted mix."""
    rows = even_subset(sample.classes, _MEAN_ROWS)
    probabilities = estimator.probabilities(sample.values[:, rows])
    return np.average(probabilities, axis=1, weights=sample.weights[rows]).round(6).tolist()


def _scores(estimator: Estimator, unseen: Sample | None) -> dict[str, Any]:
    """Return the record of scores: on the rows that were kept out, or else the method's own."""
    report, rows = estimator.reports.pop(HELD_OUT, None), "validation"
    if unseen is not None:
        report, rows = held_out_scores(unseen, predict_all(estimator, unseen.values)), "holdout"
    if report is None:
        return {}
    return {"scores": score_rows(report), "scored_on": rows}


def _calibrated(model: Model, sample: Sample, field: np.ndarray, area: float, seed: int) -> Model:
    from .._models.field.fitting import SparseFieldError, fit_field

    try:
        calibrated, detector = fit_field(model.estimator, sample, field, area, model.ranges, seed)
    except SparseFieldError as error:
        warnings.warn(f"{error} It was used only to set the safe magnitudes.", stacklevel=3)
        return model
    return replace(
        model, by_population={FIELD: calibrated, **model.by_population}, detector=detector
    )


def field_area(catalogue: Table, area: float | None) -> float:
    """Return the square degrees that a catalogue covers, as given or by its positions."""
    if isinstance(area, u.Quantity):
        area = area.to_value(u.deg**2)
    if area is None and (area := covered_area(catalogue)) is None:
        raise ValueError(
            "The catalogue has too few positions to measure its area. Give the area in "
            "square degrees, as area= (--area)."
        )
    return positive_number("area", area, most=FULL_SKY)


def check_trainable(sample: Sample, label: str | None, method: str, when: str = "") -> Sample:
    """Return the labelled rows that a model can learn from, or raise if they are too few."""
    counts, known = _counts(sample), np.isfinite(sample.redshifts)
    if label is None or (known.any() and (sample.classes == GALAXY).all()):
        if known.sum() < MIN_REDSHIFTS:
            raise ValueError(
                f"A model of galaxies alone needs {MIN_REDSHIFTS} rows that have a redshift and "
                f"photometry in two bands. The table has {known.sum()}{when}."
            )
        if method != "joint":
            raise ValueError(
                f"Method {method!r} needs at least two classes. For galaxies alone, method "
                "'joint' gives a model of redshifts."
            )
        return sample[known]
    present = [count for count in counts.values() if count]
    if len(present) < 2 or min(present) < MIN_ROWS_OF_A_CLASS:
        found = ", ".join(f"{count} {name}" for name, count in counts.items())
        raise ValueError(
            f"Training needs at least two classes, each with {MIN_ROWS_OF_A_CLASS} rows or more "
            f"that have photometry in two bands. Column {label!r} has {found}{when}."
        )
    return sample


def _counts(sample: Sample) -> dict[str, int]:
    counts = np.bincount(sample.classes, minlength=len(CLASSES))
    return dict(zip(CLASSES, counts.tolist(), strict=True))
