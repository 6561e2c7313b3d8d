import contextlib
import queue

import pytest
from pyvo import samp


@pytest.fixture
def lockfile(tmp_path, monkeypatch):
    """Keep a test's hub apart from any that the user is running."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SAMP_HUB", f"std-lockurl:{(tmp_path / 'lock').as_uri()}")
    monkeypatch.setattr(samp.conf, "use_internet", False)
    return tmp_path / "lock"


@pytest.fixture
def hub(lockfile):
    server = samp.SAMPHubServer(addr="127.0.0.1", web_profile=False, pool_size=4)
    server.start()
    yield server
    server.stop()


class Peer(samp.SAMPIntegratedClient):
    """Another program, on pyvo alone, that records what it is sent."""

    def __init__(self):
        super().__init__("peer", addr="127.0.0.1")
        self.connect()
        self.inbox, self.refusal = queue.Queue(), None

    def take(self, *mtypes):
        for mtype in mtypes:
            self.bind_receive_message(mtype, self.record)

    def record(self, key, sender, call_id, mtype, parameters, extra):
        self.inbox.put(parameters)
        if call_id:
            status = "samp.error" if self.refusal else "samp.ok"
            self.ereply(call_id, status, {}, self.refusal and {"samp.errortxt": self.refusal})

    def next(self):
        return self.inbox.get(timeout=120)

    def ask(self, mtype, **parameters):
        """Call the other program that takes a message, and return its error or None."""
        (other,) = self.get_subscribed_clients(mtype)
        replies = queue.Queue()
        self.bind_receive_response("ask", lambda *arguments: replies.put(arguments[-1]))
        self.ecall(other, "ask", mtype, **parameters)
        return replies.get(timeout=120).get("samp.error", {}).get("samp.errortxt")


@pytest.fixture
def peer(hub):
    client = Peer()
    yield client
    with contextlib.suppress(OSError):
        client.disconnect()
