"""Dust, position and astrometry in classifying, training and replaying."""

import numpy as np
import pytest
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn

import astrosheep
from astrosheep import Model, classify, read, redshift_pdf, simulate, write
from astrosheep._classify.options import Options
from astrosheep._classify.replay import replay
from astrosheep._cli import main
from astrosheep._schema.result import Result
from astrosheep._schema.terms import TERMS
from astrosheep.catalog._catalogue import Catalogue
from astrosheep.catalog._values import as_floats
from astrosheep.sky._dust import reddening
from benchmarks.terms import BEHIND_DUST, placed, scores, without
from tests.helpers import STORED, across_the_sky, assert_same_results, quick_train, with_gaia

TARGETS = simulate(400, seed=1)
FIELD = without(TARGETS, "class", "redshift")
EVERYTHING = with_gaia(across_the_sky(FIELD))
PLANE, LOW = (283.0, 0.0), (300.0, -25.0)
GRID = np.linspace(0, 4, 41)


def behind_dust(table):
    ebv, place = BEHIND_DUST
    return placed(table, *place, ebv - reddening(table))


def star_odds(result):
    return np.log(as_floats(result["p_star"]) / as_floats(result["p_qso"]))


def test_each_term_is_named_and_can_be_left_out():
    whole, summary = classify(EVERYTHING), astrosheep.Summary()
    summary.add(whole)
    assert whole.meta["AS_TERMS"] == "dust,position,astrometry"
    for name in TERMS:
        assert f"--ignore {name}" in str(summary)
        result = classify(EVERYTHING, ignore=[name])
        assert result.meta["AS_TERMS"].split(",") == [other for other in TERMS if other != name]
        assert np.nanmax(np.abs(as_floats(result["p_star"]) - as_floats(whole["p_star"]))) > 0.1
    bare = classify(without(FIELD, "ra", "dec"))
    assert_same_results(classify(EVERYTHING, ignore=TERMS), bare)
    assert bare.meta["AS_TERMS"] == "none"
    with pytest.raises(ValueError, match="not 'gaia'"):
        classify(FIELD, ignore="gaia")


