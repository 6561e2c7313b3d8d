"""Limits, cut replies and failures, on every service that they apply to."""

import subprocess
import sys
import time

import numpy as np
import pytest
from astropy.table import Table
from astroquery.vizier import conf as vizier_conf

from astrosheep import archives
from astrosheep.archives import ServiceError, TruncatedResultWarning, paging, service
from tests.archives import skies
from tests.archives.mocks import ERROR_PAGE, SkyServer, Tap, Vizier, XMatch, document, status
from tests.archives.skies import CENTER

ECHO = "<INFO name='QUERY' value=''>SELECT it</INFO><INFO name='PAGE' value='1'/>"
PAGED = [("sdss", SkyServer), ("wise", Tap), ("gaia", Tap), ("vexas", Tap)]
CONES = [*PAGED, ("wise", Vizier), ("gaia", Vizier)]
MATCHES = [*PAGED, ("wise", XMatch), ("gaia", XMatch)]


def positions(rows):
    return Table(skies.points(rows), names=("ra", "dec"))


@pytest.fixture
def archive(serve):
    """Return a mock with some sources, and the call that asks it."""

    def start(name, kind, rows, **limits):
        server = serve(kind, getattr(skies, name)(rows), **limits)

        def ask(center=CENTER, radius="5arcmin", **options):
            return getattr(archives, name)(center, radius, url=server.url, **options)

        return server, ask

    return start


@pytest.mark.parametrize(("name", "kind"), CONES)
def test_no_hidden_cap_and_a_limit_that_warns(archive, name, kind):
    _, ask = archive(name, kind, 51)
    assert len(whole := ask()) == len(ask(limit=51)) == 51
    with pytest.warns(TruncatedResultWarning, match="limit of 10"):
        cut = ask(limit=10)
    assert (len(cut), "AS_TRUNC" in cut.meta, "AS_TRUNC" in whole.meta) == (10, True, False)
    assert vizier_conf.row_limit == 50
    empty = ask((10, 10))
    assert (len(empty), empty.colnames) == (0, whole.colnames)


@pytest.mark.parametrize("marks_overflow", [True, False])
@pytest.mark.parametrize(("rows", "cap"), [(501, 500), (30, 7)])
@pytest.mark.parametrize(("name", "kind"), PAGED)
def test_the_rest_of_a_capped_reply_is_fetched(archive, name, kind, rows, cap, marks_overflow):
    result = archive(name, kind, rows, cap=cap, marks_overflow=marks_overflow)[1]()
    assert np.allclose(result.columns[2], skies.points(rows)[1], rtol=0, atol=1e-9)
    assert "AS_TRUNC" not in result.meta


@pytest.mark.parametrize("marks_overflow", [True, False])
def test_capped_xmatch_is_split(archive, marks_overflow):
    _, ask = archive("wise", XMatch, 501, cap=500, marks_overflow=marks_overflow)
    assert ask(positions(501), "1arcsec")["wise_matched"].all()


def test_capped_vizier_reply_is_reported(archive):
    with pytest.raises(ServiceError, match="overflow after 500 rows"):
        archive("gaia", Vizier, 501, cap=500)[1]()
    with pytest.warns(TruncatedResultWarning, match="may be truncated"):
        result = archive("gaia", Vizier, 501, cap=500, marks_overflow=False)[1]()
    assert "500 rows" in result.meta["AS_TRUNC"]


@pytest.mark.parametrize("marks_overflow", [True, False])
def test_service_that_ignores_the_paging_condition(archive, marks_overflow):
    server, ask = archive("gaia", Tap, 501, cap=500, marks_overflow=marks_overflow)
    run = server.run
    server.run = lambda sql: run(sql.replace("source_id >", "0 <"))
    if marks_overflow:
        with pytest.raises(ServiceError, match="overflow"):
            ask()
    else:
        with pytest.warns(TruncatedResultWarning):
            assert len(set(result := ask()["source_id"])) == len(result) == 500
    assert len(server.requests) == 2


