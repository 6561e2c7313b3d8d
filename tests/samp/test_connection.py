import functools
import http.server
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Column, MaskedColumn, QTable, Table
from hypothesis import given
from hypothesis import strategies as st
from pyvo import samp

import astrosheep
from astrosheep.samp import Connection
from astrosheep.samp._fetching import fetch_table
from astrosheep.samp._snapshot import Snapshot

VOTABLE, FITS, SELECT = "table.load.votable", "table.load.fits", "table.select.rowList"


@pytest.fixture
def table():
    ra = Column([1.5, 2, 3], unit="deg", description="Right ascension", meta={"ucd": "pos.eq.ra"})
    return Table({"ra": ra, "n": MaskedColumn([1, 2, 3], mask=[0, 1, 0])})


@pytest.fixture
def python(hub):
    with Connection() as connection:
        yield connection


@pytest.fixture
def site(tmp_path, table):
    """A loopback web server with one table, as TOPCAT has."""
    (tmp_path / "folder").mkdir()
    astrosheep.write(table, tmp_path / "t.vot")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_no_hub_says_what_to_start(lockfile):
    with pytest.raises(ConnectionError, match="Start TOPCAT"):
        Connection()


def test_send_a_table_and_link_selections(python, peer, table):
    peer.take(VOTABLE, FITS, SELECT)
    python.send_table(table, "Bo\N{LATIN SMALL LETTER O WITH DIAERESIS}tes", to="PEER")
    load = peer.next()
    path = Path(urlsplit(load["url"]).path)
    sent = Table.read(path, format="votable")
    assert (sent["ra"].unit, sent["ra"].description) == ("deg", "Right ascension")
    assert (sent["ra"].meta["ucd"], sent["n"].tolist()) == ("pos.eq.ra", [1, None, 3])
    assert load["name"].isascii()

    for rows, expected in (table["n"] > 0, ["0", "2"]), ([1], ["1"]), ([], []):
        python.send_selection(table, rows)
        assert peer.next() == {"table-id": load["table-id"], "row-list": expected}
    assert peer.ask(SELECT, **{"table-id": load["table-id"], "row-list": ["2", "0"]}) is None
    same, rows = python.receive_selection(timeout=60)
    assert same is table
    assert rows.tolist() == [2, 0]
    python.close()
    assert not path.exists()


def test_receive_a_table_and_its_selection_by_url(python, peer, site):
    assert peer.ask(VOTABLE, url=f"{site}/t.vot") is None
    table = python.receive_table(timeout=60)
    assert (table["n"].tolist(), table["ra"].meta["ucd"]) == ([1, None, 3], "pos.eq.ra")
    assert peer.ask(SELECT, **{"url": f"{site}/t.vot", "row-list": []}) is None
    same, rows = python.receive_selection(timeout=60)
    assert len(same[rows]) == 0
    assert "from 0 to 2" in peer.ask(SELECT, **{"url": f"{site}/t.vot", "row-list": ["3"]})
    with pytest.raises(ValueError, match="from 0 to 2"):
        python.receive_selection(timeout=60)
    assert "not seen" in peer.ask(SELECT, **{"table-id": "other", "row-list": ["0"]})


@pytest.mark.parametrize("origin", ["sent", "received"])
def test_selections_survive_new_columns_and_are_refused_after_a_sort(
    python, peer, table, site, origin
):
    peer.take(VOTABLE, SELECT)
    if origin == "sent":
        python.send_table(table)
        reference = {"table-id": peer.next()["table-id"]}
    else:
        peer.ask(VOTABLE, **(reference := {"url": f"{site}/t.vot"}))
        table = python.receive_table(timeout=60)
    table["note"] = "new"
    peer.ask(SELECT, **reference, **{"row-list": ["0"]})
    same, rows = python.receive_selection(timeout=60)
    assert same["ra"][rows].tolist() == [1.5]
    python.send_selection(table, table["ra"] == 3)
    assert peer.next()["row-list"] == ["2"]

    peer.ask(SELECT, **reference, **{"row-list": ["0"]})  # It waits while the table changes.
    table.sort("ra", reverse=True)
    with pytest.raises(ValueError, match="send_table again"):
        python.receive_selection(timeout=60)
    with pytest.raises(ValueError, match="send_table again"):
        python.send_selection(table, [0])
    python.send_table(table)
    reference = {"table-id": peer.next()["table-id"]}
    python.send_selection(table, [0])
    assert peer.next() == {**reference, "row-list": ["0"]}


@given(st.permutations(range(4)), st.integers(0, 4), st.sampled_from(["at", "x", "pdf", "name"]))
def test_any_move_of_rows_is_noticed_in_a_column_of_any_kind(order, removed, kept):
    columns = {
        "at": SkyCoord([3, 1, 2, 4], [0, 0, 0, 0], unit="deg"),
        "x": MaskedColumn([1, 1, np.nan, np.nan], mask=[0, 1, 0, 1]),
        "pdf": np.arange(8.0).reshape(4, 2),
        "name": np.array(["a", None, "b", "c"], object),
    }
    table = QTable({kept: columns[kept], "id": np.arange(4)})
    snapshot = Snapshot(table)
    table["new"] = order
    snapshot.check_unchanged()
    table.sort("new")
    table.remove_rows(range(removed))
    table["id"] = np.arange(len(table))  # Numbering the rows afresh must not hide the move.
    if removed or order != sorted(order):
        with pytest.raises(ValueError, match="sorted or edited"):
            snapshot.check_unchanged()
    else:
        snapshot.check_unchanged()


