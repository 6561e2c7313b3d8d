"""Tables as people have them give the answer of a clean one. The values are made up."""

from functools import partial

import numpy as np
import pytest
from astropy import units as u
from astropy.table import Table, hstack
from hypothesis import given
from hypothesis import strategies as st

import astrosheep
from astrosheep import classify, simulate
from astrosheep.photometry import PRESETS, ColumnPlan, choose_inputs
from astrosheep.photometry._units import asinh_flux
from tests.helpers import STORED, assert_same_results, bands, matrix

FULL = simulate(60, seed=4)
FULL = FULL[
    np.all([np.abs(FULL[n]) < 99 for n in FULL.colnames if "Mag" in n or "w" in n[0]], axis=0)
]
MODEL, PSF = ([f"{family}Mag_{band}" for band in "ugriz"] for family in ("model", "psf"))
SOFTENING = np.array([0.14, 0.09, 0.12, 0.18, 0.74])


def renamed(columns, pattern, labels="ugriz"):
    return Table([FULL[name] for name in columns], names=[pattern.format(b) for b in labels])


def stacked(columns):
    return np.array([FULL[name] for name in columns]).T


def omitted(table, **options):
    return classify(table, **options).meta.get("AS_OMIT", "")


def test_sdss_arrays_of_magnitudes_and_of_fluxes():
    dust = np.full((len(FULL), 5), [0.5, 0.4, 0.3, 0.2, 0.1])
    plain = hstack([FULL[MODEL + PSF], Table(dust, names=[f"extinction_{b}" for b in "ugriz"])])
    magnitudes = Table({"MODELMAG": stacked(MODEL), "PSFMAG": stacked(PSF), "EXTINCTION": dust})
    fluxes = Table({"EXTINCTION": dust})
    for name, columns in ("MODELFLUX", MODEL), ("PSFFLUX", PSF):
        fluxes[name] = asinh_flux(stacked(columns).astype(float), SOFTENING)
    for table in (magnitudes, fluxes, astrosheep.deredden(magnitudes)):
        assert_same_results(classify(table), classify(plain), atol=1e-3)


@pytest.mark.parametrize("labels", ["01234", "12345"])
@pytest.mark.parametrize("pattern", ["MODELMAG_{}", "MODELMAG[{}]"])
def test_an_array_that_a_program_has_spread_over_columns(pattern, labels):
    assert_same_results(classify(renamed(MODEL, pattern, labels)), classify(FULL[MODEL]))


def test_columns_names_an_element():
    table = Table({"mags": stacked(MODEL)})
    mapping = {name: f"mags[{number}]" for number, name in enumerate(MODEL)}
    assert_same_results(classify(table, columns=mapping), classify(FULL[MODEL]))
    with pytest.raises(ValueError, match="no element 5"):
        classify(table, columns={"modelMag_u": "mags[5]"})


def test_psf_magnitudes_alone_are_read_as_psf_magnitudes_even_if_mapped():
    result = classify(FULL[PSF], columns=dict(zip(MODEL, PSF, strict=True)))
    assert result.meta["AS_BANDS"] == ",".join(f"{name}={name}" for name in PSF)
    assert_same_results(result, classify(FULL[PSF]))


def test_one_column_is_never_two_inputs():
    with pytest.raises(ValueError, match="two inputs"):
        classify(FULL, columns={"w1mpro": "ra", "w2mpro": "ra"})
    assert "w2mpro=" not in classify(FULL, columns={"w1mpro": "w2mpro"}).meta["AS_BANDS"]


@pytest.mark.parametrize(("family", "aperture"), [("model", 0), ("cModel", 1), ("petro", 2)])
def test_the_model_is_told_which_family_it_reads(family, aperture):
    table = hstack([renamed(MODEL, f"{family}Mag_{{}}"), FULL[PSF]])
    inputs = astrosheep.Model.pretrained("sdss").inputs
    values = dict(
        zip([i.name for i in inputs], ColumnPlan.match(table, inputs).read(table), strict=True)
    )
    assert set(values["aperture"]) == {aperture}
    assert values["psfMag_u"].tolist() == FULL["psfMag_u"].tolist()


def test_the_best_family_is_read_and_the_others_are_named():
    table = hstack([FULL[MODEL], renamed(PSF, "petroMag_{}")])
    assert_same_results(classify(table), classify(FULL[MODEL]))
    assert "petroMag_u, petroMag_g" in omitted(table)


@pytest.mark.parametrize(
    "other",
    [
        {"y": np.linspace(5, 900, len(FULL))},
        {"v": np.linspace(-200, 200, len(FULL))},
        {"V": (FULL["modelMag_g"] + FULL["modelMag_r"]) / 2},
        {"type": ["a"] * len(FULL), "mode": [12.5] * len(FULL), "clean": ["yes"] * len(FULL)},
        {"zErr": [3.0] * len(FULL), "e_z": [3.0] * len(FULL)},
    ],
    ids=["pixel", "velocity", "Johnson", "words", "a redshift's error"],
)
def test_a_namesake_of_a_band_or_a_flag_changes_nothing(other):
    table = hstack([renamed(MODEL, "{}"), Table(other)])
    assert_same_results(classify(table), classify(FULL[MODEL]))