@pytest.mark.parametrize(("name", "kind"), MATCHES)
def test_positions_come_back_in_order_from_a_server_that_refuses_2_kb(archive, name, kind):
    server, ask = archive(name, kind, 100, max_request=2048)
    for rows in (10, 100):
        table = positions(rows)[::-1]
        table["dec"][1] += 1
        result = ask(table, "1arcsec")
        assert result[f"{name}_matched"].tolist() == [row != 1 for row in range(rows)]
        assert np.array_equal(result["ra"], table["ra"])
        assert result["separation"].max() < 1e-3
    server.max_request = 10
    with pytest.raises(ServiceError, match="over this server's size"):
        ask(table, "1arcsec")


@pytest.mark.parametrize(("name", "kind"), MATCHES)
def test_error_page_is_not_no_match(archive, name, kind):
    server, ask = archive(name, kind, 3)
    server.faults["all"] = 200, ERROR_PAGE
    with pytest.raises(ServiceError, match="The database is resting"):
        ask(positions(3), "1arcsec")
    server.faults.clear()
    found = ask(table := positions(3), "1arcsec")
    table["dec"] += 10
    missed = ask(table, "1arcsec")
    assert found[f"{name}_matched"].all()
    assert missed.colnames == found.colnames
    assert all(missed[column].mask.all() for column in missed.colnames[2:-1])


@pytest.mark.parametrize(("name", "kind"), MATCHES)
def test_failed_batch_is_retried_or_named_and_the_rerun_resumes(archive, name, kind):
    server, ask = archive(name, kind, 30)
    table = positions(30)
    table["dec"][15:18] += 1
    table["dec"][25:28] += 1

    def match():
        server.requests.clear()
        return ask(table, "1arcsec", batch_size=10)

    clean = match()
    asked = list(server.requests)
    second = len(asked) - 2  # The last two batches find less, so take one request each.
    server.faults = {second + 1: (504, b"Gateway is tired")}
    assert match().pformat() == clean.pformat()
    assert len(server.requests) == len(asked) + 1

    server.faults = {second + n: (504, b"Gateway is tired") for n in range(1, 9)}
    with pytest.raises(ServiceError, match=r"at 127.*504.*tired. Tried 4 .*batch 2 of 3.*kept"):
        match()
    server.faults = {}
    resumed = match()
    assert (resumed.pformat(), resumed.dtype) == (clean.pformat(), clean.dtype)
    assert resumed.meta["AS_QUERY"] == clean.meta["AS_QUERY"]
    assert asked[name == "vexas"] not in server.requests  # VEXAS first looks up its columns.
    assert not list(paging.cache_folder().iterdir())


@pytest.mark.parametrize(("name", "kind"), MATCHES)
def test_403_is_never_retried(archive, name, kind):
    server, ask = archive(name, kind, 3)
    server.faults["all"] = 403, b"<html><body>Too many jobs: you exceed 5 a minute</body></html>"
    with pytest.raises(ServiceError, match=r"403.*Too many jobs"):
        ask(positions(3), "1arcsec")
    assert len(server.requests) == 1


@pytest.mark.parametrize(("name", "kind"), [("sdss", SkyServer), ("gaia", Tap), ("wise", Vizier)])
def test_timeout(archive, name, kind):
    server, ask = archive(name, kind, 3)
    server.faults["all"] = lambda: time.sleep(1) or (200, b"")
    with pytest.raises(ServiceError, match=r"timed out\. Tried 4 times"):
        ask(timeout=0.02)


@pytest.mark.parametrize(("name", "kind"), [("sdss", SkyServer), ("gaia", Tap)])
@pytest.mark.parametrize("declared", [True, False])
def test_reply_that_breaks_off_is_asked_for_again(archive, name, kind, declared):
    server, ask = archive(name, kind, 9)
    answer = server.answer

    def breaks_once(*request):
        server.answer, body = answer, answer(*request)[1]
        return 200, body[:-150], {"Content-Length": len(body)} if declared else {}

    server.answer = breaks_once
    assert len(ask()) == 9
    assert server.requests[0] == server.requests[1]


