import threading

import pytest

from astrosheep._cli import main
from astrosheep.archives._checks import CHECKS, COSMOS, VEXAS_FIELD
from tests.archives import skies
from tests.archives.mocks import DataLab, Gaia, Irsa, Mast, Sesame, SkyServer, Tap, Vizier, XMatch


@pytest.fixture
def servers(serve):
    cds = skies.moved(skies.wise(9) | skies.gaia(9), COSMOS)
    column = [COSMOS[0]] * 20, [COSMOS[1] + 0.001 * n for n in range(20)]
    return {
        "skyserver": serve(SkyServer, skies.sdss(20, column)),
        "irsa": serve(Irsa, cds),
        "esa": serve(Gaia, cds),
        "vizier": serve(Vizier, cds),
        "xmatch": serve(XMatch, cds),
        "eso": serve(Tap, skies.moved(skies.vexas(9), VEXAS_FIELD)),
        "datalab": serve(DataLab, skies.moved(skies.desi(9), COSMOS)),
        "legacy": serve(DataLab, skies.moved(skies.legacy(9), COSMOS)),
        "des": serve(DataLab, skies.moved(skies.des(9), VEXAS_FIELD)),
        "panstarrs": serve(Vizier, skies.moved(skies.panstarrs(9), COSMOS)),
        "mast": serve(Mast, skies.moved(skies.panstarrs(9), COSMOS)),
        "sesame": serve(Sesame, {"M67": (132.846, 11.814)}),
    }


@pytest.fixture
def check(servers, capsys):
    """Check some of the mocks, and return the status and each service's line."""

    def run(names, *options):
        urls = [word for name in names for word in ("--url", name, servers[name].url)]
        status = main(["check-services", *urls, *options])
        return status, dict(line.split(None, 1) for line in capsys.readouterr().out.splitlines())

    return run


def test_a_line_for_each_service(servers, check):
    status, lines = check(servers, "--timeout", "600")
    assert (status, list(lines)) == (0, list(CHECKS)), lines
    assert all(line.startswith("ok") for line in lines.values())
    assert set(servers["skyserver"].releases) == {15, 16, 17, 18}


def test_failures_are_named_and_do_not_stop_the_others(servers, check):
    servers["esa"].faults["all"] = 403, b"<html>Closed\nfor repairs</html>"
    servers["vizier"].tables["I/355/gaiadr3"].rename_column("Plx", "Parallax_DR3")
    servers["datalab"].database.execute("DELETE FROM desi_dr1.zpix")
    status, lines = check(["esa", "irsa", "vizier", "datalab"], "--timeout", "600")
    assert (status, [line.split()[0] for line in lines.values()].count("FAILED")) == (1, 3)
    assert "Closed for repairs" in lines["esa"]
    assert "Gaia DR3 gave no values of parallax." in lines["vizier"]
    assert "no values of class" in lines["datalab"]
    assert not servers["xmatch"].requests


def test_silent_service_is_given_up_on(servers, check):
    before, released = set(threading.enumerate()), threading.Event()
    servers["eso"].faults["all"] = lambda: (released.wait(), (403, b""))[1]
    outcome = check(["eso"], "--timeout", "0.1")
    released.set()
    for thread in set(threading.enumerate()) - before:
        thread.join()
    assert outcome == (1, {"eso": "FAILED  Not finished after 0.1 s."})


def test_unknown_service(servers, check):
    assert check(["eso"], "simbad") == (1, {})
    assert not servers["eso"].requests
