"""The pretrained models on the real test tables, within the limits that users rely on."""

import pytest

from benchmarks import pretrained as scores


def test_quasars_beside_xdqso(shared):
    both = scores.beside_xdqso(shared)
    ours, theirs = both["astrosheep"], both["XDQSO"]
    ranges = [f"to z = {z}" for z in (2.2, 3.5, 4.5, 8)]
    assert [theirs[name] for name in ranges] == pytest.approx([0.97, 0.87, 0.81, 0.69], abs=0.01)
    for name, least in zip(ranges, (0.95, 0.75, 0.65, 0.55), strict=True):
        assert ours[name] >= least, name
    assert ours["field over 0.5"] <= 180
    assert ours["AUC"] >= 0.8


@pytest.mark.parametrize("name", ["leo", "leo_psf", "abell1942", "des_field", "panstarrs_field"])
def test_a_field_has_the_skys_quasars_and_no_false_walls(shared, name):
    found = scores.real_field(shared, name)
    assert 0.7 < found[f"quasars to {scores.FIELDS[name][1]}"] < 1.45
    assert found["stack peak"] < 1.15
    assert found["z_phot peak"] < 1.45
    assert found["flag 0"] > (0.8 if name == "des_field" else 0.6)


@pytest.mark.parametrize(
    ("name", "nmad", "outliers"),
    [
        ("cnoc2", 0.062, 0.09),
        ("des_galaxies", 0.044, 0.07),
        ("simulated_rubin_galaxies", 0.045, 0.035),
    ],
)
def test_galaxies_in_a_field(shared, name, nmad, outliers):
    found = scores.field_galaxies(shared, name)
    assert found["called galaxies"] > 0.92
    assert found["nmad"] < nmad
    assert found["outliers"] < outliers


@pytest.mark.parametrize(
    ("name", "f1", "nmad"),
    [("sdss_wise", 0.951, 0.022), ("sdss_ugriz", 0.856, 0.026), ("desi_legacy", 0.898, 0.037)],
)
def test_spectroscopic_samples(shared, name, f1, nmad):
    found = scores.spectra(shared, name)
    assert found["macro_f1"] > f1
    assert found["nmad GALAXY"] < nmad


@pytest.mark.parametrize(("name", "hidden"), [("desi_legacy", "fiber|_w"), ("des_galaxies", "^$")])
def test_decams_intervals_cover_what_they_say(shared, name, hidden):
    assert 0.63 < scores.spectra(shared, name, hidden=hidden)["coverage_68"] < 0.73


def test_known_quasars_of_other_cameras(shared):
    assert scores.known_quasars(shared, "panstarrs_quasars")["over 0.5"] > 0.845
    assert scores.known_quasars(shared, "legacy_distant_quasars", prior="equal")["over 0.5"] > 0.5


def test_skymapper_fields(shared):
    found = scores.skymapper_fields(shared)
    assert found["points called stars"] > 0.99
    assert 3 < found["quasars to 19.1"] < 23