def test_closed_port_and_bad_address(archive):
    server, ask = archive("gaia", Tap, 1)
    server.close()
    with pytest.raises(ServiceError, match=r"Gaia TAP at 127.*refused"):
        ask()
    with pytest.raises(ValueError, match="http"):
        archives.gaia(CENTER, "1arcmin", url="file:///tap")


@pytest.mark.parametrize(
    ("kind", "reply", "reason"),
    [
        (SkyServer, (200, b'#Table1\nerror_message\n"Invalid column name"'), "Invalid column name"),
        (SkyServer, (200, b""), "no reason given"),
        (SkyServer, (400, b"\x1b[2Jbad\x07 news"), r": \[2Jbad news\.$"),
        (Tap, (200, document(status("ERROR", "a < b is not ADQL"))), "a < b is not ADQL"),
        (Tap, (400, document(status("ERROR", "Job timeout"))), "400.*Job timeout"),
        (Tap, (400, document(ECHO + status("ERROR", "Bad"))), r"Request: Bad\.$"),
        (Tap, (200, document(status("OK"))), "did not send a table"),
    ],
)
def test_refusals_give_the_servers_words(archive, kind, reply, reason):
    server, ask = archive("sdss" if kind is SkyServer else "gaia", kind, 1)
    server.faults["all"] = reply
    with pytest.raises(ServiceError, match=reason):
        ask()
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("name", "kind", "file", "reason"),
    [
        ("wise", Tap, "irsa_error.vot", "wrong or missing coordinate"),
        ("gaia", Tap, "tap_error_synthetic.vot", "refused the query: ERROR"),
        ("gaia", Tap, "vizier_error.vot", "not currently reachable"),
        ("wise", Vizier, "vizier_error.vot", "not currently reachable"),
        ("gaia", Tap, "irsa_2mass_cone.vot", "no column 'source_id'"),
        ("gaia", Tap, "gaia_uws_jobs.xml", "did not send a table"),
        ("gaia", Vizier, "simbad_overflow.vot", "overflow"),
        ("sdss", SkyServer, "skyserver_photo.csv", "did not send the table asked for"),
    ],
)
def test_recorded_replies_that_are_not_the_answer(archive, shared, name, kind, file, reason):
    server, ask = archive(name, kind, 1)
    server.faults["all"] = 200, (shared / "replies" / file).read_bytes()
    with pytest.raises(ServiceError, match=reason):
        ask()


def test_waits_that_the_server_asks_for(archive, monkeypatch):
    server, ask = archive("sdss", SkyServer, 1)
    monkeypatch.setattr(service.time, "sleep", (waits := []).append)
    server.faults = {
        1: (429, b"", {"Retry-After": 7}),
        2: (503, b"", {"Retry-After": 9999}),
        3: (200, b"#Table1\nerror_message\nMaximum 60 queries allowed per minute"),
    }
    assert len(ask()) == 1
    assert waits == [7, 60, pytest.approx(20.1)]


def test_skyserver_gets_60_requests_a_minute_across_calls(archive, monkeypatch):
    server, ask = archive("sdss", SkyServer, 0)
    server.faults["all"] = 200, b"#Table1\n"
    monkeypatch.setattr(service.time, "sleep", (waits := []).append)
    monkeypatch.setattr(service, "MINUTE", 1000)
    ask(positions(59), "1arcsec", batch_size=1)
    ask()
    assert not waits
    ask()
    assert len(waits) == 1
    assert server.times[-1] + waits[0] - server.times[0] > 1000


def test_import_touches_no_network():
    code = (
        "import os, sys\n"
        "banned = 'socket.connect', 'socket.getaddrinfo', 'socket.gethostbyname'\n"
        "sys.addaudithook(lambda event, _: event in banned and os._exit(3))\n"
        "from astrosheep.archives import *\n"
        "import astroquery.ipac.irsa\n"
        "assert 'astroquery.gaia' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
