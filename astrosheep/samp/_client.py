"""Join a SAMP hub, send messages and answer them."""

import atexit
import collections
import contextlib
import functools
import math
import queue
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from astropy.table import Table
from pyvo import samp

from .. import catalog
from .._keys import as_ascii
from ..catalog._catalogue import as_table

# In the order that we would send them: only VOTable carries any text and every null.
LOAD_FORMATS = {"table.load.votable": "votable", "table.load.fits": "fits"}
START_A_HUB = "Start TOPCAT, which runs one, or the command samp_hub."

Handler = Callable[[str, str, dict[str, Any]], None]

_HUB_ERRORS = (OSError, samp.SAMPHubError, samp.SAMPProxyError, samp.SAMPClientError)
_KEPT_FILES = 8  # Some programs read a table only after they have acknowledged it.
_connecting = threading.Lock()  # Overlapping threads could restore each other's setting.


class UnknownTableError(ValueError):
    """A message about a table that this program does not have, as broadcasts often are."""


class Client:
    """Join the hub, and give each message in turn to the handler for its type.

    A handler takes the sender's id, the message type and the parameters. What it raises goes
    back to the sender as the reason for failure.
    """

    def __init__(self, name: str, description: str, handlers: Mapping[str, Handler]) -> None:
        self._handlers = handlers
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._files: collections.deque[Path] = collections.deque()
        self._closed = threading.Event()
        self._hub = samp.SAMPIntegratedClient(name, description, addr="127.0.0.1")
        try:
            # pyvo would contact google.com here. It has no switch but this process-wide one.
            with _connecting, samp.conf.set_temp("use_internet", False):
                self._hub.connect()
        except (*_HUB_ERRORS, KeyError):
            raise ConnectionError(f"No SAMP hub is running. {START_A_HUB}") from None
        self._folder = tempfile.mkdtemp(prefix="astrosheep-")
        atexit.register(self.close)
        self._hub.unbind_receive_call("client.env.get")  # It would hand out our environment.
        for mtype in handlers:
            self._hub.bind_receive_message(mtype, self._enqueue)
        threading.Thread(target=self._answer_messages, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Leave the hub, and remove the files of the tables that were sent."""
        if not self._closed.is_set():
            self._closed.set()
            atexit.unregister(self.close)
            self._messages.put(None)
            with contextlib.suppress(*_HUB_ERRORS):  # The hub may have gone first.
                self._hub.disconnect()
            shutil.rmtree(self._folder, ignore_errors=True)

    @contextlib.contextmanager
    def _live_hub(self) -> Iterator[samp.SAMPIntegratedClient]:
        """Yield the hub, and turn any failure to reach it into a ConnectionError."""
        if self._closed.is_set():
            raise ConnectionError("This SAMP connection is closed. Open a new one.")
        try:
            yield self._hub
        except samp.SAMPProxyError as error:
            raise ConnectionError(f"The SAMP hub says: {error.faultString}") from None
        except _HUB_ERRORS:
            raise ConnectionError(f"The SAMP hub has stopped. {START_A_HUB}") from None

    def _check_hub(self) -> None:
        with self._live_hub() as hub:
            hub.get_registered_clients()

    def _recipients(self, mtypes: list[str], to: str | None) -> dict[str, list[str]]:
        """Return the programs, or those of one name or id, with the message types they take."""
        found = collections.defaultdict(list)
        with self._live_hub() as hub:
            for mtype in mtypes:
                for client in hub.get_subscribed_clients(mtype):
                    if to is None or to == client or to.lower() == self._name_of(client).lower():
                        found[client].append(mtype)
        if not found:
            raise ConnectionError(
                f"No program {f'named {to!r} ' if to else ''}on the SAMP hub takes "
                f"{' or '.join(mtypes)}. Start TOPCAT, or connect it from its Interop menu."
            )
        return found

    def _name_of(self, client: str) -> str:
        return str(self._hub.get_metadata(client).get("samp.name", client))

    def _call(self, messages: Mapping[str, tuple[str, dict[str, Any]]], timeout: float) -> None:
        """Send each program its message, and then raise if any of them refused."""
        refusals = []
        for client, (mtype, parameters) in messages.items():
            with self._live_hub():
                name = self._name_of(client)
            try:
                reply = self._ask(client, {"samp.mtype": mtype, "samp.params": parameters}, timeout)
            except OSError as error:
                refusals.append(f"{name} did not answer {mtype}. {error}")
                continue
            if reply.get("samp.status") == samp.SAMP_STATUS_ERROR:
                reason = reply.get("samp.error", {}).get("samp.errortxt", "it gave no reason")
                refusals.append(f"{name} refused {mtype}: {reason}")
        if refusals:
            raise ConnectionError(" ".join(refusals))

    def _ask(self, client: str, message: dict[str, Any], timeout: float) -> dict[str, Any]:
        """Return a program's reply. In ``call_and_wait``, pyvo's hub can lose a very quick one."""
        tag = uuid.uuid4().hex
        replies: queue.Queue[Any] = queue.Queue()
        self._hub.bind_receive_response(tag, lambda *arguments: replies.put(arguments[-1]))
        try:
            with self._live_hub() as hub:
                hub.call(client, tag, message)
            return self._next(replies, "reply", timeout)
        finally:
            self._hub.unbind_receive_response(tag)

    def _next(self, inbox: queue.Queue[Any], what: str, timeout: float | None) -> Any:
        """Return a queue's next item, or raise it if it is an exception, while the hub runs."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            try:
                item = inbox.get(timeout=min(max(deadline - time.monotonic(), 0), 1))
            except queue.Empty:
                self._check_hub()
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"No {what} arrived in {timeout:g} s.") from None
            else:
                if isinstance(item, Exception):
                    raise item
                return item

    def _send_table(
        self,
        table: Table,
        reference: dict[str, str],
        to: str | None,
        format: str | None,
        timeout: float,
    ) -> None:
        """Send a table under the ``name`` and ``table-id`` in ``reference``."""
        mtypes = [mtype for mtype, kind in LOAD_FORMATS.items() if format in (None, kind)]
        if not mtypes:
            raise ValueError(f"format must be 'fits' or 'votable', not {format!r}.")
        save = functools.cache(functools.partial(self._save, as_table(table)))
        messages = {}
        for client, taken in self._recipients(mtypes, to).items():
            messages[client] = taken[0], {"url": save(LOAD_FORMATS[taken[0]]), **reference}
        self._call(messages, timeout)

    def _save(self, table: Table, format: str) -> str:
        path = Path(self._folder, f"{uuid.uuid4().hex}.{format}")
        catalog.write(table, path, format=format)
        self._files.append(path)
        if len(self._files) > _KEPT_FILES:
            with contextlib.suppress(OSError):
                self._files.popleft().unlink()
        return path.as_uri()

    def _enqueue(
        self, key: str, sender: str, call_id: str | None, mtype: str, parameters: Any, extra: Any
    ) -> None:
        self._messages.put((sender, call_id, mtype, parameters))

    def _answer_messages(self) -> None:
        for sender, call_id, mtype, parameters in iter(self._messages.get, None):
            reply: dict[str, Any] = {"samp.status": samp.SAMP_STATUS_OK, "samp.result": {}}
            reason, is_ours = None, True
            try:
                self._handlers[mtype](sender, mtype, parameters)
            except Exception as error:  # No message may stop us from answering the next.
                is_ours = not isinstance(error, UnknownTableError)
                reason = as_ascii(" ".join(str(error).split()) or type(error).__name__)
                reply = {
                    "samp.status": samp.SAMP_STATUS_ERROR,
                    "samp.error": {"samp.errortxt": reason},
                }
            with contextlib.suppress(ConnectionError), self._live_hub() as hub:
                if call_id is not None:
                    hub.reply(call_id, reply)
                elif reason and is_ours:  # A notification has no reply, so send a status message.
                    hub.enotify(sender, "samp.app.status", txt=reason)


def new_reference(name: str) -> dict[str, str]:
    """Return the parameters by which programs know a table that we send."""
    return {"name": as_ascii(name), "table-id": f"astrosheep-{uuid.uuid4().hex}"}
