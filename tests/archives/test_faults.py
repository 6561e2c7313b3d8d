"""Limits, cut replies and failures, on every service that they apply to."""

import subprocess
import sys
import time
import warnings

import numpy as np
import pytest
from astropy.config import ConfigItem
from astroquery.vizier import conf as vizier_conf

from astrosheep import archives
from astrosheep.archives import ServiceError, TruncatedResultWarning
from astrosheep.archives import _service as service
from astrosheep.archives import _tap as tap
from tests.archives import skies
from tests.archives.mocks import (
    ERROR_PAGE,
    DataLab,
    Gaia,
    Irsa,
    Mast,
    SkyServer,
    Tap,
    Vizier,
    XMatch,
    document,
    separation,
    status,
)
from tests.archives.skies import CENTER, FIRST_GAIA_ID, positions

ECHO = "<INFO name='QUERY' value=''>SELECT it</INFO><INFO name='PAGE' value='1'/>"
LINKED = "<TABLE><DATA><BINARY><STREAM href='rows.bin'/></BINARY></DATA></TABLE>"
PAGED = [("sdss", SkyServer), ("wise", Irsa), ("gaia", Gaia), ("vexas", Tap), ("legacy", DataLab)]
CONES = [*PAGED, ("wise", Vizier), ("gaia", Vizier), ("panstarrs", Vizier), ("panstarrs", Mast)]
MATCHES = [*PAGED, ("wise", XMatch), ("gaia", XMatch), ("panstarrs", XMatch), ("des", DataLab)]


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
    server, ask = archive("gaia", Gaia, 501, cap=500, marks_overflow=marks_overflow)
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
def test_failed_batch_is_retried_or_named(archive, name, kind):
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
    server.faults = {second + 1: (503, b"Gateway is tired")}
    assert match().pformat() == clean.pformat()
    assert len(server.requests) == len(asked) + 1

    server.faults = {second + n: (503, b"Gateway is tired") for n in range(1, 9)}
    with pytest.raises(ServiceError, match=r"at 127.*503.*tired. Tried 4 .*batch 2 of 3"):
        match()


@pytest.mark.parametrize(("name", "kind"), MATCHES)
def test_403_is_never_retried(archive, name, kind):
    server, ask = archive(name, kind, 3)
    server.faults["all"] = 403, b"<html><body>Too many jobs: you exceed 5 a minute</body></html>"
    with pytest.raises(ServiceError, match=r"403.*Too many jobs"):
        ask(positions(3), "1arcsec")
    assert len(server.requests) == 1


@pytest.mark.parametrize(("name", "kind"), [("sdss", SkyServer), ("gaia", Gaia), ("wise", Vizier)])
def test_timeout(archive, name, kind):
    server, ask = archive(name, kind, 3)
    server.faults["all"] = lambda: time.sleep(1) or (200, b"")
    with pytest.raises(
        ServiceError, match=r"timed out after 0.02 s\. The request was made smaller"
    ):
        ask(timeout=0.02)


@pytest.mark.parametrize(("name", "kind"), [("sdss", SkyServer), ("gaia", Gaia)])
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
    server, ask = archive("gaia", Gaia, 1)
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
        (Tap, (400, document(status("ERROR", "No such table"))), "400.*No such table"),
        (Tap, (200, document(LINKED)), "a link to another address"),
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
        ("wise", Irsa, "irsa_error.vot", "wrong or missing coordinate"),
        ("gaia", Gaia, "tap_error_synthetic.vot", "refused the query: ERROR"),
        ("gaia", Gaia, "vizier_error.vot", "not currently reachable"),
        ("wise", Vizier, "vizier_error.vot", "not currently reachable"),
        ("gaia", Gaia, "irsa_2mass_cone.vot", "no column 'source_id'"),
        ("gaia", Gaia, "gaia_uws_jobs.xml", "did not send a table"),
        ("gaia", Vizier, "simbad_overflow.vot", "overflow"),
        ("sdss", SkyServer, "skyserver_photo.csv", "did not send the table asked for"),
    ],
)
def test_recorded_replies_that_are_not_the_answer(archive, shared, name, kind, file, reason):
    server, ask = archive(name, kind, 1)
    server.faults["all"] = 200, (shared / "replies" / file).read_bytes()
    with pytest.raises(ServiceError, match=reason):
        ask()


def test_integer_too_large_for_its_declared_type_keeps_its_value(archive):
    server, ask = archive("gaia", Vizier, 2)
    answer = server.answer
    server.answer = lambda *request: (200, answer(*request)[1].replace(b'"long"', b'"short"'))
    assert ask()["source_id"].tolist() == [FIRST_GAIA_ID, FIRST_GAIA_ID + 1]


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


