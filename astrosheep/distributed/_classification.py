"""Classify each partition of a Dask DataFrame or an LSDB catalogue, lazily."""

import contextlib
import pickle
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from astropy.table import Table
from dask import delayed
from distributed import get_client

from .._classify.classifier import Classifier
from .._classify.options import Options
from .._classify.plan import Plan
from .._models.model import ModelLike
from .._schema.population import PriorLike
from ..catalog._frames import frame_to_table, frame_with
from ..catalog._parts import is_path
from ..catalog._reading import read_chunks
from ._partitions import Partitions, as_collection, empty_partition, is_hats


def classify(
    source: Any,
    model: ModelLike = None,
    *,
    columns: Mapping[str, str] | None = None,
    population: str | None = None,
    prior: PriorLike = None,
    ignore: Iterable[str] = (),
    prefix: str = "",
    overwrite: bool = False,
    device: str = "cpu",
    like: Table | None = None,
) -> Any:
    """Add the columns of `astrosheep.classify` to a partitioned catalogue.

    Each task uses one thread, so Dask alone decides how many cores are busy.

    Parameters
    ----------
    source : dask.dataframe.DataFrame, lsdb.Catalog or path
        The photometry, or a HATS folder that holds it.
    model, columns, population, prior, ignore, prefix, overwrite
        As for `astrosheep.classify`. The first partition is computed now, to find the columns.
        A table with spectroscopic columns, or ``prior="estimate"``, also needs a sample of every
        partition, so persist a frame that is expensive to compute.
    device : {"cpu", "cuda"}, optional
        Where the workers run the model.
    like : `~astropy.table.Table`, optional
        A few rows of the catalogue. DataFrames have no units, so this table supplies them, and
        any record of dereddening. By default a HATS folder's own units are used.

    Returns
    -------
    dask.dataframe.DataFrame or lsdb.Catalog
        With the same index and partitions, and nulls where a table would have masks. Each
        partition has the metadata in its ``attrs``.

    Notes
    -----
    Each worker fetches the model once. For a HATS catalogue, create the Dask client before this
    call, or LSDB will put a copy of the model in every task.
    """
    options = Options(
        columns=columns,
        population=population,
        prior=prior,
        ignore=ignore,
        prefix=prefix,
        overwrite=overwrite,
        device=device,
        threads=1,
    )
    if like is None and is_path(source):
        like = next(read_chunks(source, rows=1))
    return classified(as_collection(source), model, options, like)


def classified(
    collection: Any,
    model: ModelLike,
    options: Options,
    like: Table | None,
    *,
    for_file: bool = False,
) -> Any:
    """Decide once, and return the partitions lazily classified."""
    partitions = Partitions(collection, like)
    plan = Plan.decide(partitions, model, options)
    classifier = Classifier(plan, partitions.head, options, for_file=for_file)
    meta = _classify_partition(empty_partition(collection), classifier)
    extra = {} if is_hats(collection) else {"enforce_metadata": False}
    shared = _on_workers(classifier, collection)
    return collection.map_partitions(_classify_partition, shared, meta=meta, **extra)


def _on_workers(classifier: Classifier, collection: Any) -> Any:
    """Return a classifier as one task that all partitions depend on.

    A worker then fetches it once, and, unlike scattered data, it outlives a dead worker.
    """
    if not is_hats(collection):
        return delayed(pickle.loads, pure=True)(pickle.dumps(classifier))
    with contextlib.suppress(ValueError):  # LSDB resolves futures only, which need a client.
        return get_client().submit(pickle.loads, pickle.dumps(classifier))
    return classifier


def _classify_partition(frame: pd.DataFrame, classifier: Classifier) -> pd.DataFrame:
    result = classifier(frame_to_table(frame, classifier.plan.reads), owned=True)
    kept = [str(name) for name in frame.columns if str(name) not in classifier.replaced]
    return frame_with(frame, result, classifier.names, [*kept, *classifier.names])
