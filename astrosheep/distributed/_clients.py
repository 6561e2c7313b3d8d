"""Connect to a cluster, and give a clear error if the connection is lost."""

import contextlib
from collections.abc import Iterator

from distributed import Client, KilledWorker
from distributed.client import FutureCancelledError

_CONNECT_SECONDS = 10


def connected(scheduler: str | Client) -> contextlib.AbstractContextManager[Client]:
    """Return a client that closes after use, unless it is the caller's."""
    if isinstance(scheduler, Client):
        return contextlib.nullcontext(scheduler)
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {scheduler}. Start one with 'dask scheduler', "
            "and give the address that it prints."
        ) from error


@contextlib.contextmanager
def working_on(source: object) -> Iterator[None]:
    """Turn the loss of a cluster into an error that names the input."""
    try:
        yield
    except (KilledWorker, FutureCancelledError) as error:
        raise ConnectionError(
            f"The cluster stopped, or its workers kept dying, on {source}. "
            "See their logs, then run again."
        ) from error
