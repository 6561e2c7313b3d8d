"""Run with ``pytest --remote-data``. These check what the mocks can only assume."""

import numpy as np
import pytest
from astropy.table import Table

from astrosheep import archives

pytestmark = pytest.mark.remote_data

NORTH, SOUTH = (150.1, 2.2), (35.0, -4.5)  # The second is in DES, Pan-STARRS and SkyMapper.


def first_positions(cone, ra="ra", dec="dec"):
    return Table({"ra": cone[ra][:5], "dec": cone[dec][:5]})


@pytest.mark.parametrize("release", [15, 16])
def test_sdss(release):
    cone = archives.sdss(NORTH, "3arcmin", release=release, photoz=True)
    assert len(set(cone["objID"])) == len(cone) > 50
    # However SkyServer spells a null, an object without a WISE match is masked.
    assert 0 < cone["w1mpro"].count() < len(cone)
    assert cone["w1mpro"].min() > 2
    assert cone["photoz"].count()
    assert np.ma.median(cone["extinction_g"] / cone["extinction_r"]) == pytest.approx(
        1.446, abs=0.02
    )
    wanted = cone["objID"][:5].tolist()
    assert (
        archives.sdss(first_positions(cone), "1arcsec", release=release)["objID"].tolist() == wanted
    )
    assert archives.sdss(ids=wanted, release=release)["sdss_matched"].all()


@pytest.mark.parametrize("paper", ["sheep", "vexas"])
def test_training_set(paper):
    with pytest.warns(archives.TruncatedResultWarning):
        table = archives.training_set(paper, limit=150, page_rows=100)
    assert len(set(table["objID"])) == 150
    assert set(table["class"]) <= {"GALAXY", "QSO", "STAR"}
    assert all(identifier.isdigit() for identifier in table["specObjID"])


@pytest.mark.parametrize(
    ("name", "home", "value"), [("wise", "irsa", "w1sigmpro"), ("gaia", "esa", "pmra_pmdec_corr")]
)
def test_copies_agree(name, home, value):
    fetch = getattr(archives, name)
    cone, copy = (fetch(NORTH, "3arcmin", service=service) for service in (home, "vizier"))
    key = cone.colnames[0]
    assert len(set(cone[key]) & set(copy[key])) > 0.9 * len(cone) > 5
    assert [column.count() > 0 for column in copy.itercols()] == [
        column.count() > 0 for column in cone.itercols()
    ]
    for service in (None, home):
        matched = fetch(first_positions(cone), "1arcsec", service=service)
        assert matched[key].tolist() == cone[key][:5].tolist()
        assert np.ma.allclose(matched[value], cone[value][:5], atol=1e-3)


@pytest.mark.parametrize("url", [None, "https://tapvizier.cds.unistra.fr/TAPVizieR/tap"])
@pytest.mark.parametrize("survey", ["des", "ps", "sm"])
def test_vexas(survey, url):
    cone = archives.vexas(SOUTH, "3arcmin", survey=survey, url=url)
    assert len(cone) > 5
    assert "AS_TRUNC" not in cone.meta


def test_vexas_spec_good():
    table = archives.vexas(survey="spec")
    assert len(table) == 415_628
    assert set(table["class"]) == {"GALAXY", "QSO", "STAR"}
