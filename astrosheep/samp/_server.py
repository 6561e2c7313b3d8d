"""Classify each table that a program sends over SAMP, and send it back."""

import contextlib
from collections.abc import Callable
from typing import Any

from .._classify.classifier import classify
from .._classify.options import Options
from .._keys import as_ascii
from .._models.model import ModelLike, as_model
from ._client import LOAD_FORMATS, Client, new_reference
from ._fetching import MAX_BYTES, fetch_table

_REPLY_SECONDS = 120


class Server(Client):
    """A program named "astrosheep" on the SAMP hub, which returns tables classified.

    It works in the background from the moment that it is made, and listens on loopback only.
    If a table cannot be classified, its sender gets the reason.

    Parameters
    ----------
    model : Model, str or path-like, optional
        As for `~astrosheep.classify`.
    max_bytes : int, optional
        The size of the largest table that is accepted.
    report : callable, optional
        Called with a line of text about each table.
    **options
        The keywords of `~astrosheep.classify`.

    Raises
    ------
    ConnectionError
        If no hub is running.
    """

    def __init__(
        self,
        model: ModelLike = None,
        *,
        max_bytes: int = MAX_BYTES,
        report: Callable[[str], object] = print,
        **options: Any,
    ) -> None:
        self._model, self._options = model and as_model(model), vars(Options(**options))
        self._max_bytes, self._report = max_bytes, report
        description = "Send a table here, and it comes back with classes and redshifts"
        super().__init__("astrosheep", description, dict.fromkeys(LOAD_FORMATS, self._classify))

    def wait(self) -> None:
        """Block until the server is closed or the hub stops."""
        with contextlib.suppress(ConnectionError):
            while not self._closed.wait(1):
                self._check_hub()

    def _classify(self, sender: str, mtype: str, parameters: dict[str, Any]) -> None:
        name = str(parameters.get("name") or "table")
        try:
            table = fetch_table(parameters.get("url", ""), LOAD_FORMATS[mtype], self._max_bytes)
            result = classify(table, self._model, **self._options)
            reference = new_reference(f"{name} (classified)")
            self._send_table(result, reference, sender, None, _REPLY_SECONDS)
        except Exception as error:
            self._report(as_ascii(f"Could not return {name}: {error}"))
            raise
        self._report(as_ascii(f"Returned {name}: {len(result):,} rows."))
