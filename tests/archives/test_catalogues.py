"""AllWISE, Gaia and VEXAS."""

from functools import partial

import numpy as np
import pytest
from astropy.io.votable.ucd import check_ucd
from astropy.table import Table

import astrosheep
from astrosheep import archives
from astrosheep.archives import _servers as servers
from tests.archives import skies
from tests.archives.mocks import DataLab, Gaia, Irsa, SkyServer, Tap, Vizier, XMatch
from tests.archives.skies import CENTER, FIRST_GAIA_ID, positions


@pytest.mark.parametrize(
    ("name", "archive", "release", "held"),
    [
        ("wise", Irsa, None, "allwise"),
        ("gaia", Gaia, None, "gaiaedr3"),
        ("gaia", Gaia, 3, "gaiadr3"),
    ],
)
def test_every_service_gives_the_same_table(serve, name, archive, release, held):
    tables = {key: table for key, table in getattr(skies, name)(9).items() if held in key}
    fetch = partial(getattr(archives, name), release=release)
    home, vizier, xmatch = (serve(kind, tables).url for kind in (archive, Vizier, XMatch))
    cone = fetch(CENTER, "1arcmin", url=f"{home}/sync/")
    source = next(iter(tables.values()))
    assert set(cone.colnames) == set(source.colnames)
    assert cone.columns[0].tolist() == source.columns[0].tolist()
    for column in cone.columns[1:].values():
        if column.dtype.kind == "f":
            assert np.allclose(column.filled(-1), np.ma.filled(source[column.name], -1))
    copy = fetch(CENTER, "1arcmin", service="vizier", url=vizier.removesuffix(Vizier.path))
    assert (copy.pformat(), copy.meta["AS_QSERV"]) == (cone.pformat(), "VizieR")
    # Several sources are within reach of each position, and the nearest wins.
    for url in (home, xmatch):
        matched = fetch(positions(9), "30arcsec", url=url)
        assert matched[cone.colnames[3:]].pformat() == cone[cone.colnames[3:]].pformat()
        assert matched[cone.colnames[0]].tolist() == cone.columns[0].tolist()
    with pytest.raises(ValueError, match="For a cone, service must be one of"):
        fetch(CENTER, "1arcmin", service="xmatch", url=xmatch)


def test_recorded_gaia_reply(serve, shared):
    server = serve(Gaia, skies.gaia(0))
    file = shared / "replies" / "gaia_dr3_source.vot"
    server.faults["all"] = 200, file.read_bytes()
    result, recorded = archives.gaia(CENTER, "1arcmin", url=server.url), astrosheep.read(file)
    assert result.columns[0].tolist() == recorded.columns[2].tolist()
    for name in result.colnames[1:]:  # So each name that we ask for is real.
        assert np.ma.allclose(result[name], recorded[name])


def test_gaia_correlations_come_from_esa_unless_one_address_is_given(serve, monkeypatch):
    esa, xmatch = (serve(kind, skies.gaia(20, xmatch=True)) for kind in (Gaia, XMatch))
    monkeypatch.setattr(servers, "ESA", esa.url)
    monkeypatch.setattr(servers.xmatch.conf, "url", xmatch.url)
    alone = archives.gaia(positions(3), "1.5arcsec", url=xmatch.url)
    assert (alone["pmra_pmdec_corr"].mask.all(), esa.requests) == (True, [])
    both = archives.gaia(positions(3), "1.5arcsec")
    assert both["pmra_pmdec_corr"].tolist() == [0.125] * 3
    assert both["source_id"].tolist() == [FIRST_GAIA_ID + n for n in range(3)]
    assert both.meta["AS_QSERV"] == "CDS XMatch | Gaia TAP"
    assert not archives.gaia(Table({"ra": [1.0], "dec": [1.0]}), "1arcsec")["gaia_matched"].any()


@pytest.mark.parametrize("kind", [Gaia, XMatch])
def test_fast_star_is_moved_to_the_epoch_of_the_positions(serve, kind):
    tables = skies.gaia(1, xmatch=True)
    for table in tables.values():
        table["dec"], table["pmra"], table["pmdec"] = 60.0, 300.0, -200.0
    ra = tables["I/350/gaiaedr3"]["ra"][0]
    then = Table({"ra": [ra - 2 * 3 / 3600], "dec": [60 + 2 / 3600]})  # Ten years earlier.
    url = serve(kind, tables).url
    assert not archives.gaia(then, "1arcsec", url=url)["gaia_matched"][0]
    assert archives.gaia(then, "1arcsec", epoch=2006, url=url)["separation"][0] < 1e-3
    with pytest.raises(ValueError, match="epoch must be a year"):
        archives.gaia(then, "1arcsec", epoch=53000, url=url)


