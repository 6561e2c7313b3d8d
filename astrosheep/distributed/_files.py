"""Share many files among the workers of a Dask cluster."""

import pickle
from collections.abc import Iterable
from typing import Any

from distributed import Client, as_completed

from .._classify.batches import Batch, FileJob, pending_jobs
from .._models.model import Model, ModelLike
from .._runtime import progress_bar
from .._schema.summary import Summary
from ..catalog._atomic import PathLike
from ._clients import connected, working_on


def classify_files(
    sources: Iterable[PathLike],
    folder: PathLike,
    model: ModelLike = None,
    *,
    scheduler: str | Client,
    threads: int | None = None,
    progress: bool = True,
    **options: Any,
) -> Batch:
    """Run `astrosheep.classify_files` on a cluster, with a task for each file.

    Parameters
    ----------
    sources, folder, model, progress, **options
        As for `astrosheep.classify_files`. The workers must see the sources and the folder
        under the same paths as this process does. They are sent the model.
    scheduler : str or distributed.Client
        The address of a running scheduler, such as ``"tcp://127.0.0.1:8786"``, or a client.
    threads : int, optional
        For each file. The default is 1, since Dask gives every core a file.

    Returns
    -------
    `~astrosheep.Batch`
        The outputs ``written`` and ``skipped``, and the ``summary`` of those written.
    """
    with connected(scheduler) as client:
        loaded, jobs, batch = pending_jobs(sources, folder, model, **options)
        # As a task and not as scattered data, the model outlives any worker that holds it.
        shared = client.submit(pickle.loads, pickle.dumps(loaded))
        running = {client.submit(_run, job, shared, threads or 1, pure=False): job for job in jobs}
        try:
            with progress_bar("Classifying", len(jobs), "files", show=progress) as bar:
                for future in as_completed(running, loop=client.loop):
                    job = running.pop(future)
                    with working_on(job.source):
                        batch.add(job, future.result())
                    bar.update()
        finally:
            client.cancel(list(running))
    batch.written.sort()
    return batch


def _run(job: FileJob, model: Model | None, threads: int) -> Summary:
    return job.run(model, threads=threads)