@pytest.mark.parametrize(("name", "kind"), CONES)
@pytest.mark.parametrize("lost", [0, 1])
def test_cone_that_times_out_is_searched_in_tiles(archive, name, kind, lost):
    """Either the first request fails, or a later page does."""
    server, ask = archive(name, kind, 150, cap=None if kind is Vizier else 70)
    whole, sent = ask(radius="100arcsec"), len(server.requests)
    if lost and kind is not Vizier:
        server.faults = {sent + 2 + (name == "vexas"): (408, b"Job timeout/aborted.")}
    else:
        server.max_found = 90
    service._recent_requests.clear()
    server.times.clear()
    tiled = ask(radius="100arcsec")
    inside = np.sum(separation(*CENTER, *skies.points(150)) <= 100 / 3600)
    assert (len(whole), "AS_TRUNC" in tiled.meta) == (inside, False)
    assert len(server.requests) > 2 * sent + 4
    for table in whole, tiled:  # VizieR keeps no order.
        table.sort(table.colnames[:3])
    assert tiled.pformat() == whole.pformat()


def test_tiles_are_split_again_and_keep_to_a_limit(archive):
    server, ask = archive("gaia", Gaia, 150, max_found=15)
    assert ask(radius="2arcmin")["source_id"].tolist() == [FIRST_GAIA_ID + n for n in range(150)]
    queries = [request["QUERY"] for request in server.requests]
    assert len(set(queries)) == len(queries)
    assert int(server.requests[-1]["MAXREC"]) < 25_000
    with pytest.warns(TruncatedResultWarning):
        assert len(set(ask(radius="2arcmin", limit=30)["source_id"])) == 30


@pytest.mark.parametrize(("name", "kind"), MATCHES)
def test_batch_that_times_out_is_halved(archive, name, kind):
    _, ask = archive(name, kind, 20, max_found=6)
    assert ask(positions(20), "1arcsec")[f"{name}_matched"].all()


def test_pages_of_a_whole_table_shrink(serve):
    url = serve(SkyServer, skies.sdss(100), max_found=30).url
    assert len(archives.training_set("vexas", page_rows=200, url=url)) == 80
    url = serve(Tap, skies.vexas(500), max_found=400).url
    assert len(archives.vexas(survey="spec", url=url)) == 500


@pytest.mark.parametrize(
    "reply",
    [
        (408, b""),
        (500, b"canceling statement due to statement timeout"),
        (200, document(status("ERROR", "Maximum execution time reached"))),
    ],
)
def test_query_that_timed_out_is_never_sent_again(archive, reply):
    server, ask = archive("gaia", Gaia, 3)
    server.faults["all"] = reply
    with pytest.raises(ServiceError, match="made smaller 8 times"):
        ask()
    assert len({request["QUERY"] for request in server.requests}) == len(server.requests) == 9


def test_one_gateway_timeout_is_taken_for_an_outage(archive):
    server, ask = archive("gaia", Gaia, 3)
    server.faults[1] = 504, b""
    assert len(ask()) == 3
    assert server.requests[0] == server.requests[1]


@pytest.mark.parametrize(
    "where",
    [
        "({circle}) AND designation > 'J'",
        "{circle} OR {circle}",
        "{circle} AND ({circle})",
        "{circle} ORDER BY t.ra",
    ],
)
def test_irsa_mock_refuses_what_its_grammar_lacks(archive, where):
    server, _ = archive("wise", Irsa, 1)
    circle = "CONTAINS(POINT('ICRS', ra, dec), CIRCLE('ICRS', 1, 2, 3)) = 1"
    query = f"SELECT ra FROM allwise_p3as_psd AS t WHERE {where.format(circle=circle)}"
    with pytest.raises(ServiceError, match="unsupported ADQL"):
        tap.Tap("IRSA", server.url, 60).run(query)


@pytest.mark.parametrize(("name", "kind"), sorted({*CONES, *MATCHES}, key=str))
def test_call_leaves_the_process_alone(archive, monkeypatch, name, kind):
    """Not even for a moment, as another thread would see it."""
    server, ask = archive(name, kind, 3)
    monkeypatch.setattr(ConfigItem, "set", lambda item, _: pytest.fail(f"It set {item.name}."))
    filters, answer, seen = list(warnings.filters), server.answer, []
    server.answer = lambda *request: seen.append(warnings.filters == filters) or answer(*request)
    assert len(ask(positions(3) if kind is XMatch else CENTER, "1arcmin")) == 3
    assert (set(seen), warnings.filters) == ({True}, filters)


@pytest.mark.parametrize(
    "name", ["sdss", "legacy", "des", "panstarrs", "wise", "gaia", "vexas", "spectra"]
)
def test_empty_url_does_not_mean_the_public_service(name, monkeypatch):
    monkeypatch.setattr(service.Service, "request", lambda *_, **__: pytest.fail("It asked."))
    with pytest.raises(ValueError, match="url must be"):
        getattr(archives, name)(positions(1), "1arcsec", url="")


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
