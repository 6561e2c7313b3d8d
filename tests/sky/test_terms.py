"""The maps of dust and stars, and the evidence of Gaia, apart from any model."""

import numpy as np
import pytest
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.table import QTable, Table, hstack
from hypothesis import given
from hypothesis import strategies as st

import astrosheep
from astrosheep._schema.classes import GALAXY, QSO, STAR
from astrosheep.catalog._values import as_floats
from astrosheep.sky import motion_significance
from astrosheep.sky._dust import correction, map_reddening, reddening
from astrosheep.sky._gaia_columns import gaia_names
from astrosheep.sky._grid import GridPoints
from astrosheep.sky._motion import AstrometryReader, astrometry_columns
from astrosheep.sky._positions import positions
from astrosheep.sky._stars import USUAL_DIRECTION, star_log_odds
from tests.helpers import with_gaia


def points(ra, dec):
    return GridPoints.at(*np.array(np.broadcast_arrays(ra, dec), "f4").reshape(2, -1))


def galactic(longitude, latitude):
    place = SkyCoord(longitude, latitude, unit="deg", frame="galactic").icrs
    return points(place.ra.deg, place.dec.deg)


def star_odds(where, magnitude=19):
    magnitudes = np.broadcast_to(np.float32(magnitude), where.east.shape)
    return np.exp(star_log_odds(where, magnitudes, USUAL_DIRECTION))


def gaia_term(table):
    return AstrometryReader(table, astrometry_columns(table)).log_odds(slice(0, len(table)))


def source(parallax=0.0, pm=0.0, error=0.2, **others):
    values = {"parallax": parallax, "pmra": pm, "pmdec": -pm}
    values |= {f"{name}_error": error for name in values} | others
    return Table({name: [value] for name, value in values.items()})


@given(st.floats(-360, 720), st.floats(-90, 90))
def test_neighbours_do_not_jump(ra, dec):
    pair = points([ra, (ra + 3e-4) % 360], [dec, max(dec - 3e-4, -90)])
    assert np.ptp(correction(map_reddening(pair))) < 0.002
    assert np.ptp(np.log(star_odds(pair))) < 0.01


def test_the_correction_is_whole_only_where_the_map_is_trusted():
    found = correction(np.array([0, 0.1, 0.4, 0.8, 1.2, 5]))
    assert found == pytest.approx([0, 0.1, 0.4, 0.2, 0, 0])
    assert (map_reddening(galactic([0, 30, 90, 330], 0)) > 1.2).all()
    assert (map_reddening(galactic(0, [90, -90])) < 0.02).all()


def test_the_map_agrees_with_sdss(shared):
    for name in "frames_train", "point_sources_train":
        table = astrosheep.read(shared / "sky" / f"{name}.fits")
        own = as_floats(table["extinction_r"]) / 2.285
        assert np.median(np.abs(reddening(table) / own - 1)) < 0.2


def test_stars_grow_towards_the_plane_and_the_centre():
    assert star_odds(galactic(90, 65)) == pytest.approx(1, abs=0.01)
    assert (np.diff(star_odds(galactic(90, [65, 40, 20, 10, 0]))) > 0).all()
    assert (np.diff(star_odds(galactic([180, 120, 60, 0], -30))) > 0).all()


def test_the_stars_of_real_fields_are_as_many_as_the_map_says(shared):
    def density(table, stars, magnitudes, area):
        i = as_floats(table[magnitudes]) - 1.698 * reddening(table)
        where = points(*map(np.median, positions(table)))
        return np.sum(stars & (i > 15) & (i < 18)) / area / star_odds(where, 17)[0]

    found = []
    for name in "egs_train", "low_latitude_train":
        table = astrosheep.read(shared / "sky" / f"{name}.fits")
        found.append(density(table, table["type"] == 6, "modelMag_i", table.meta["AREA"]))
    fields = astrosheep.read(shared / "sky" / "skymapper_fields_train.fits").group_by("field")
    for field in list(fields.groups)[1:]:  # The first is behind too much dust to be counted.
        stars = as_floats(field["class_star"]) > 0.5
        found.append(density(field, stars, "i_psf", field["field_area"][0]))
    assert found == pytest.approx([np.median(found)] * len(found), rel=0.25)


def test_rest_speaks_for_a_quasar_and_motion_for_a_star():
    still, moving = gaia_term(source())[:, 0], gaia_term(source(2, 30))[:, 0]
    assert still[QSO] > still[GALAXY] > still[STAR] == 0 == moving[STAR]
    assert moving[QSO] < moving[GALAXY] < -4
    assert gaia_term(source(700, 8000, 0.01))[:, 0] == pytest.approx(np.log([1e-3, 1e-4, 1]))
    assert gaia_term(source(-0.02, 0, 1e-4)).max() == pytest.approx(np.log(1000))


