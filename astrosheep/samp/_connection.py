"""Send and receive tables and selections from Python."""

import contextlib
import queue
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from ..catalog._catalogue import as_table
from ._client import LOAD_FORMATS, Client, UnknownTableError, new_reference
from ._fetching import MAX_BYTES, fetch_table
from ._snapshot import Snapshot

_SELECT = "table.select.rowList"
_MAX_UNREAD = 32
_SETTLING_SECONDS = 5


class Connection(Client):
    """A link to TOPCAT and the other programs on the running SAMP hub.

    It listens on loopback only. Use it in a ``with`` block, or call `close`. Selections are by
    row number, so a table may gain columns, but must be sent again after any other change.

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

    Notes
    -----
    Tables are read as VOTable or FITS from ``file:`` and loopback ``http:`` URLs, with no proxy or
    redirect. A connection holds 32 unread tables and refuses more. It keeps the newest 32 unread
    selections, and ignores those in tables that it has not seen.
    """

    def __init__(self, name: str = "Python", *, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes, self._last_sent = max_bytes, -np.inf
        self._known: list[tuple[Snapshot, dict[str, str]]] = []
        self._tables: queue.Queue[Any] = queue.Queue()
        self._selections: queue.Queue[Any] = queue.Queue()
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
        self._known.append((Snapshot(as_table(table)), {"table-id": reference["table-id"]}))
        self._send_table(table, reference, to, format, timeout)
        self._last_sent = time.monotonic()

    def send_selection(
        self, table: Table, rows: ArrayLike, *, to: str | None = None, timeout: float = 300
    ) -> None:
        """Select rows of a table in the programs that have it.

        Parameters
        ----------
        table : `~astropy.table.Table`
            A table that this connection sent or received.
        rows : array-like
            Booleans, of which a masked one is not selected, or row numbers.
        to : str, optional
            A program's name. By default, all that take selections.
        timeout : float, optional
            The seconds to wait for each program.

        Raises
        ------
        ValueError
            If the table was sorted or edited after it was shared.
        """
        known = [
            (snapshot, ids) for snapshot, ids in self._known if snapshot.table is table and ids
        ]
        if not known:
            raise ValueError("Other programs do not know this table. Call send_table first.")
        snapshot, reference = known[-1]
        snapshot.check_unchanged()
        numbers = _row_numbers(len(table), rows).tolist()
        parameters = {**reference, "row-list": list(map(str, numbers))}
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

        The newest 32 wait to be read. Those of tables that this connection has not seen are
        ignored.

        Parameters
        ----------
        timeout : float, optional
            The seconds to wait before raising `TimeoutError`. By default there is no limit.

        Returns
        -------
        table : `~astropy.table.Table`
            The table, which this connection sent or received.
        rows : `~numpy.ndarray`
            The numbers of the selected rows.

        Raises
        ------
        ValueError
            If the table was sorted or edited after it was shared.
        """
        snapshot, rows = self._next(self._selections, "selection", timeout)
        snapshot.check_unchanged()
        return snapshot.table, rows

    def _take_table(self, sender: str, mtype: str, parameters: dict[str, Any]) -> None:
        if self._tables.qsize() >= _MAX_UNREAD:
            raise ValueError(f"Python has yet to receive the last {_MAX_UNREAD} that were sent.")
        with _errors_also_to(self._tables):
            table = fetch_table(parameters.get("url", ""), LOAD_FORMATS[mtype], self._max_bytes)
            self._known.append((Snapshot(table), _identifiers(parameters)))
            self._tables.put(table)

    def _take_selection(self, sender: str, mtype: str, parameters: dict[str, Any]) -> None:
        named = _identifiers(parameters).items()
        known = [snapshot for snapshot, ids in self._known if named & ids.items()]
        if not known:
            raise UnknownTableError("The selection is of a table that Python has not seen.")
        if self._selections.qsize() >= _MAX_UNREAD:  # Aladin sends one at every change.
            with contextlib.suppress(queue.Empty):
                self._selections.get_nowait()
        with _errors_also_to(self._selections):
            rows = _row_numbers(known[-1].rows, np.array(parameters["row-list"], np.int64))
            self._selections.put((known[-1], rows))


@contextlib.contextmanager
def _errors_also_to(inbox: queue.Queue[Any]) -> Iterator[None]:
    """Let the reader of a queue see a failure, as well as the sender."""
    try:
        yield
    except Exception as error:
        inbox.put(error)
        raise


def _identifiers(parameters: dict[str, Any]) -> dict[str, str]:
    return {key: parameters[key] for key in ("table-id", "url") if key in parameters}


def _row_numbers(length: int, rows: ArrayLike) -> np.ndarray:
    rows = np.ma.atleast_1d(np.ma.asarray(rows))
    if rows.dtype == bool and rows.shape == (length,):
        return np.flatnonzero(rows.filled(False))
    numbers = np.asarray(rows.compressed())
    if numbers.size and (
        rows.dtype.kind not in "iu" or numbers.min() < 0 or numbers.max() >= length
    ):
        raise ValueError(f"Select with {length} booleans, or row numbers from 0 to {length - 1}.")
    return numbers.astype(np.int64)
