import numpy as np
import pytest
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.table import Column, MaskedColumn, QTable, Table
from astropy.time import Time
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from astrosheep.catalog._positions import position_names
from astrosheep.sky import crossmatch, nearest_neighbours, pairs_within


def scatter(seed, rows, dec):
    """Positions in a patch that straddles RA = 0, and a pole if it is near one."""
    offsets = np.random.default_rng(seed).uniform(-0.05, 0.05, (2, rows)) * u.deg
    return SkyCoord(0, dec, unit="deg").spherical_offsets_by(*offsets)


@given(st.integers(0, 1000), st.sampled_from([-90, -30, 0, 89.99, 90]), st.floats(1, 60))
def test_nearest_agrees_with_astropy(seed, dec, radius):
    left, right = scatter(seed, 200, dec), scatter(seed + 1, 300, dec)
    index, separation = nearest_neighbours(
        (left.ra.deg, left.dec.deg), (right.ra.deg, right.dec.deg), radius * u.arcsec
    )
    nearest, distance, _ = left.match_to_catalog_sky(right)
    near = distance.arcsec <= radius
    assert_array_equal(index, np.where(near, nearest, -1))
    assert_allclose(separation, np.where(near, distance.arcsec, np.nan), atol=1e-8)


def test_pairs_agree_with_brute_force():
    points = scatter(0, 200, 90)
    ra, dec = np.r_[points.ra.deg, np.nan], np.r_[points.dec.deg, 90]
    close = np.triu(points[:, None].separation(points).arcsec <= 20, 1)
    assert sorted(pairs_within((ra, dec), "20arcsec").tolist()) == np.argwhere(close).tolist()
    assert pairs_within((ra[:0], dec[:0]), "20arcsec").shape == (0, 2)


def test_too_many_pairs_are_refused():
    with pytest.raises(ValueError, match="smaller radius"):
        pairs_within((np.zeros(30_000), np.zeros(30_000)), "1arcsec")


@pytest.fixture
def left():
    ra = MaskedColumn([359.9999, 50, 10, 10, 20], mask=[0, 0, 0, 0, 1])
    return Table({"id": np.arange(5), "ra": ra, "dec": [0.0, 5, 1, 1, 2]}, meta={"OWNER": "me"})


@pytest.fixture
def right():
    return Table(
        {
            "ID": Column([2**63 + 1, 2, 3, 4, 5], dtype="u8", meta={"ucd": "meta.id;meta.main"}),
            "RAJ2000": [0.0001, 10, 10, 20, np.nan],
            "DEJ2000": [0.0, 1, 1, 2, 5],
            "flux": MaskedColumn([1.0, 2, 3, 4, 5], mask=[1, 0, 0, 0, 0], unit="Jy"),
            "name": list("abcde"),
            "spectrum": np.ones((5, 2)),
        }
    )


def test_every_left_row_comes_back_once(left, right):
    result = crossmatch(left, right, "1arcsec")
    assert result.colnames == [*left.colnames, "ID_2", *right.colnames[1:], "separation"]
    assert result["ID_2"].tolist() == [2**63 + 1, None, 2, 2, None]
    assert result["name"].tolist() == ["a", None, "b", "b", None]
    assert result["flux"].tolist() == [None, None, 2, 2, None]
    assert result["spectrum"].mask.all(axis=1).tolist() == [0, 1, 0, 0, 1]
    assert result["separation"].filled(-1).tolist() == pytest.approx([0.72, -1, 0, 0, -1])
    assert (result["separation"].unit, result["flux"].unit) == (u.arcsec, u.Jy)
    assert result.meta == {"OWNER": "me", "AS_XMRAD": 1}
    assert (result["ID_2"].meta["ucd"], right["ID"].meta["ucd"]) == ("meta.id", "meta.id;meta.main")
    assert (left.colnames, left.meta, right["flux"][4]) == (["id", "ra", "dec"], {"OWNER": "me"}, 5)


def test_a_match_at_exactly_the_radius_counts():
    left, right = Table({"ra": [10.0], "dec": [0.0]}), Table({"ra": [10.0], "dec": [1 / 3600]})
    assert crossmatch(left, right, "1arcsec")["separation"][0] == pytest.approx(1)


def test_empty_tables(left, right):
    names = crossmatch(left, right, "1arcsec").colnames
    none_left, none_right = crossmatch(left[:0], right, "1deg"), crossmatch(left, right[:0], "1deg")
    assert none_left.colnames == none_right.colnames == names
    assert (len(none_left), none_right["name"].tolist()) == (0, [None] * 5)


def test_matching_again_keeps_names_apart_and_the_left_position_first(left, right):
    twice = crossmatch(crossmatch(right, left, "1arcsec"), left, "1arcsec")
    assert twice.colnames[-8:] == [
        "id_2",
        "ra_2",
        "dec_2",
        "separation",
        "id_3",
        "ra_3",
        "dec_3",
        "separation_3",
    ]
    assert position_names(twice) == ("RAJ2000", "DEJ2000")


@pytest.mark.parametrize("rows", [0, 1])
def test_mixin_columns_are_masked(left, rows):
    right = QTable(
        {
            "place": SkyCoord([10], [1], unit="deg"),
            "flux": [3.0] * u.Jy,
            "seen": Time([60000.0], format="mjd"),
        }
    )
    result = crossmatch(QTable(left), right[:rows], 1 * u.arcsec)
    for name in *right.colnames, "separation":
        assert result[name].mask.tolist() == [True, True, not rows, not rows, True]


def test_real_catalogue_matches_itself(shared):
    table = Table.read(shared / "data/des_vista_wise.fits")
    result = crossmatch(table, table[::-1], "0.1arcsec", right_columns=("ra_des", "dec_des"))
    assert_array_equal(result["COADD_OBJECT_ID_2"].filled(0), table["COADD_OBJECT_ID"])