def test_every_route_takes_ignore(tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    ignore, source = ["astrometry", "dust"], tmp_path / "in.fits"
    expected = classify(EVERYTHING, ignore=ignore)
    write(EVERYTHING, source)
    astrosheep.classify_file(source, tmp_path / "a.fits", ignore=ignore)
    astrosheep.classify_files([source], tmp_path / "b", ignore=ignore)
    main(["classify", str(source), str(tmp_path / "c.fits"), "--ignore", *ignore])
    main(["classify", str(source), str(tmp_path / "d.fits"), "--ignore", ",".join(ignore)])
    for name in "a.fits", "b/in.fits", "c.fits", "d.fits":
        assert_same_results(read(tmp_path / name), expected)
    lazy = astrosheep.distributed.classify(dd.from_pandas(EVERYTHING.to_pandas(), 2), ignore=ignore)
    found = lazy.compute(scheduler="synchronous")["p_star"].to_numpy(float, na_value=np.nan)
    np.testing.assert_allclose(found, as_floats(expected["p_star"]), atol=1e-3)
    assert astrosheep.classify_files([source], tmp_path / "b", overwrite=True).written


def test_the_summary_names_the_columns_that_would_help():
    summary = astrosheep.Summary()
    summary.add(classify(FIELD[[f"modelMag_{band}" for band in "ugriz"]]))
    assert "would help most" in str(summary)


def test_the_map_undoes_dust_and_never_twice():
    expected, dusty = classify(TARGETS), behind_dust(TARGETS)
    assert_same_results(classify(dusty), expected, atol=0.01)
    with_column, marked = dusty.copy(), placed(TARGETS, *BEHIND_DUST[1], -reddening(TARGETS))
    with_column["ebv"] = BEHIND_DUST[0]
    marked.meta["AS_DERED"] = "by hand"
    corrected = astrosheep.deredden(with_column)
    corrected.meta.clear()
    for table in with_column, marked, without(corrected, "ebv"):
        assert_same_results(classify(table), expected, atol=0.01)
    named = marked["ra", "dec", *(f"modelMag_{band}" for band in "ugriz")]
    named.meta.clear()
    named.rename_columns(named.colnames[2:], [f"dered_{band}" for band in "ugriz"])
    assert classify(named).meta["AS_TERMS"] == "position"


@pytest.mark.parametrize("options", [{}, {"prior": "equal"}, {"population": "targets"}])
def test_in_the_plane_no_star_turns_blue_and_anything_else_is_flagged(options):
    before = classify(FIELD, ignore=["dust"], **options)
    result = classify(placed(FIELD, *PLANE, 0), **options)
    assert not (result["class_pred"][before["class_pred"] == "STAR"] == "QSO").any()
    is_star = result["class_pred"].tolist() == np.array("STAR")
    assert is_star.mean() < 0.9 if options else is_star.mean() > 0.5
    assert set(result["warning_flag"][~is_star]) <= {3, 8}
    assert 8 not in result["warning_flag"][is_star]


def test_only_a_field_with_the_skys_mix_follows_position():
    table, options = placed(FIELD, *LOW, 0), {"ignore": ["dust"]}
    gain = star_odds(classify(table, **options)) - star_odds(classify(table, ignore=TERMS))
    assert 1.5 < np.nanmedian(gain) < 3.5
    mix = {"GALAXY": 1, "QSO": 1, "STAR": 8}
    for other in {"population": "targets"}, *({"prior": p} for p in ("equal", "estimate", mix)):
        assert classify(table, **options, **other).meta["AS_TERMS"] == "none"


@pytest.mark.parametrize("form", ["text", "radians", "SkyCoord", "negative", "VizieR"])
def test_positions_in_any_form(form):
    table = across_the_sky(FIELD).filled(10)
    expected, place = classify(table), SkyCoord(table["ra"].data, table["dec"].data, unit="deg")
    if form == "text":
        table["ra"] = place.ra.to_string(u.hourangle, sep=":", precision=3)
        table["dec"] = place.dec.to_string(sep=" ", precision=2)
    elif form == "radians":
        table["ra"], table["dec"] = place.ra.to(u.rad), place.dec.to(u.rad)
    elif form == "SkyCoord":
        table = without(table, "ra", "dec")
        table["place"] = place.galactic
    elif form == "negative":
        table["ra"] -= 360
    else:
        table.rename_columns(["ra", "dec"], ["RAd", "DEd"])
    assert_same_results(classify(table), expected, ["p_star", "z_phot_galaxy"], atol=5e-3)


@pytest.mark.parametrize(
    "dec",
    [
        [np.nan, 95, -9999, np.inf, 1e300, 5],
        ["", "north", "--", "12:99:00", "1e999", "5"],
        np.array([None, {}, "x", np.nan, -99, 5], object),
        MaskedColumn([5] * 6, mask=[1, 1, 1, 1, 1, 0]),
    ],
)
def test_a_row_with_no_position_gets_no_term(dec):
    table = placed(FIELD[:6], 290.0, 5.0, 0)
    good, bare = classify(table), classify(table, ignore=TERMS)
    table["dec"] = dec
    assert_same_results(classify(table)[:5], bare[:5])
    assert_same_results(classify(table)[5:], good[5:])


def test_columns_that_are_no_positions_are_passed_by():
    arrays, metres, twice = FIELD.copy(), FIELD.copy(), FIELD.copy()
    arrays["ra"] = np.zeros((len(FIELD), 5))
    metres["dec"].unit = "m"
    twice.rename_column("ra", "RA")
    twice["Ra"] = 1
    local = without(FIELD, "ra", "dec")
    local["place"] = SkyCoord(FIELD["ra"].data, FIELD["dec"].data, unit="deg", frame="altaz")
    for table in arrays, metres, twice, local:
        assert classify(table).meta["AS_TERMS"] == "none"
    assert len(classify(EVERYTHING[:0])) == 0


@pytest.mark.parametrize("method", ["joint", "sheep", "vexas"])
def test_a_model_of_any_method_gets_the_terms(method):
    table = EVERYTHING.copy()
    table["class"] = TARGETS["class"]
    model = quick_train(without(TARGETS, "redshift"), method)
    assert classify(EVERYTHING, model).meta["AS_TERMS"] == "dust,position,astrometry"
    dusty, plain = classify(behind_dust(TARGETS), model), classify(TARGETS, model)
    assert np.nanmedian(np.abs(as_floats(dusty["p_star"]) - as_floats(plain["p_star"]))) < 1e-3
    moving = as_floats(table["pmra"]) > 5
    used, unused = (classify(table[moving], model, ignore=one) for one in ([], ["astrometry"]))
    assert np.median(star_odds(used) - star_odds(unused)) > 5


def test_training_corrects_as_classifying_does_and_records_it():
    def trained(table, **options):
        return astrosheep.train(table, epochs=3, **options)

    dusty, plain = trained(behind_dust(TARGETS)), trained(TARGETS)
    assert dusty.ranges.reference[1:] == pytest.approx(plain.ranges.reference[1:], abs=0.01)
    assert dusty.training["direction"] == list(BEHIND_DUST[1])
    for model in trained(TARGETS, ignore=["dust"]), trained(without(TARGETS, "ra", "dec")):
        assert not model.training["dereddened"]
        assert classify(TARGETS, model).meta["AS_TERMS"] == "none"


def test_position_is_relative_to_the_models_own_field():
    catalogue = placed(simulate(3000, population="field"), *LOW, 0)
    model = astrosheep.train(TARGETS, catalogue=catalogue, area=catalogue.meta["AS_AREA"], epochs=3)
    there = placed(FIELD, *LOW, 0)
    assert_same_results(classify(there, model), classify(there, model, ignore=["position"]))
    gain = star_odds(classify(FIELD, model)) - star_odds(classify(FIELD, model, ignore="position"))
    assert np.nanmedian(gain) < -1


def test_a_model_that_reads_motions_gets_no_second_term():
    table = with_gaia(TARGETS)
    model = astrosheep.train(table, extra=["pmra"], epochs=3)
    assert classify(table, model).meta["AS_TERMS"] == "dust"


def test_a_stored_model_is_not_given_the_dust_map():
    model = Model.read(STORED / "format2_joint.sheep")
    assert classify(TARGETS, model).meta["AS_TERMS"] == "none"
    assert classify(EVERYTHING, model).meta["AS_TERMS"] == "position,astrometry"


@pytest.mark.parametrize("suffix", ["fits", "csv"])
@pytest.mark.parametrize("ignore", [(), ("dust",), ("position", "astrometry"), TERMS])
def test_what_follows_replays_the_terms(tmp_path, suffix, ignore):
    write(classify(EVERYTHING, ignore=ignore), tmp_path / f"result.{suffix}")
    result = read(tmp_path / f"result.{suffix}")
    assert {*replay(Catalogue(result), None, Options()).sky.used} == {*TERMS} - {*ignore}
    for options in {}, {"prior": "equal"}:
        expected = redshift_pdf(EVERYTHING, GRID, ignore=ignore, **options)["z_pdf"]
        found = redshift_pdf(result, GRID, **options)["z_pdf"]
        np.testing.assert_allclose(found.data, expected.data, atol=0.01)


def test_an_older_result_replays_none_and_ignore_overrides_a_record():
    expected = redshift_pdf(EVERYTHING, GRID, ignore=TERMS)["z_pdf"].data
    old = classify(EVERYTHING, ignore=TERMS)
    del old.meta["AS_TERMS"]
    for found in redshift_pdf(old, GRID), redshift_pdf(classify(EVERYTHING), GRID, ignore=TERMS):
        np.testing.assert_allclose(found["z_pdf"].data, expected, atol=0.01)


def test_a_result_needs_its_positions_only_for_the_dust():
    redshift_pdf(without(classify(EVERYTHING, ignore=["dust"]), "ra", "pmra"), GRID)
    with pytest.raises(ValueError, match=r"no column 'ra'.*was made from it"):
        redshift_pdf(without(classify(EVERYTHING), "ra"), GRID)


@pytest.mark.parametrize("has_record", [True, False])
def test_validation_stays_independent_of_gaia(has_record):
    table = EVERYTHING.copy()
    table["phot_g_mean_mag"] = 19.0
    used, unused = classify(table), classify(table, ignore=["astrometry"])
    assert (Result(used).classes != Result(unused).classes).sum() > 10
    expected = astrosheep.sky.gaia_validation(unused)
    if not has_record:
        used.meta.clear()
    found = astrosheep.sky.gaia_validation(used)
    assert found["n_sources", "n_moving"].as_array().tolist() == (
        expected["n_sources", "n_moving"].as_array().tolist()
    )


def test_the_pretrained_models_gain_on_real_training_rows(shared):
    found = scores(shared, "train")
    assert found["change in redshift behind dust"] < 0.008
    assert 0.88 < found["galaxies over extended sources at b = 22"] < 1.12
    assert found["quasars over one half"] > 0.65
    assert found["quasars cut tenfold by Gaia"] < 0.01
    assert all(value < 0.15 for name, value in found.items() if name.startswith("moving"))
    assert found["mean p_galaxy in the plane"] < 0.02
