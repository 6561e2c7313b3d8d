"""The presets of surveys with no pretrained model. Every row here is made up."""

import numpy as np
import pytest
from astropy.table import Table

from astrosheep import classify, deredden, simulate, train
from astrosheep.photometry import ColumnPlan, choose_inputs
from astrosheep.photometry._inputs import reference_index
from tests.helpers import bands, matrix

NARROW = ["J0378", "J0395", "J0410", "J0430", "J0515", "J0660", "J0861"]
VIKING = ["Z", "Y", "J", "H", "Ks"]
NJY, UJY = 10 ** (0.4 * (31.4 - 20)), 10 ** (0.4 * (23.9 - 20))  # Of magnitude 20.


def same(pattern, names, value=20.0):
    return {pattern.format(name): [value] for name in names}


LAYOUTS = {
    "Gaia": same("phot_{}_mean_mag", ["g", "bp", "rp"]),
    "Gaia at VizieR": same("{}mag", ["G", "BP", "RP"]),
    "KiDS": same("MAG_GAAP_{}", [*"ugri", *VIKING])
    | {"MAG_AUTO": [19.5], "CLASS_STAR": [0.1], "SG2DPHOT": [0]},
    "HSC": same("{}_cmodel_mag", "grizy")
    | same("{}_psfflux_mag", "grizy")
    | same("{}_kronflux_mag", "grizy"),
    "Rubin": same("{}_cModelFlux", "ugrizy", NJY)
    | same("{}_gaap1p0Flux", "ugrizy", NJY)
    | same("{}_psfMag", "ugrizy")
    | {"refExtendedness": [1.0]},
    "Euclid": same("flux_{}_2fwhm_aper", ["vis", *"yjh", "g_ext_decam", "g_ext_hsc"], UJY)
    | same("flux_{}_templfit", "yjh", UJY)
    | {"flux_vis_psf": [UJY]},
    "S-PLUS": same("{}_petro", [*"ugriz", *NARROW]) | same("{}_auto", [*"ugriz", *NARROW]),
    "J-PLUS": same("{}_auto", ["uJAVA", "gSDSS", "rSDSS", "iSDSS", "zSDSS", *NARROW]),
    "GALEX": same("{}mag", ["FUV", "NUV"]),
    "UKIDSS": same("{}AperMag3", ["y", "j_1", "h", "k"]),
    "VISTA at VizieR": same("{}pmag", VIKING[1:]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_column_is_read_once_as_its_own_survey(layout):
    table = Table(LAYOUTS[layout])
    inputs = choose_inputs(table)
    assert {item.survey for item in inputs} == {layout.split()[0]}
    assert sorted(item.column for item in inputs) == sorted(table.colnames)
    values = ColumnPlan.match(table, inputs).read(table)[:, 0]
    for item, value in zip(inputs, values, strict=True):
        expected = 20 if item.kind == "flux" else table[item.column][0]
        assert value == pytest.approx(expected, abs=2e-3), item.name
    if layout in ("Rubin", "HSC", "KiDS"):
        assert classify(table).meta["AS_MNAME"] == layout.lower()
    else:
        with pytest.raises(ValueError, match="train a model"):
            classify(table)


@pytest.mark.parametrize(
    ("layout", "name", "dust", "extinction"),
    [
        ("Gaia", "phot_G_mean_mag", {"ebv": 0.1}, 0.2364),
        ("KiDS", "MAG_GAAP_r", {"EXTINCTION_r": 0.2}, 0),
        ("KiDS", "MAG_AUTO", {"EXTINCTION_r": 0.2}, 0.2),
        ("HSC", "g_psfflux_mag", {"a_g": 0.3, "a_r": 0.9}, 0.3),
        ("HSC", "y_cmodel_mag", {"a_g": 0.324}, 0.1075),
        ("Rubin", "u_cModelFlux", {"ebv": 0.1}, 0.4145),
        ("Rubin", "u_psfFlux", {"ebv": 0.1}, 0.4145),
        ("Euclid", "flux_g_ext_decam_2fwhm_aper", {"gal_ebv": 0.12}, 0.3214),
        ("S-PLUS", "r_auto", {"ebv": 0.1}, 0.227),
        ("S-PLUS", "g_auto", {"A_g": 3.0}, 0),
        ("GALEX", "FUVmag", {"E(B-V)": 0.1}, 0.806),
        ("UKIDSS", "jAperMag3", {"ebv": 0.1}, 0.0709),
    ],
)
def test_extinction_is_taken_out_once(layout, name, dust, extinction):
    plain = LAYOUTS[layout]
    dusty = Table(plain | {column: [value] for column, value in dust.items()})
    assert matrix(plain)[name] - matrix(dusty)[name] == pytest.approx(extinction, abs=1e-3)
    if extinction:
        assert matrix(deredden(dusty))[name] == pytest.approx(matrix(dusty)[name], abs=1e-3)


@pytest.mark.parametrize(
    ("layout", "column", "marker"),
    [
        ("KiDS", "MAG_GAAP_u", 99.0),
        ("KiDS", "MAG_GAAP_H", -99.0),
        ("HSC", "g_cmodel_mag", np.inf),
        ("S-PLUS", "J0395_auto", 99.0),
        ("GALEX", "FUVmag", -999.0),
        ("UKIDSS", "hAperMag3", -9.999995e8),
    ],
)
def test_a_marker_is_missing(layout, column, marker):
    values = matrix(LAYOUTS[layout] | {column: [marker]})
    assert [name for name, row in values.items() if np.isnan(row[0])] == [column]


def test_a_stated_unit_comes_before_the_surveys_own():
    table = Table(LAYOUTS["Rubin"])
    table["g_cModelFlux"].unit = "uJy"
    assert matrix(table)["g_cModelFlux"] == pytest.approx(12.5, abs=1e-3)
    table = Table(LAYOUTS["UKIDSS"] | {"kAperMag3": [21.9]}, units={"kAperMag3": "mag(AB)"})
    assert matrix(table)["kAperMag3"] == pytest.approx(20)


def test_flux_errors_tell_noise_and_a_negative_flux_counts():
    table = Table({f"{band}_psfFlux": [1000.0, 100.0, -30.0] for band in "gri"})
    table.add_columns([[50.0] * 3] * 3, names=[f"{band}_psfFluxErr" for band in "gri"])
    reader = ColumnPlan.match(table, choose_inputs(table))
    block = reader.block(reader.arrays(table), slice(0, 3))
    assert block.noisy.tolist() == [False, True, True]
    assert (np.diff(block.values) > 0).all()
    table["ebv"] = 0.5
    corrected = deredden(table)
    assert corrected["g_psfFlux"][0] / corrected["g_psfFluxErr"][0] == pytest.approx(20)


@pytest.mark.parametrize(
    "columns",
    [
        {"MAG_AUTO": [20.0], "CLASS_STAR": [0.9]},
        bands("{}_auto", "ugriz"),
        {"Gmag": [20.0]},
    ],
)
def test_names_that_any_survey_might_use_are_not_enough(columns):
    assert choose_inputs(Table(columns)) == ()


def test_namesakes_keep_their_surveys():
    def surveys(columns):
        return {item.column: item.survey for item in choose_inputs(Table(columns))}

    found = surveys(same("{}mag", "ugriz") | same("{}pmag", "ugriz") | LAYOUTS["Gaia at VizieR"])
    assert (found["gmag"], found["zpmag"], found["Gmag"]) == ("SDSS", "SDSS", "Gaia")
    assert len(found) == 13
    assert set(surveys(same("{}AperMag3", ["y", "j", "h", "ks"])).values()) == {"VISTA"}


def test_gaia_and_galex_only_add_to_an_optical_survey():
    columns = bands("mag_auto_{}", "griz", 17.0) | LAYOUTS["GALEX"] | LAYOUTS["Gaia"]
    table = Table(columns)[[0] * 20]  # Galaxies, of which Gaia sees only the cores.
    inputs = choose_inputs(table)
    assert np.isfinite(ColumnPlan.match(table, inputs).read(table)).all()
    assert inputs[reference_index(inputs)].column == "mag_auto_r"
    with pytest.raises(ValueError, match="needs DES photometry"):
        ColumnPlan.match(Table(LAYOUTS["GALEX"] | LAYOUTS["Gaia"]), inputs)


def test_a_model_of_fluxes_reads_magnitudes_alike():
    made_up = simulate(300)
    fluxes, magnitudes = made_up["class", "redshift"], Table()
    for band in "gri":
        values = np.where(made_up[f"modelMag_{band}"] > 0, made_up[f"modelMag_{band}"], np.nan)
        magnitudes[f"{band}_cModelMag"] = values
        fluxes[f"{band}_cModelFlux"] = 10 ** (0.4 * (31.4 - values))
    model = train(fluxes, epochs=10)
    first, second = (classify(table, model)["p_star"] for table in (fluxes, magnitudes))
    np.testing.assert_allclose(first, second, atol=2e-3)
