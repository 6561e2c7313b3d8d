"""Classify a table with a model of any method."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from astropy.table import Table

from .._blocks import for_each_block, single_threaded_blas
from .._models.devices import choose_device
from .._models.estimator import Estimator
from .._models.model import PRETRAINED, Model, ModelLike, as_model
from .._schema.classes import CLASSES, PROBABILITY_COLUMNS
from .._schema.columns import CLASS_COLUMNS, RESULT_COLUMNS
from .._schema.flags import WarningFlag
from .._schema.keys import KEYS
from .._schema.population import Population, PriorLike
from .._schema.provenance import Provenance, left_out_text
from .._schema.result import Result
from .._version import __version__
from ..catalog._columns import list_names, unset
from ..catalog._extending import ColumnCopies, clashing_names, with_columns
from ..catalog._sampling import RowSample, sample_of
from ..catalog._sources import Source, as_given, as_table, is_frame, is_path
from ..photometry._plan import ColumnPlan
from ..photometry._resolution import OtherSurveyError
from .options import Options
from .population import decide_population, estimator_and_ranges, least_flag, prior_ratio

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
        Whether the rows are whatever a survey detected, or sources chosen for spectra. By
        default the photometry tells, and it is "targets" only on clear evidence.
    prior : dict, optional
        The class mix within that population, as in ``{"GALAXY": 0.7, "QSO": 0.05, "STAR": 0.25}``.
        By default a field has the sky's, and the mix of targets is fitted. "field" means
        ``population="field"``, and "estimate" means the default.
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
        prefix=prefix,
        overwrite=overwrite,
        device=device,
        threads=threads,
    )
    whole = as_table(table)
    with single_threaded_blas():  # Once for both steps.
        classifier = Classifier(sample_of(whole), model, options)
        result = classifier(whole, owned=is_path(table) or is_frame(table))
    return as_given(table, result, classifier.names)


def model_and_reader(
    table: Table, model: ModelLike, columns: Mapping[str, str] | None
) -> tuple[Model, ColumnPlan]:
    """Return the model that was given, or else the pretrained one that reads most of a table."""
    if model is not None:
        given = as_model(model)
        return given, ColumnPlan.match(table, given.inputs, columns)
    fitting, refusals = dict[str, ColumnPlan](), []
    for name in PRETRAINED:
        try:
            fitting[name] = ColumnPlan.match(table, as_model(name).inputs, columns)
            if not fitting[name].left_out:  # No photometry remains for another model to read.
                break
        except OtherSurveyError as refusal:
            refusals.append(refusal)
        except ValueError:
            if not fitting:  # The table is this survey's, so another model would hide its fault.
                raise
    if not fitting:
        others = ", ".join(PRETRAINED[1:])
        raise ValueError(f"{refusals[0]} The other pretrained models ({others}) do not fit either.")

    def optical_inputs(name: str) -> int:
        return sum(fitting[name].inputs[index].is_optical for index in fitting[name].sources)

    reader = fitting[best := max(fitting, key=optical_inputs)]
    for name, other in fitting.items():
        for column in reader.left_out.keys() & other.columns if name != best else ():
            reader.left_out[column] = f"the {best} model was used, and model={name} would read this"
    return as_model(best), reader


class Classifier:
    """`classify`, with all that depends on the whole catalogue decided from a sample of it.

    Every route makes one and then calls it on each chunk, so all give the same answer.

    Parameters
    ----------
    sample : RowSample
        Rows from all through the catalogue.
    model, options
        As for `classify`.
    population : Population, optional
        One that was decided already, for a catalogue that this one is part of.
    for_file : bool
        Whether ``overwrite`` was given for a file, and so must not cost a user's own column.

    Attributes
    ----------
    reader : `~astrosheep.photometry.ColumnPlan`
        Which columns are read, and how.
    names : list of str
        The columns that are added.
    replaced : list of str
        The catalogue's columns that make way for them.
    """

    def __init__(
        self,
        sample: RowSample,
        model: ModelLike,
        options: Options,
        population: Population | None = None,
        *,
        for_file: bool = False,
    ) -> None:
        self.options = options
        self.model, self.reader = model_and_reader(sample.table, model, options.columns)
        self._outputs = (*CLASS_COLUMNS, *self.model.estimator.outputs)
        view = Result(sample.table, options.prefix)
        self.names = [view.name(name) for name in self._outputs]
        self.replaced = _replaced_columns(view, self.names, options.overwrite, for_file)
        self.device = choose_device(options.device, gpu_pays=sample.total >= GPU_ROWS)
        self.population = population or decide_population(
            self.model, self.reader.read(sample.table), sample, options
        )
        self._estimator, self._ranges = estimator_and_ranges(self.model, self.population)
        self._on_gpu: Estimator | None = None
        # An earlier result's keys all go with it, as do those of its p(z) and of a selection.
        stale = [key for key, info in KEYS.items() if info.of_result] if view.own_columns else []
        self._meta = view.meta(dict.fromkeys(stale) | self.provenance.to_meta())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_on_gpu": None, "_estimator": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._estimator = estimator_and_ranges(self.model, self.population)[0]

    def __call__(self, table: Table, *, owned: bool = False, threads: int | None = None) -> Table:
        """Return a chunk with the new columns. One that is ``owned`` by no user is not copied."""
        copies = None if owned else ColumnCopies(table)
        values = self._predict(table, copies, threads or self.options.threads)
        flags, view = values["warning_flag"], Result(table, self.options.prefix)
        unusable = np.flatnonzero(flags == WarningFlag.TOO_LITTLE_PHOTOMETRY)
        columns = [
            view.new_column(name, column, unusable[:0] if column is flags else unusable)
            for name, column in values.items()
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
        """Return the new columns as plain arrays, with no meaning in rows of flag 3."""
        if self.device != "cpu" and self._on_gpu is None:
            self._on_gpu = self._estimator.on_gpu(self.device)
        estimator = self._on_gpu or self._estimator
        arrays = self.reader.arrays(table)
        # One large array gets huge pages from the system, and fills faster than several small ones.
        floats = iter(np.empty((len(self._outputs), len(table)), np.float32))
        dtypes = {name: RESULT_COLUMNS[name].dtype for name in self._outputs}
        out = {n: next(floats) if t == "f4" else unset((len(table),), t) for n, t in dtypes.items()}

        def work(rows: slice) -> None:
            if copies:  # Here, the rows are fetched from memory once for both uses.
                copies.fill(rows)
            block = self.reader.block(arrays, rows)
            out["warning_flag"][rows] = self._ranges.flags(block, least_flag(self.population))
            ratio = prior_ratio(self.model, self.population, block.values)
            prediction = estimator.predict(block.values, ratio)
            classes, probabilities = prediction.classes, prediction.probabilities
            _CLASS_NAMES.take(classes, out=out["class_pred"][rows], mode="clip")
            chosen = classes.astype(np.intp) * len(classes) + np.arange(len(classes))
            out["confidence"][rows] = probabilities.take(chosen)
            named = dict(zip(PROBABILITY_COLUMNS, probabilities, strict=True))
            for name, values in (named | prediction.columns).items():
                out[name][rows] = values

        for_each_block(work, len(table), estimator.block_rows, threads)
        return out

    @property
    def provenance(self) -> Provenance:
        """What a result records of how it was made."""
        inputs, sources = self.model.inputs, self.reader.sources
        own = [inputs[index] for index in sources if not inputs[index].survey]
        dust = (term.column for source in sources.values() for term in source.extinction)
        return Provenance(
            version=__version__,
            method=self.model.method,
            model=self.model.checksum,
            model_name=self.model.training.get("name", ""),
            population=self.population,
            inputs={inputs[index].name: source.column for index, source in sources.items()},
            softenings={item.name: item.softening for item in own if item.kind == "flux"},
            extras=tuple(item.name for item in own if item.kind == "extra"),
            left_out=left_out_text(self.reader.left_out),
            extinction=tuple(dict.fromkeys(dust)),
            safe_range=self._ranges.reference,
            columns=self._outputs,
        )


def _replaced_columns(view: Result, names: list[str], overwrite: bool, for_file: bool) -> list[str]:
    """Return an earlier result's columns and any others in the way, or raise if they must stay."""
    clashes, earlier = clashing_names(view.table, names, overwrite=overwrite), view.own_columns
    if for_file and (users := [name for name in clashes if name not in earlier]):
        raise ValueError(
            f"The catalogue has its own {list_names(users)}, which a file never loses. "
            "Name the new columns apart with prefix= (--prefix)."
        )
    return [*clashes, *earlier]