def test_bands_that_may_be_another_surveys_are_named():
    table = hstack([renamed(MODEL, "{}"), FULL[PSF], Table({"y": FULL["modelMag_z"]})])
    with pytest.raises(ValueError, match="'y' suggests a survey other"):
        classify(table)
    assert "u, g, r, i: may not be from SDSS, since some" in omitted(table[*"ugri", *PSF])


def test_a_mapping_completes_a_set():
    table = renamed(MODEL, "{}mag")
    table.rename_column("rmag", "red")
    assert_same_results(classify(table, columns={"modelMag_r": "red"}), classify(FULL[MODEL]))


def test_a_joins_suffixes():
    table = renamed(MODEL, "{}", ["u", "g", "r_2", "i", "z_2"])
    table["z_1"], table["R_1"] = FULL["redshift"], -21.0
    classify = partial(astrosheep.classify, population="field")
    for name in ("w1mpro", "w2mpro"):
        table[f"{name}_x"] = table[f"{name}_y"] = FULL[name]
    assert_same_results(classify(table), classify(FULL[*MODEL, "w1mpro", "w2mpro"]))
    table["w1mpro_y"] += 0.1
    with pytest.raises(ValueError, match=r"w1mpro_x, w1mpro_y could each be.*columns="):
        classify(table)
    assert "w1mpro_y" in omitted(table, columns={"w1mpro": "w1mpro_x"})


@pytest.mark.parametrize("pattern", ["W{}mproPM", "w{}_mag", "mag_w{}_vg", "w{}_nanomaggies"])
def test_wise_spellings_and_vega_fluxes(pattern):
    wise = renamed(["w1mpro", "w2mpro"], pattern, "12")
    for name in wise.colnames if "nano" in pattern else ():
        wise[name] = 10 ** (0.4 * (22.5 - wise[name].value))
    expected = classify(FULL[*MODEL, "w1mpro", "w2mpro"])
    assert_same_results(classify(hstack([FULL[MODEL], wise])), expected, atol=1e-3)


def test_unwise_fluxes_are_vega_and_the_legacy_surveys_ab():
    assert matrix({"flux_w1": [1e3]})["flux_w1"] == pytest.approx(15, abs=1e-3)
    unwise = matrix({"flux_w1": [1e3], "dflux_w1": [5.0]})
    assert unwise["flux_w1"] == pytest.approx(17.699, abs=1e-3)


def test_ks_completes_2mass():
    values = matrix({"Jmag": [15.0], "Hmag": [14.5], "Ksmag": [14.0], "e_Ksmag": [np.nan]})
    assert np.isfinite([*values.values()]).ravel().tolist() == [True, True, False]


def test_zero_and_a_huge_error_are_missing_values():
    table, absent = FULL[MODEL], FULL[MODEL[1:]]
    table["w1mpro"] = table["w2mpro"] = 0.0
    table["modelMagErr_u"] = np.geomspace(1.0, 1e6, len(table))
    assert_same_results(classify(table), classify(absent), ["p_qso", "z_phot"])


def test_flags_for_rows_that_cannot_be_trusted():
    table = Table(bands("modelMag_{}", "zirgu", 19.0) | bands("modelMagErr_{}", "ugriz"))[[0] * 7]
    for band in "ugriz":
        table[f"modelMagErr_{band}"] = [0.03, 0.03, 0.03, 0.5, 0.03, 0.03, 0.03]
        table[f"modelMag_{band}"][1] += 3.5
        table[f"modelMag_{band}"][2] += 0 if band in "gr" else np.nan
    table["clean"], table["mode"] = [1, 1, 1, 1, 0, 1, 1], [1, 1, 1, 1, 1, 2, 1]
    table["RESOLVE_STATUS"] = [257] * 6 + [513]
    assert classify(table)["warning_flag"].tolist() == [0, 1, 4, 5, 6, 6, 6]


def test_the_type_is_read_as_a_shape():
    table = Table(bands("modelMag_{}", "ugriz") | {"type": [3]})[[0] * 3]
    for band, magnitude in zip("ugriz", [21.6, 20.5, 20.0, 19.8, 19.7], strict=True):
        table[f"modelMag_{band}"] = magnitude
    table["type"] = [3, 6, 0]
    result = classify(table)
    assert result["class_pred"][:2].tolist() == ["GALAXY", "STAR"]
    assert_same_results(result[2:], classify(table[MODEL][2:]))


