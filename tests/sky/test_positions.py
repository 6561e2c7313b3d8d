import numpy as np
import pytest
from astropy import units as u
from astropy.coordinates import Angle, SkyCoord
from astropy.table import Column, MaskedColumn, QTable, Table
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import astrosheep
from astrosheep.catalog._positions import position_names
from astrosheep.sky._positions import parse_angle, positions


@pytest.mark.parametrize(
    "names",
    [
        ("RA", "DEC"),
        ("RAJ2000", "DEJ2000"),
        ("_RAJ2000", "_DEJ2000"),
        ("RA_ICRS", "DE_ICRS"),
        ("PLUG_RA", "PLUG_DEC"),
        ("Alpha_J2000", "Delta_J2000"),
        ("ALPHAWIN_J2000", "DELTAWIN_J2000"),
        ("alpha", "delta"),
        ("RAdeg", "DEdeg"),
        ("raMean", "decMean"),
        ("photoRa", "photoDec"),
        ("coord_ra", "coord_dec"),
        ("RA (deg)", "Dec (deg)"),
        ("ra_hms", "dec_dms"),
        ("ra", "decl"),
        ("_RAJ2000_1", "_DEJ2000_1"),
        ("RAdeg_x", "DEdeg_x"),
        ("raMean_2", "decMean_2"),
        ("ALPHA_J2000_1", "DELTA_J2000_1"),
        ("ra1", "dec1"),
    ],
)
def test_usual_names_are_found_among_lookalikes(names):
    decoys = (
        "pmra pmdec ra_error dec_error e_RAJ2000 e_DEJ2000 RA_B1950 DE_B1950 plate_ra plate_dec"
    )
    assert position_names(Table(names=[*decoys.split(), *names])) == names


def test_order_of_preference():
    table = Table(names=["ra_1", "dec_1", "x", "y", "ra", "dec"])
    table["x"].meta["ucd"], table["y"].meta["ucd"] = "pos.eq.ra;meta.main", "pos.eq.dec;meta.main"
    assert position_names(table) == ("ra", "dec")
    assert position_names(table, "RA_1", "DEC_1") == ("ra_1", "dec_1")
    assert position_names(table["x", "y", "ra_1", "dec_1"]) == ("ra_1", "dec_1")
    assert position_names(table["x", "y"]) == ("x", "y")


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("data/des_vista_wise.fits", ("ra_des", "dec_des")),
        ("data/spectroscopy/6dfgs_dr3.fits", ("RA_deg", "DEC_deg")),
        ("data/spectroscopy/ozdes_dr2.fits", ("Alpha_J2000", "Delta_J2000")),
        ("data/spectroscopy/vvds_final.fits", ("ALPHA", "DELTA")),
        ("data/spectroscopy/gama_dr2.fits", ("RA", "DEC")),
        ("data/spectroscopy/sdss_plate10475.csv", ("ra", "dec")),
        ("formats/topcat_fits_plus.fits", ("RA_deg_ATLAS", "Dec_deg_ATLAS")),
        ("formats/irsa_wise.tbl", ("ra", "dec")),
        ("formats/vizier_3lac.tsv", ("RAJ2000", "DEJ2000")),
        ("formats/vizier_sexagesimal.tsv", ("_RAJ2000", "_DEJ2000")),
        ("formats/skyserver_plain.csv", ("ra", "dec")),
        ("formats/gaia_dr2.vot", ("ra", "dec")),
        ("formats/gaia_dr3.ecsv", ("ra", "dec")),
    ],
)
def test_real_files(shared, path, names):
    table = astrosheep.read(shared / path)
    assert_allclose(positions(table), [table[name] for name in names])


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("data/spectroscopy/6dfgs_dr3.fits", ("OBSRA", "OBSDEC")),
        ("formats/vizier_sexagesimal.tsv", ("RAJ2000", "DEJ2000")),
        ("formats/topcat_fits_plus.fits", ("RA_ATLAS", "Dec_ATLAS")),
    ],
)
def test_real_sexagesimal_text(shared, path, names):
    table = astrosheep.read(shared / path)
    assert_allclose(positions(table[names]), positions(table), atol=5e-5)


@pytest.mark.parametrize(
    "table",
    [
        Table({"ra": [187.5], "dec": [-0.5]}),
        Table({"ra": [-172.5], "dec": [-0.5]}),
        Table({"ra": ["187.5"], "dec": [b"-0.5"]}),
        Table({"ra": ["12:30:00"], "dec": ["-00:30:00"]}),
        Table({"ra": [" 12 30 00.0"], "dec": ["\N{MINUS SIGN}00 30"]}),
        Table({"ra": ["12h30m00s"], "dec": ["-0d30m00s"]}),
        Table({"ra": ["187d30m"], "dec": ["-0°30'00\""]}),
        Table({"ra": Column(["12 30 00"], unit='"h:m:s"'), "dec": Column(["-0 30"], unit="d:m:s")}),
        Table({"ra": Column([12.5], unit="h"), "dec": Column([-0.5], unit="Degrees")}),
        Table({"ra_rad": np.radians([187.5]), "dec_rad": np.radians([-0.5])}),
        QTable({"ra": [12.5] * u.hourangle, "dec": ([-0.5] * u.deg).to(u.rad)}),
        Table({"where": SkyCoord([187.5], [-0.5], unit="deg").galactic}),
    ],
)
def test_every_form_gives_degrees(table):
    assert_allclose(positions(table), [[187.5], [-0.5]], atol=1e-9)