@pytest.mark.parametrize(("survey", "name"), [("des", "DESW"), ("PS", "PSW"), ("sm", "SMW")])
def test_vexas_tables_at_eso(serve, tmp_path, survey, name):
    server = serve(Tap, skies.vexas(9))
    result = archives.vexas(CENTER, "1arcmin", survey=survey, url=server.url)
    assert result.colnames == server.tables["VEXAS_DESW_V2"].colnames
    assert f"FROM VEXAS_{name}_V2 WHERE" in result.meta["AS_QUERY"]
    astrosheep.write(result, tmp_path / "vexas.fits")
    assert "corrected for extinction" in astrosheep.read(tmp_path / "vexas.fits").meta["AS_DERED"]


def test_vexas_names_are_looked_up_or_given(serve):
    tables = skies.vexas(9, ("II/369/vexasds", "II/369/vexasps", "II/369/other"))
    tables["II/369/other"].rename_columns(["RAJ2000", "DEJ2000"], ["x", "y"])
    options = {"center": CENTER, "radius": "1arcmin", "url": serve(Tap, tables).url}
    assert archives.vexas(**options).meta["AS_QREL"] == "DR2 II/369/vexasds"
    with pytest.raises(archives.ServiceError, match="tables are: II/369/vexasds, II/369/vexasps"):
        archives.vexas(**options, survey="sm")
    assert (
        len(archives.vexas(**options, table="II/369/other", columns={"ra": "x", "dec": "y"})) == 9
    )
    with pytest.raises(archives.ServiceError, match='no such table: a"; DROP TABLE b'):
        archives.vexas(**options, table='a"; DROP TABLE b')


def test_vexas_table_without_a_key_is_never_cut_silently(serve):
    tables = skies.vexas(60)
    tables["VEXAS_DESW_V2"].remove_column("SOURCE")
    server = serve(Tap, tables, cap=55)
    with pytest.raises(archives.ServiceError, match="overflow after 55 rows"):
        archives.vexas(CENTER, "5arcmin", url=server.url)
    with pytest.warns(archives.TruncatedResultWarning):
        assert len(archives.vexas(CENTER, "5arcmin", limit=5, url=server.url)) == 5


def test_vexas_spec_good_comes_whole_with_class_and_redshift(serve):
    url = serve(Tap, skies.vexas(30), cap=7).url
    result = archives.vexas(survey="spec", url=url)
    assert result["class"].tolist() == ["STAR", "QSO", "GALAXY"] * 10
    assert result["redshift"].tolist() == [0, 0.5, 1] * 10
    assert archives.vexas(positions(2), "1arcsec", survey="spec", url=url)["class"][1] == "QSO"
    with pytest.raises(ValueError, match="Give a position"):
        archives.vexas(url=url)


def test_corrected_and_uncorrected_magnitudes_are_not_mixed(serve):
    eso, skyserver = serve(Tap, skies.vexas(3)).url, serve(SkyServer, skies.sdss(3)).url
    observed = archives.sdss(CENTER, "1arcmin", url=skyserver)
    with pytest.raises(ValueError, match="deredden"):
        archives.vexas(observed, "1arcsec", url=eso)
    assert archives.vexas(astrosheep.deredden(observed), "1arcsec", url=eso)["vexas_matched"].all()
    both = archives.sdss(archives.vexas(CENTER, "1arcmin", url=eso), "1arcsec", url=skyserver)
    assert np.allclose(both["psfMag_g"], observed["psfMag_g"] - observed["extinction_g"])
    assert both.meta["AS_QREL"] == "DR2 VEXAS_DESW_V2 | DR16"


def test_validation_reads_gaias_columns_and_not_the_tables_own(serve):
    table = positions(2)
    table["dec"][1] += 1
    table["class_pred"], table["PARALLAX"], table["source_id"] = "QSO", 0.0, 1
    matched = archives.gaia(table, "1arcsec", url=serve(Gaia, skies.gaia(2)).url)
    quasars = astrosheep.sky.gaia_validation(matched)[1]
    assert (quasars["n_matched"], quasars["parallax_mean"]) == (1, 1.5)


def test_columns_have_descriptions_and_valid_ucds(serve):
    skyserver = serve(SkyServer, skies.sdss(3)).url
    tap = serve(Irsa, skies.wise(3) | skies.gaia(3)).url
    lab = serve(DataLab, skies.legacy(3) | skies.des(3)).url
    for result in (
        archives.sdss(CENTER, "1arcmin", photoz=True, url=skyserver),
        archives.training_set(wise="forced", url=skyserver),
        archives.wise(CENTER, "1arcmin", url=tap),
        archives.gaia(CENTER, "1arcmin", url=tap),
        archives.legacy(CENTER, "1arcmin", url=lab),
        archives.des(CENTER, "1arcmin", url=lab),
        archives.panstarrs(CENTER, "1arcmin", url=serve(Vizier, skies.panstarrs(3)).url),
    ):
        for column in result.itercols():
            assert column.description
            assert check_ucd(column.meta["ucd"], check_controlled_vocabulary=True), column.name