@pytest.mark.parametrize("unit", ["AB", "ABmag", "mag(AB)"])
def test_the_unit_ab_is_one_of_magnitudes(unit):
    table = Table({"w1mpro": [17.699]}, units={"w1mpro": u.Unit(unit, parse_strict="silent")})
    assert matrix(table)["w1mpro"] == pytest.approx(15)


@pytest.mark.parametrize(
    ("name", "shift"), [("w1mpro", 2.699), ("modelMag_r", 2.5), ("modelMag_g", -2.5)]
)
def test_a_band_that_is_off_by_magnitudes_is_refused(name, shift):
    table = FULL[*MODEL, "w1mpro"]
    table[name] += shift
    with pytest.raises(ValueError, match=f"{name}.* is typically"):
        classify(table)


@pytest.mark.parametrize(
    ("dust", "expected"),
    [
        ({"ebv": [100.0] * u.mmag}, 19.7715),
        ({"ebv": [-1.0]}, 20),
        ({"ebv": [9.99]}, 20),
        ({"mw_transmission_r": [10 ** (-0.4 * 0.2165)]}, 19.7715),
        ({"ebv": [0.1], "dereddened": [19.8]}, 19.7715),
        ({"ebv": [0.1], "dereddened": [False]}, 19.7715),
    ],
)
def test_extinction_as_tables_give_it(dust, expected):
    assert matrix({"modelMag_r": [20.0]} | dust)["modelMag_r"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "columns",
    [
        bands("{}_petro", "ugriz") | {"J0660_petro": [20.0]},
        bands("{}AperMag3", ["y", "j_1", "h", "k"]),
    ],
    ids=["S-PLUS", "UKIDSS"],
)
def test_a_survey_with_names_like_anothers_is_not_taken_for_it(columns):
    assert {item.survey for item in choose_inputs(Table(columns))} in ({"S-PLUS"}, {"UKIDSS"})


def test_a_model_of_ugriz_refuses_grizy_and_takes_griz():
    inputs = choose_inputs(renamed(MODEL, "{}"))
    assert len(ColumnPlan.match(renamed(MODEL[1:], "{}", "griz"), inputs).found) == 4
    with pytest.raises(ValueError, match="'y' suggests a survey other"):
        ColumnPlan.match(renamed([*MODEL[1:], MODEL[4]], "{}", "grizy"), inputs)


NAMES = sorted(
    {
        p.format(b)
        for preset in PRESETS
        for p in (c.name for c in preset.candidates if not c.is_corrected)
        for b in preset.filters
        if b
    }
    | {"MAG_GAAP_r", "phot_g_mean_mag", "r_cmodel_mag", "NUVmag", "g_psfFlux", "J0660_auto"}
)


@given(st.lists(st.sampled_from(NAMES), max_size=12, unique_by=str.lower))
def test_no_photometry_is_passed_over_without_being_named(names):
    table = Table(bands("modelMag_{}", "ugriz") | {name: [18.0] for name in names})
    meta = classify(table).meta
    read = {pair.partition("=")[2] for pair in meta["AS_BANDS"].split(",")}
    left = {
        n for part in meta.get("AS_OMIT", "").split("; ") for n in part.split(": ")[0].split(", ")
    }
    assert read | left >= set(table.colnames)
    assert not read & left


def test_a_stored_model_does_not_need_the_presets(monkeypatch):
    table = astrosheep.read(STORED / "format2_joint.ecsv")
    table = table[table.colnames[: table.colnames.index("class_pred")]]
    expected = classify(table, STORED / "format2_joint.sheep")
    monkeypatch.setattr("astrosheep.photometry._inputs.BY_FAMILY", {})
    assert_same_results(classify(table, STORED / "format2_joint.sheep"), expected)


@pytest.mark.parametrize(
    "name", ["ugriz_with_pixel_y", "one_band_suffixed", "topcat_z1_z2", "wise_zero"]
)
def test_the_shared_cases(shared, name):
    classify = partial(astrosheep.classify, ignore=["dust", "position"])  # One has no positions.
    reference = classify(shared / "cases" / "reference.csv")
    assert_same_results(classify(shared / "cases" / f"{name}.csv")[:3], reference[:3])


def test_one_layout_is_read_by_its_units_and_metadata():
    inputs = astrosheep.Model.pretrained("sdss").inputs

    def read(table):
        return ColumnPlan.match(table, inputs).read(table)[:5, 0]

    table = Table({f"modelMag_{band}": [20.0] for band in "ugriz"} | {"ebv": [0.1]})
    corrected = read(table)
    assert (corrected < 19.9).all()
    assert read(Table(table, meta={"AS_DERED": "done"})).tolist() == [20] * 5
    table["ebv"].unit = "mmag"
    assert (read(table) > 19.99).all()
    for kind, is_read in (3, True), (77, False):
        table["type"] = [kind]
        assert ("type" in ColumnPlan.match(table, inputs).columns) == is_read