@given(st.floats(0, 359.99), st.floats(-90, 90))
def test_sexagesimal_agrees_with_astropy(ra, dec):
    text = Angle(ra, "deg").to_string("hourangle", sep=":"), Angle(dec, "deg").to_string(sep=" ")
    assert_allclose(positions(Table(rows=[text], names=["ra", "dec"])), [[ra], [dec]], atol=1e-7)


def test_missing_positions_are_nan_and_the_table_is_untouched():
    ra = MaskedColumn([99, 1, -9999, np.inf, 5, 6], mask=[0, 1, 0, 0, 0, 0])
    table = Table({"ra": ra, "dec": [1, 1, 1, 1, -99, np.nan]})
    assert_allclose(positions(table), [[99] + [np.nan] * 5, [1] + [np.nan] * 5])
    assert table["ra"][2] == -9999
    assert np.isnan(positions(Table({"ra": ["", "null"], "dec": ["1 2 3", "-99"]}))).all()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"g": [1.0]}, "no sky positions.*it has g"),
        ({"ra": [10.0], "dec": [200.0]}, "swapped"),
        ({"ra": ["25:00:00"], "dec": ["1:00:00"]}, "25:00:00"),
        ({"ra": ["1:00:00"], "dec": ["1:75:00"]}, "1:75:00"),
        ({"ra": [1.0] * u.m, "dec": [1.0]}, "not an angle"),
    ],
)
def test_bad_positions_are_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        positions(Table(columns))


@pytest.mark.parametrize(
    "angle", ["90arcsec", "1.5 arcmin", "1.5'", '90"', "0.025deg", 90 * u.arcsec]
)
def test_parse_angle(angle):
    assert parse_angle(angle).to_value(u.arcsec) == pytest.approx(90)


@pytest.mark.parametrize(
    "angle", [1.5, "1.5", "wide", None, 3 * u.m, "-1arcsec", np.nan * u.deg, [1, 2] * u.deg]
)
def test_parse_angle_refuses(angle):
    with pytest.raises(ValueError, match="The radius must be"):
        parse_angle(angle)


@pytest.mark.parametrize("word", ["NA", "INDEF", "---", "NULL", ""])
def test_a_word_for_a_missing_value_is_no_position(word):
    ra, dec = positions(Table({"ra": ["10:00:00", word], "dec": ["+02:00:00", word]}))
    np.testing.assert_array_equal([ra, dec], [[150, np.nan], [2, np.nan]])


@pytest.mark.parametrize(
    "names",
    [
        ("RAICRS", "DEICRS"),
        ("_RAicrs", "_DEicrs"),
        ("RAd", "DEd"),
        ("RAd", "Decd"),
        ("RAd_cat", "DEd_cat"),
        ("raMean_ps1_otmo", "decMean_ps1_otmo"),
        ("ra_gaia_dr3", "dec_gaia_dr3"),
        ("RA_des_y6_gold", "DEC_des_y6_gold"),
        ("objra_ztf_dr22", "objdec_ztf_dr22"),
        ("ra_tile_catalog", "dec_tile_catalog"),
        ("ra_delve_field", "dec_delve_field"),
        ("RAJ2000_left", "DEJ2000_left"),
        ("right_ascension_euclid_q1", "declination_euclid_q1"),
    ],
)
def test_positions_of_vizier_and_of_a_match_that_adds_a_suffix_to_every_column(names):
    suffix = names[1].partition("_")[2]
    decoys = [f"{word}_error_{suffix}" for word in ("ra", "dec")] + [
        f"radius_{suffix}",
        "_dist_arcsec",
    ]
    table = Table(rows=[(1, 2, 3, 4, 150.0, 2.0)], names=(*decoys, *names))
    table[f"id_{suffix}"], table[f"flux_r_{suffix}"] = 1, 1.0
    assert position_names(table) == names
    np.testing.assert_array_equal(positions(table), [[150], [2]])


def test_degrees_that_belong_to_a_sexagesimal_declination_are_not_a_position():
    table = Table(rows=[(10, 0, 0.0, 2, 30)], names=("RAh", "RAm", "RAs", "DEd", "DEm"))
    with pytest.raises(ValueError, match="no sky positions"):
        position_names(table)