def test_a_flood_of_selections_keeps_the_newest_of_our_tables(python, peer):
    peer.take(VOTABLE, "samp.app.status")
    python.send_table(Table({"n": np.arange(40)}))
    ours = peer.next()["table-id"]
    for row in range(40):
        peer.enotify_all(SELECT, **{"table-id": "another", "row-list": ["0"]})
        assert peer.ask(SELECT, **{"table-id": ours, "row-list": [str(row)]}) is None
    assert [python.receive_selection(timeout=60)[1].item() for _ in range(32)] == [*range(8, 40)]
    with pytest.raises(TimeoutError):
        python.receive_selection(timeout=0)
    assert peer.inbox.empty()  # The sender got no complaints.


def test_connecting_stays_on_this_machine_and_restores_pyvos_setting(hub, monkeypatch):
    monkeypatch.setattr(samp.conf, "use_internet", True)
    monkeypatch.setattr("pyvo.samp.utils.urlopen", lambda *_, **__: pytest.fail("It went out."))
    with Connection():
        assert samp.conf.use_internet
    hub.stop()
    with pytest.raises(ConnectionError):
        Connection()
    assert samp.conf.use_internet


def test_failures_to_send_say_why(python, peer, table):
    with pytest.raises(ConnectionError, match=r"No program on the SAMP hub takes"):
        python.send_table(table)
    with pytest.raises(ValueError, match="send_table first"):
        python.send_selection(table.copy(), [0])
    peer.take(FITS)
    peer.refusal = "out of memory"
    with pytest.raises(ConnectionError, match=r"peer refused table\.load\.fits: out of memory"):
        python.send_table(table)
    for rows in [True, False], [-1], np.array([0.5]):
        with pytest.raises(ValueError, match="3 booleans"):
            python.send_selection(table, rows)


def test_waiting_ends_with_the_timeout_or_the_hub(python, hub):
    with pytest.raises(TimeoutError, match="No table"):
        python.receive_table(timeout=0.01)
    hub.stop()
    with pytest.raises(ConnectionError, match="has stopped"):
        python.receive_selection()


def test_only_loopback_is_listened_on_and_the_environment_is_private(python, peer):
    assert python._hub.client.client.server_address[0] == "127.0.0.1"
    assert peer.get_subscribed_clients("client.env.get") == {}


@pytest.mark.parametrize(
    "url",
    [
        "http://catalogue.invalid/t.vot",
        "http://127.0.0.1@catalogue.invalid/t.vot",
        "http://127.0.0.1.invalid/t.vot",
        "file://catalogue.invalid/t.vot",
        "ftp://localhost/t.vot",
        "t.vot",
    ],
)
def test_other_urls_are_refused_unopened(url, monkeypatch):
    monkeypatch.setattr("astrosheep.samp._fetching._open", pytest.fail)
    with pytest.raises(ValueError, match="Only file: and loopback"):
        fetch_table(url, "votable", 10**6)


def test_limits_on_what_is_fetched(site, tmp_path):
    for url in f"{site}/t.vot", (tmp_path / "t.vot").as_uri():
        assert len(fetch_table(url, "votable", 10**6)) == 3
        with pytest.raises(ValueError, match="over the limit"):
            fetch_table(url, "votable", 100)
    with pytest.raises(ConnectionError, match="301"):
        fetch_table(f"{site}/folder", "votable", 10**6)
    with pytest.raises(FileNotFoundError):
        fetch_table(tmp_path.as_uri(), "votable", 10**6)
    linked = (
        f'<VOTABLE><RESOURCE><TABLE><DATA><BINARY><STREAM href="{site}/t.vot"/></BINARY></DATA>'
    )
    (tmp_path / "linked.vot").write_text(f"{linked}</TABLE></RESOURCE></VOTABLE>")
    with pytest.raises(ValueError, match="another address"):
        fetch_table(f"{site}/linked.vot", "votable", 10**6)


def test_a_selection_waits_for_a_table_that_is_still_loading(python, peer, table):
    peer.take(VOTABLE, SELECT)
    python.send_table(table)
    peer.refusal = "No table with that table-id is loaded"
    threading.Timer(0.3, setattr, [peer, "refusal", None]).start()
    python.send_selection(table, [1])
    assert peer.refusal is None


def test_a_reply_that_overtakes_the_hub_is_not_lost(python, peer, hub, table, monkeypatch):
    def launch_and_lag(launch=hub._launch_thread, **arguments):
        launch(**arguments)
        time.sleep(0.2)

    peer.take(VOTABLE)
    monkeypatch.setattr(hub, "_launch_thread", launch_and_lag)
    python.send_table(table, timeout=60)
    assert peer.next()["name"] == "astrosheep"


def test_a_silent_program_is_given_up_on(python, peer, table):
    peer.bind_receive_call(VOTABLE, lambda *arguments: None)
    with pytest.raises(ConnectionError, match="peer did not answer"):
        python.send_table(table, timeout=0.1)
