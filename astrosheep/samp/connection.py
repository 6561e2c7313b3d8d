"""Send and receive tables and selections from Python."""

import contextlib
import queue
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from .client import LOAD_FORMATS, Client, new_reference
from .fetching import MAX_BYTES, fetch_table

_SELECT = "table.select.rowList"
_MAX_UNREAD = 32
_SETTLING_SECONDS = 5


class Connection(Client):
    """A link to TOPCAT and the other programs on the running SAMP hub.

    It listens on loopback only. Use it in a ``with`` block, or call `close`. It holds on to the
    tables that pass through it, so that selections can refer to them.

    Parameters
    ----------
    name : str, optional
        What other programs call this one. TOPCAT names the subsets that it receives after it.
    max_bytes : int, optional
        The size of the largest table that is accepted.

    Raises
    ------
    ConnectionError
        If no hub is running.
    """

    def __init__(self, name: str = "Python", *, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes, self._last_sent = max_bytes, -np.inf
        self._known: list[tuple[Table, dict[str, str]]] = []
        self._tables: queue.Queue[Any] = queue.Queue(_MAX_UNREAD)
        self._selections: queue.Queue[Any] = queue.Queue(_MAX_UNREAD)
        handlers = {**dict.fromkeys(LOAD_FORMATS, self._take_table), _SELECT: self._take_selection}
        super().__init__(name, "astrosheep in a Python session", handlers)

    def send_table(
        self,
        table: Table,
        name: str = "astrosheep",
        *,
        to: str | None = None,
        format: str | None = None,
        timeout: float = 300,
    ) -> None:
        """Send a table with its units, descriptions and UCDs, and wait until it is taken.

        Parameters
        ----------
        table : `~astropy.table.Table`
            The table.
        name : str, optional
            Its label in the other program.
        to : str, optional
            A program's name, such as ``"topcat"``. By default, all that take tables.
        format : {"votable", "fits"}, optional
            By default VOTable, for a program that takes it.
        timeout : float, optional
            The seconds to wait for each program.

        Raises
        ------
        ConnectionError
            If no program takes tables, or one refuses this one.
        """
        reference = new_reference(name)
        self._known.append((table, {"table-id": reference["table-id"]}))
        self._send_table(table, reference, to, format, timeout)
        self._last_sent = time.monotonic()

    def send_selection(
        self, table: Table, rows: ArrayLike, *, to: str | None = None, timeout: float = 300
    ) -> None:
        """Select rows of a table in the programs that have it.

        Parameters
        ----------
        table : `~astropy.table.Table`
            A table that this connection sent or received, with its rows in the same order.
        rows : array-like
            A boolean for each row, of which a masked one is not selected, or row numbers.
        to : str, optional
            A program's name. By default, all that take selections.
        timeout : float, optional
            The seconds to wait for each program.
        """
        reference = next((ids for known, ids in reversed(self._known) if known is table), None)
        if not reference:
            raise ValueError("Other programs do not know this table. Call send_table first.")
        parameters = {**reference, "row-list": list(map(str, _row_numbers(table, rows).tolist()))}
        messages = dict.fromkeys(self._recipients([_SELECT], to), (_SELECT, parameters))
        # TOPCAT acknowledges a table a moment before it can find it.
        while time.monotonic() < self._last_sent + _SETTLING_SECONDS:
            with contextlib.suppress(ConnectionError):
                return self._call(messages, timeout)
            time.sleep(0.2)
        return self._call(messages, timeout)

    def receive_table(self, *, timeout: float | None = None) -> Table:
        """Return the next table that another program sends, or has sent.

        Parameters
        ----------
        timeout : float, optional
            The seconds to wait before raising `TimeoutError`. By default there is no limit.

        Returns
        -------
        `~astropy.table.Table`
        """
        return self._next(self._tables, "table", timeout)

    def receive_selection(self, *, timeout: float | None = None) -> tuple[Table, np.ndarray]:
        """Return the next selection that another program sends, or has sent.

        Parameters
        ----------
        timeout : float, optional
            The seconds to wait before raising `TimeoutError`. By default there is no limit.

        Returns
        -------
        table : `~astropy.table.Table`
            The table, which this connection sent or received.
        rows : `~numpy.ndarray`
            The numbers of its selected rows.
        """
        return self._next(self._selections, "selection", timeout)

    def _take_table(self, sender: str, mtype: str, parameters: dict[str, Any]) -> None:
        with _delivery(self._tables) as deliver:
            table = fetch_table(parameters.get("url", ""), LOAD_FORMATS[mtype], self._max_bytes)
            self._known.append((table, _identifiers(parameters)))
            deliver(table)

    def _take_selection(self, sender: str, mtype: str, parameters: dict[str, Any]) -> None:
        with _delivery(self._selections) as deliver:
            named = _identifiers(parameters).items()
            table = next((t for t, ids in reversed(self._known) if named & ids.items()), None)
            if table is None:
                raise ValueError("The selection is of a table that this connection has not seen.")
            deliver((table, _row_numbers(table, np.array(parameters["row-list"], np.int64))))


@contextlib.contextmanager
def _delivery(inbox: queue.Queue[Any]) -> Iterator[Callable[[Any], None]]:
    """Yield the way to deliver an item; a failure goes both to the sender and to the reader."""
    if inbox.full():
        raise ValueError(f"Python has yet to receive the last {_MAX_UNREAD} that were sent.")
    try:
        yield inbox.put
    except Exception as error:
        inbox.put(error)
        raise


def _identifiers(parameters: dict[str, Any]) -> dict[str, str]:
    return {key: parameters[key] for key in ("table-id", "url") if key in parameters}


def _row_numbers(table: Table, rows: ArrayLike) -> np.ndarray:
    rows = np.ma.atleast_1d(np.ma.asarray(rows))
    if rows.dtype == bool and rows.shape == (len(table),):
        return np.flatnonzero(rows.filled(False))
    numbers = np.asarray(rows.compressed())
    if numbers.size and (
        rows.dtype.kind not in "iu" or numbers.min() < 0 or numbers.max() >= len(table)
    ):
        raise ValueError(
            f"Select with {len(table)} booleans, or row numbers from 0 to {len(table) - 1}."
        )
    return numbers
