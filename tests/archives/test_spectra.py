import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, Table, vstack
from astroquery.sdss import conf

from astrosheep import archives
from astrosheep._schema.classes import class_codes
from astrosheep.archives import _servers as servers
from astrosheep.photometry._redshifts import find_redshift
from tests.archives import skies
from tests.archives.mocks import DataLab, SkyServer
from tests.archives.skies import FIRST_SPECTRUM, FIRST_TARGET, positions

SURVEYS = pytest.mark.parametrize(("survey", "kind"), [("sdss", SkyServer), ("desi", DataLab)])
BAD = {"sdss": (7, 9), "desi": (4, 5)}
REDSHIFTS = {"sdss": (0.2, 1.5, 0), "desi": (0.8, 2.5, 0)}
ADDED = [
    "spectrum_id",
    "class",
    "redshift",
    "redshiftErr",
    "spectrum_survey",
    "separation",
    "spectra_matched",
]


@SURVEYS
@pytest.mark.parametrize("rows", [12, 60])  # A circle each, and one for all.
def test_every_row_once_with_its_best_good_spectrum(serve, survey, kind, rows):
    server = serve(kind, getattr(skies, survey)(rows - 2), cap=7, marks_overflow=False)
    order = [*range(rows)[::-1], 3]
    table = positions(rows)[order]
    result = archives.spectra(table, "1arcsec", url=server.url)
    good = [n < rows - 2 and n % 10 not in BAD[survey] for n in order]

    def expected(value):
        return [value(n) if found else None for n, found in zip(order, good, strict=True)]

    assert (result.colnames, table.colnames) == (["ra", "dec", *ADDED], ["ra", "dec"])
    assert np.array_equal(result["ra"], table["ra"])
    assert result["spectra_matched"].tolist() == good
    assert result["class"].tolist() == expected(lambda n: ("GALAXY", "QSO", "STAR")[n % 3])
    assert result["redshift"].tolist() == expected(lambda n: np.float32(REDSHIFTS[survey][n % 3]))
    assert result["spectrum_survey"].tolist() == expected(lambda _: survey.upper())
    first = {"sdss": FIRST_SPECTRUM, "desi": FIRST_TARGET}[survey]
    assert result["spectrum_id"][-1] == str(first + 3)
    assert (class_codes(result["class"]) >= 0).tolist() == good
    assert find_redshift(result) == "redshift"


@SURVEYS
def test_dense_catalogue_takes_few_requests(serve, survey, kind):
    server = serve(kind, getattr(skies, survey)(3))
    result = archives.spectra(positions(20_000), "1arcsec", url=server.url)
    assert np.flatnonzero(result["spectra_matched"]).tolist() == [0, 1, 2]
    assert len(server.requests) == 2  # The second confirms the end.


@SURVEYS
def test_crowded_circle_that_times_out_is_tiled(serve, survey, kind):
    url = serve(kind, getattr(skies, survey)(60), max_found=30).url
    result = archives.spectra(positions(60), "1arcsec", url=url)
    assert result["spectra_matched"].tolist() == [n % 10 not in BAD[survey] for n in range(60)]


@SURVEYS
def test_no_match_no_position_and_no_rows(serve, survey, kind):
    url, table = serve(kind, getattr(skies, survey)(1)).url, positions(3)
    table["ra"] = MaskedColumn(table["ra"], mask=[1, 0, 0])
    result = archives.spectra(table, "1arcsec", url=url)
    assert all(result[name].mask.all() for name in ADDED[:-1])
    assert archives.spectra(table[:0], "1arcsec", url=url).colnames == result.colnames
    coordinates = SkyCoord(*skies.points(2), unit="deg")
    assert archives.spectra(coordinates, "1arcsec", url=url)["class"].tolist() == ["GALAXY", None]


def test_both_surveys_unless_an_address_is_for_one(serve, monkeypatch):
    table = vstack([positions(2), Table({"ra": [10.0], "dec": [5.0]})])
    at = table["ra"][1:], table["dec"][1:] + np.array([0.5, 0]) / 3600
    sdss, desi = serve(SkyServer, skies.sdss(2)), serve(DataLab, skies.desi(2, at))
    monkeypatch.setattr(conf, "skyserver_baseurl", sdss.url)
    monkeypatch.setattr(servers, "DATA_LAB", desi.url)

    def surveys(**options):
        return archives.spectra(table, "1arcsec", **options)["spectrum_survey"].tolist()

    assert surveys(url=sdss.url) == surveys(survey="SDSS") == ["SDSS", "SDSS", None]
    assert (desi.requests, set(sdss.releases)) == ([], {17})
    sdss.requests.clear()
    assert surveys(url={"desi": desi.url}) == [None, "DESI", "DESI"]
    assert not sdss.requests
    assert surveys(url={"sdss": sdss.url, "desi": desi.url}) == ["SDSS", "SDSS", "DESI"]
    assert archives.spectra(table, "1arcsec", release=16).meta["AS_QREL"] == "DR16 | DESI DR1"
    desi.faults["all"] = 503, b"Down"
    with pytest.raises(archives.ServiceError, match=r"Data Lab.*Down"):
        surveys()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"table": Table({"ra": [1.0], "dec": [1.0], "CLASS": [3]})}, "column 'CLASS'"),
        ({"table": Table({"ra": [1.0], "dec": [1.0], "redshift": [0.1]})}, "Rename or remove"),
        ({"table": (1, 2)}, "table of positions"),
        ({"radius": 1}, "with a unit"),
        ({"survey": "gama"}, "sdss, desi"),
        ({"survey": "desi", "release": 17}, "release is for SDSS"),
        ({"url": {}}, "no address"),
    ],
)
def test_bad_input_reaches_no_query(serve, arguments, message):
    server = serve(SkyServer, skies.sdss(1))
    usual = {"table": positions(1), "radius": "1arcsec", "url": server.url}
    with pytest.raises(ValueError, match=message):
        archives.spectra(**usual | arguments)
    assert not server.requests


def test_desi_labels_pass_its_own_cuts(serve):
    cases = [
        ("GALAXY", 0.2, 41, 0, True),
        ("GALAXY", 0.2, 39, 0, False),
        ("GALAXY", 0.8, 16, 0, True),
        ("GALAXY", 0.8, 14, 0, False),
        ("QSO", 2.0, 12, 0, True),
        ("QSO", 5.5, 500, 0, False),
        ("QSO", 0.1, 300, 0, False),
        ("QSO", 0.1, 600, 0, True),
        ("STAR", 0.0, 12, 2**3, True),
        ("STAR", 0.0, 500, 2**3 + 2**20, True),
        ("STAR", 0.0, 500, 2**3 + 2**9, False),
    ]
    *values, kept = zip(*cases, strict=True)
    table = skies.desi(len(cases))["desi_dr1.zpix"][len(cases) :]
    table.update(Table(values, names=("spectype", "z", "deltachi2", "coadd_fiberstatus")))
    table["zwarn"] = 0
    url = serve(DataLab, {"desi_dr1.zpix": table}).url
    labelled = archives.spectra(positions(len(cases)), "1arcsec", url=url)
    assert labelled["spectra_matched"].tolist() == list(kept)
