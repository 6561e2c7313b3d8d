"""Classify a table with a model of any method."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from astropy.table import Table

from .._blocks import even_block_rows, for_each_block, single_threaded_blas
from .._keys import KEYS
from .._models.devices import choose_device
from .._models.estimator import Estimator
from .._models.model import ModelLike
from .._schema.classes import CLASSES, PROBABILITY_COLUMNS, STAR
from .._schema.columns import CLASS_COLUMNS, RESULT_COLUMNS
from .._schema.flags import WarningFlag
from .._schema.population import PriorLike
from .._schema.result import Result
from ..catalog._catalogue import Catalogue, Source
from ..catalog._columns import list_names
from ..catalog._extending import clashing_names, with_columns
from ..catalog._new_columns import uninitialised
from ..catalog._rows import ColumnCopies
from ..photometry._cells import blank
from .options import Options
from .plan import Plan

# Below this, importing torch and starting CUDA take longer than the CPU needs for the work.
GPU_ROWS = 30_000_000
_CLASS_NAMES = np.array(CLASSES)


def classify(
    table: Source,
    model: ModelLike = None,
    *,
    columns: Mapping[str, str] | None = None,
    population: str | None = None,
    prior: PriorLike = None,
    ignore: Iterable[str] = (),
    prefix: str = "",
    overwrite: bool = False,
    device: str = "auto",
    threads: int | None = None,
) -> Table:
    """Add class probabilities, photometric redshifts and warning flags to a catalogue.

    Parameters
    ----------
    table : `~astropy.table.Table`, DataFrame or path
        The photometry. It is never changed.
    model : Model, str or path-like, optional
        A model, its file or a pretrained one's name. The default is the pretrained model whose
        filters the table has.
    columns : dict, optional
        Your column for each input with an unusual name, as in ``{"modelMag_u": "my_u"}``.
    population : {"field", "targets"}, optional
        Whether the rows are everything that a survey detected, or a spectroscopic sample. The
        default is "field", or "targets" for a table with spectroscopic classes or redshifts.
    prior : {"equal", "estimate"} or dict, optional
        The class mix within that population. The default is the model's own, which for a field
        is the number counts. "equal" gives every class the same odds at every magnitude, and
        "estimate" fits a mix to a table that was not selected by colour. Write a mix of your own
        as ``{"GALAXY": 0.7, "QSO": 0.05, "STAR": 0.25}``.
    ignore : list of {"dust", "position", "astrometry"}, optional
        Leave out the dust map, the density of stars by position, or Gaia's parallax and proper
        motion. Each is used by default wherever the columns allow.
    prefix : str
        Put before the names of the new columns and metadata.
    overwrite : bool
        Whether to replace an earlier result, and any other columns of the same names.
    device : {"auto", "cpu", "cuda"}
        "auto" uses a GPU only for a table large enough to repay starting it.
    threads : int, optional
        The default is one for each core, or ``OMP_NUM_THREADS`` if that is fewer.

    Returns
    -------
    `~astropy.table.Table` or DataFrame
        A copy of the rows, in the same order, with the new columns.

    Raises
    ------
    ValueError
        If the table lacks the model's photometry, or a new column's name is taken.

    Examples
    --------
    >>> import astrosheep
    >>> result = astrosheep.classify(astrosheep.simulate(1000, population="field"))
    >>> result.meta["AS_POP"]
    'field'
    """
    options = Options(
        columns=columns,
        population=population,
        prior=prior,
        ignore=ignore,
        prefix=prefix,
        overwrite=overwrite,
        device=device,
        threads=threads,
    )
    catalogue = Catalogue(table)
    whole = catalogue.read()
    with single_threaded_blas():  # Once for both steps.
        plan = Plan.decide(Catalogue(whole), model, options)
        classifier = Classifier(plan, whole, options, gpu_pays=len(whole) >= GPU_ROWS)
        result = classifier(whole, owned=catalogue.owned or catalogue.is_frame)
    return catalogue.as_given(result, classifier.names)


class Classifier:
    """Carries out a plan. Every route makes one and calls it on each chunk.

    Parameters
    ----------
    plan : Plan
    head : `~astropy.table.Table`
        The catalogue's first rows.
    options : Options
    gpu_pays : bool
        Whether ``device="auto"`` may choose a GPU.
    for_file : bool
        Whether ``overwrite`` was given for a file, and so must not cost a user's own column.

    Attributes
    ----------
    names : list of str
        The columns that are added.
    replaced : list of str
        The catalogue's columns that make way for them.
    """

    def __init__(
        self,
        plan: Plan,
        head: Table,
        options: Options,
        *,
        gpu_pays: bool = False,
        for_file: bool = False,
    ) -> None:
        self.plan, self.options = plan, options
        self._outputs = (*CLASS_COLUMNS, *plan.part.estimator.outputs)
        self._floats = [name for name in self._outputs if RESULT_COLUMNS[name].dtype == "f4"]
        view = Result(head, options.prefix)
        self.names = [view.name(name) for name in self._outputs]
        self.replaced = _replaced_columns(view, self.names, options.overwrite, for_file)
        self.device = choose_device(options.device, gpu_pays=gpu_pays)
        self._on_gpu: Estimator | None = None
        # An earlier result's keys all go with it, as do those of its p(z) and of a selection.
        stale = [key for key, info in KEYS.items() if info.of_result] if view.own_columns else []
        made = replace(plan.provenance, columns=self._outputs)
        self._meta = view.meta(dict.fromkeys(stale) | made.to_meta())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_on_gpu": None}

    def __call__(self, table: Table, *, owned: bool = False, threads: int | None = None) -> Table:
        """Return a chunk with the new columns. One that is ``owned`` by no user is not copied."""
        copies = None if owned else ColumnCopies(table)
        values = self._predict(table, copies, threads or self.options.threads)
        flags, view = values["warning_flag"], Result(table, self.options.prefix)
        unusable = np.flatnonzero(flags == WarningFlag.TOO_LITTLE_PHOTOMETRY)
        finished = {"warning_flag", *self._floats}
        columns = [
            view.new_column(name, values[name], unusable[:0] if name in finished else unusable)
            for name in self._outputs
        ]
        return with_columns(
            table,
            columns,
            self._meta,
            overwrite=True,
            without=self.replaced,
            owned=owned,
            copies=copies,
        )

    def _predict(
        self, table: Table, copies: ColumnCopies | None, threads: int | None
    ) -> dict[str, np.ndarray]:
        """Return the new columns as plain arrays, of which only floats are blank at flag 3."""
        part = self.plan.part
        if self.device != "cpu" and self._on_gpu is None:
            self._on_gpu = part.estimator.on_gpu(self.device)
        estimator, read = self._on_gpu or part.estimator, self.plan.reader(table)
        untrusted = None if self.plan.population.trusted else np.array([True])
        # One large array gets huge pages from the system, and fills faster than several small ones.
        floats = np.empty((len(self._floats), len(table)), np.float32)
        out = dict(zip(self._floats, floats, strict=True))
        for name in {*self._outputs} - {*self._floats}:
            out[name] = uninitialised((len(table),), RESULT_COLUMNS[name].dtype)

        def work(rows: slice) -> None:
            if copies:  # Here, the rows are fetched from memory once for both uses.
                copies.fill(rows)
            sources = read(rows)
            prediction = estimator.predict(sources.photometry.values, sources.log_odds)
            classes, probabilities = prediction.classes, prediction.probabilities
            dusty = None if sources.dusty is None else sources.dusty & (classes != STAR)
            out["warning_flag"][rows] = flags = part.ranges.flags(
                sources.photometry,
                [
                    (WarningFlag.OUTSIDE_COLOURS, prediction.unfamiliar),
                    (WarningFlag.UNKNOWN_POPULATION, untrusted),
                    (WarningFlag.DUSTY, dusty),
                ],
            )
            _CLASS_NAMES.take(classes, out=out["class_pred"][rows], mode="clip")
            chosen = classes.astype(np.intp) * len(classes) + np.arange(len(classes))
            out["confidence"][rows] = probabilities.take(chosen)
            named = dict(zip(PROBABILITY_COLUMNS, probabilities, strict=True))
            for name, values in (named | prediction.columns).items():
                out[name][rows] = values
            if not (usable := flags != WarningFlag.TOO_LITTLE_PHOTOMETRY).all():
                blank(floats[:, rows], usable)

        block_rows = even_block_rows(len(table), estimator.block_rows, threads)
        for_each_block(work, len(table), block_rows, threads)
        return out


def _replaced_columns(view: Result, names: list[str], overwrite: bool, for_file: bool) -> list[str]:
    """Return an earlier result's columns and any others in the way, or raise if they must stay."""
    clashes, earlier = clashing_names(view.table, names, overwrite=overwrite), view.own_columns
    if for_file and (users := [name for name in clashes if name not in earlier]):
        raise ValueError(
            f"The catalogue has its own {list_names(users)}, which is never replaced in a file. "
            "Rename the new columns with prefix= (--prefix)."
        )
    return [*clashes, *earlier]