@pytest.mark.parametrize("noisy", [source(1.5, 3, 0.3, ruwe=6.0), source(2, 2.5, 1.0)])
def test_a_galaxy_is_not_punished_for_noisy_astrometry(noisy):
    term = gaia_term(noisy)[:, 0]
    assert term[GALAXY] >= max(term[QSO], -0.5)


def test_the_correlations_count():
    along, across = source(0, 0.8), source(0, 0.8)
    along["pmra_pmdec_corr"], across["pmra_pmdec_corr"] = -0.9, 0.9
    assert gaia_term(along)[QSO] > gaia_term(source(0, 0.8))[QSO] > gaia_term(across)[QSO]


@pytest.mark.parametrize(
    "bad",
    [
        {"parallax": np.nan},
        {"parallax": -9999.0},
        {"parallax": "n/a"},
        {"pmra": -999.0},
        {"pmdec": 1e300},
        {"pmra_error": 0.0},
        {"parallax_error": -1.0},
        {"pmdec_error": 99.0},
        {"parallax_pmra_corr": 1.0},
    ],
)
def test_a_row_with_no_solution_gets_no_term(bad):
    table = source()
    for name, value in bad.items():
        table[name] = [value]
    assert not gaia_term(table).any()


GAIA = with_gaia(Table({"id": range(200)}))
VIZIER = "Plx e_Plx pmRA e_pmRA pmDE e_pmDE PlxpmRAcor PlxpmDEcor pmRApmDEcor RUWE"


def renamed(pattern):
    names = pattern.split() if " " in pattern else map(pattern.format, GAIA.colnames[1:])
    return Table(GAIA[GAIA.colnames[1:]], names=list(names))


def wise_motions(names):
    return Table([np.full(len(GAIA), 150.0)] * 4, names=names.split())


def in_other_units():
    table = QTable(GAIA)
    table["parallax"] = table["parallax"].to(u.arcsec)
    table["pmra_error"] = table["pmra_error"].to(u.uas / u.yr)
    return table


@pytest.mark.parametrize(
    "table",
    [
        renamed(VIZIER),
        renamed("{}_gaia_dr3"),
        renamed("gaia_{}"),
        renamed(" ".join(GAIA.colnames[1:]).upper()),
        in_other_units(),
        GAIA.filled(np.nan),
        hstack(
            [wise_motions("pmRA e_pmRA pmDE e_pmDE"), Table({"id": GAIA["id"]}), renamed(VIZIER)]
        ),
        hstack([renamed(VIZIER), wise_motions("pmRA e_pmRA pmDE e_pmDE")]),
        hstack([wise_motions("parallax parallax_ivar pmra pmra_ivar"), GAIA]),
        hstack([GAIA, wise_motions("parallax_over_error parallax_zp ra_pmra_corr pm")]),
    ],
)
def test_every_spelling_of_the_columns_gives_the_same(table):
    assert gaia_term(table) == pytest.approx(gaia_term(GAIA), abs=1e-4)
    np.testing.assert_allclose(motion_significance(table), motion_significance(GAIA))


def test_the_legacy_surveys_give_weights_and_zeros(shared):
    sweep = astrosheep.read(shared / "formats" / "legacy_sweep.fits")
    assert gaia_term(sweep).any(axis=0).tolist() == (sweep["PARALLAX_IVAR"] > 0).tolist()
    for name in "PARALLAX", "PMRA", "PMDEC":
        sweep[f"{name}_IVAR"] = np.where(sweep[f"{name}_IVAR"] > 0, 4.0, 0)
    sweep["PARALLAX_IVAR"].unit, sweep["PMRA_IVAR"].unit = "mas-2", "yr2/mas2"
    sweep["PMRA"].unit = u.Unit("Angular Velocity[mas/year]", parse_strict="silent")
    as_esa = source(sweep["PARALLAX"][2], error=0.5, pmra=sweep["PMRA"][2], pmdec=sweep["PMDEC"][2])
    assert gaia_term(sweep)[:, 2] == pytest.approx(gaia_term(as_esa)[:, 0])


def test_part_of_a_solution_is_used_but_not_another_surveys_motions():
    moving = source(3, 10)
    assert gaia_term(moving["parallax", "parallax_error"])[QSO] < -4
    assert gaia_term(moving["pmra", "pmra_error", "pmdec", "pmdec_error"])[QSO] < -4
    assert not astrometry_columns(wise_motions("pmRA e_pmRA pmDE e_pmDE"))
    assert not astrometry_columns(moving["parallax", "pmra", "pmdec"])
    moving["parallax"].unit = "mag"
    assert not astrometry_columns(moving)
    assert "phot_g_mean_mag" not in gaia_names(Table(names=["gmag"]))


def test_real_quasars_are_spared_and_real_stars_are_not(shared):
    table = astrosheep.read(shared / "data" / "gaia_edr3_labelled.fits")
    cut = gaia_term(table)[QSO] < -np.log(10)
    assert np.mean(cut[table["class"] == "QSO"]) < 0.01
    assert np.mean(cut[table["class"] == "STAR"]) > 0.85
