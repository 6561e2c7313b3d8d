"""A plan reads any rows alike, and is replayed from its record. The values are made up."""

import ast
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table
from hypothesis import given, settings
from hypothesis import strategies as st

import astrosheep
from astrosheep import Model, classify, simulate
from astrosheep.photometry import ColumnPlan, choose_inputs
from astrosheep.photometry._inputs import error_input, survey_inputs
from astrosheep.photometry.surveys import SURVEYS
from tests.helpers import bands

MODELS = {name: Model.pretrained(name).inputs for name in ("sdss", "decam", "panstarrs")}
MODEL = [f"modelMag_{band}" for band in "ugriz"]
ROWS = 60
STEP = np.arange(ROWS)


def bare(**others):
    table = simulate(ROWS, seed=1)
    table.rename_columns(MODEL, list("ugriz"))
    table.update(others)
    return table


def delve():
    table = Table({f"mag_auto_{band}": bare()[band] for band in "griz"})
    table["extended_class_i"] = np.where(STEP % 2, -9, STEP % 4)
    table["extended_class_r"] = STEP % 4
    return table


def joined():
    table = bare(z_2=np.where(STEP % 3, np.nan, 0.5))
    table.rename_column("z", "z_1")
    return table


LAYOUTS = {
    "a redshift called z": lambda: bare(z=np.where(STEP < 40, np.nan, 0.3)),
    "a band and a redshift from a join": joined,
    "pixels": lambda: bare(x=STEP * 1.0, y=STEP * 2.0),
    "types": lambda: bare(type=np.resize([3, 6, 0], ROWS)),
    "a user's types": lambda: bare(type=np.resize([1, 2, 0], ROWS)),
    "marks": lambda: bare(clean=STEP % 2, mode=STEP % 7),
    "reddening with gaps": lambda: bare(ebv=MaskedColumn(STEP / 100, mask=STEP % 2)),
    "partly corrected": lambda: bare(ebv=[0.1] * ROWS, dereddened=STEP % 2),
    "a verdict in some bands": delve,
    "fluxes": lambda: simulate(ROWS, survey="legacy"),
}


def read(table, plan=None):
    plan = plan or ColumnPlan.choose(table, MODELS)[1]
    block = plan.block(plan.arrays(table), slice(0, len(table)))
    flags = (np.zeros(len(table)) if flag is None else flag for flag in block[1:])
    return np.vstack([block.values, *flags])


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=15, derandomize=True)
@given(st.lists(st.integers(0, ROWS - 1), min_size=1, max_size=3))
def test_any_rows_read_as_in_the_whole_table(layout, rows):
    table = LAYOUTS[layout]()
    whole = read(table)
    np.testing.assert_array_equal(read(table[rows]), whole[:, rows])
    np.testing.assert_array_equal(read(table, ColumnPlan.choose(table[rows], MODELS)[1]), whole)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_record_and_a_pickle_replay_the_plan(layout):
    name, plan = ColumnPlan.choose(table := LAYOUTS[layout](), MODELS)
    stored = json.loads(json.dumps(plan.to_json(), allow_nan=False))
    for again in (ColumnPlan.from_json(stored, MODELS[name]), pickle.loads(pickle.dumps(plan))):
        np.testing.assert_array_equal(read(table, again), read(table, plan))
        assert (again.columns, again.found) == (plan.columns, plan.found)
    alone = ColumnPlan.from_json(stored)
    assert [item.name for item in alone.inputs] == [plan.inputs[n].name for n in plan.found]
    np.testing.assert_array_equal(alone.read(table), plan.read(table)[list(plan.found)])


def test_a_record_keeps_elements_commas_and_the_users_reddening():
    table = Table(bands("modelMag_{}", "griz") | {"u, mine": [21.0], "dust": [0.1]})
    table["wise"] = [[15.0, 14.0]]
    columns = {"modelMag_u": "u, mine", "ebv": "dust", "w2mpro": "wise[1]"}
    plan = ColumnPlan.match(table, MODELS["sdss"], columns)
    again = ColumnPlan.from_json(plan.to_json())
    assert again.read(table)[[0, -1], 0] == pytest.approx([21 - 0.4239, 14 - 0.0113])
    assert (set(again.columns), again.extinction_columns) == (set(table.colnames), ("dust",))
    assert again.only([5]).columns == ["wise", "dust"]
    with pytest.raises(ValueError, match=r"no column 'dust'.*made from it"):
        again.read(table[[*table.colnames[:5], "wise"]])
    for stored, inputs in (plan.to_json(), MODELS["decam"]), ({"inputs": [[0]]}, None), ({}, None):
        with pytest.raises(ValueError, match="damaged, or is another model's"):
            ColumnPlan.from_json(stored, inputs)


@pytest.mark.parametrize(
    ("others", "needs_dust", "expected"),
    [
        ({}, True, 20 - 0.457),
        ({"ebv": [0.1]}, False, 20 - 0.2285),
        ({"dered_r": [19.9]}, False, 19.9),
        ({"dereddened": [1]}, True, 20),
    ],
)
def test_a_dust_map_corrects_only_what_nothing_else_does(others, needs_dust, expected):
    table = Table({"modelMag_r": [20.0]} | others)
    plan = ColumnPlan.match(table, survey_inputs("SDSS", "model", "r"))
    assert plan.needs_dust == needs_dust
    assert plan.read(table, np.array([0.2])).item() == pytest.approx(expected)
    table.meta["AS_DERED"] = "by hand"
    assert not ColumnPlan.match(table, plan.inputs).needs_dust


FLUX = 0.2  # In nanomaggies, at four times the noise.
MAGNITUDE = 22.5 - 2.5 * np.log10(FLUX)


@pytest.mark.parametrize(
    "columns",
    [
        {"flux_r": FLUX, "flux_ivar_r": 400},
        {"flux_r": FLUX, "snr_r": 4},
        {"dered_mag_r": MAGNITUDE, "snr_r": 4},
        {"dered_mag_r": MAGNITUDE, "flux_ivar_r": 400},
        {"mag_auto_r": MAGNITUDE, "magerr_auto_r": 1.0857 / 4},
    ],
)
def test_an_error_is_one_input_in_whatever_form(columns):
    (band,) = survey_inputs("DECam", "total", "r")
    table = Table({name: [value] for name, value in columns.items()})
    error = ColumnPlan.match(table, [error_input(band), band]).read(table)[0]
    assert error == pytest.approx(1.0857 * 0.05 / np.hypot(FLUX, 2 * band.softening), rel=1e-3)


def test_an_error_falls_back_on_the_bands_other_families():
    model, psf = (survey_inputs("SDSS", family, "r")[0] for family in ("model", "psf"))
    table = Table({"psfMag_r": [20, -9999, 20, -9999], "psfMagErr_r": [0.1, 0.1, -9999, 0.1]})
    table["modelMag_r"], table["modelMagErr_r"] = [20, 20, 20, -9999], 0.2
    errors = ColumnPlan.match(table, [model, psf, error_input(psf)]).read(table)[2]
    np.testing.assert_allclose(errors, [0.1, 0.2, 0.2, np.nan])


def test_wise_in_ab_is_refused_for_quasars_too():
    table = simulate(600)
    table = table[(table["class"] == "QSO") & (table["w2mpro"] < 99)][*MODEL, "w1mpro", "w2mpro"]
    classify(table)
    table["w1mpro"] += 2.699
    table["w2mpro"] += 3.339
    with pytest.raises(ValueError, match=r"'w1mpro' to mag\(AB\)"):
        classify(table)


def test_real_quasars_wise_is_refused_in_ab_and_no_class_is_in_vega(shared):
    table = astrosheep.read(shared / "data" / "sdss_wise_train.fits")
    for name in ("GALAXY", "QSO", "STAR"):
        rows = table[table["class"] == name][*MODEL, "w1mpro", "w2mpro"]
        ColumnPlan.choose(rows, MODELS)
        rows["w1mpro"] += 2.699
        rows["w2mpro"] += 3.339
        with pytest.raises(ValueError, match=r"mag\(AB\)"):
            ColumnPlan.choose(rows, MODELS)


@pytest.mark.parametrize("others", [{}, bands("psfMag_{}", "ugriz")])
@pytest.mark.parametrize("velocities", [[25.0, 3000, 41000], [-80.0, 30, 120], [15000.0] * 3])
def test_a_z_in_kilometres_a_second_is_refused(others, velocities):
    table = Table(bands("{}", "ugri") | others)[[0, 0, 0]]
    table["z"] = velocities
    with pytest.raises(ValueError, match="'z' does not hold apparent magnitudes"):
        classify(table)


def test_a_type_that_only_partly_has_the_surveys_codes_is_refused():
    with pytest.raises(ValueError, match=r"'type'.*not the survey's codes"):
        classify(bare(type=STEP % 3 + 1))


def test_columns_mapped_to_fluxes_must_not_look_like_magnitudes():
    table = Table(bands("my_{}", "grz"))
    with pytest.raises(ValueError, match="look like magnitudes"):
        classify(table, columns={f"flux_{band}": f"my_{band}" for band in "grz"})
    assert len(classify(table, columns={f"mag_auto_{band}": f"my_{band}" for band in "grz"}))


def test_aperture_magnitudes_are_bands_beside_another_survey():
    table = Table(bands("modelMag_{}", "ugriz") | {"jAperMag3": [17.0]})
    assert ColumnPlan.match(table, choose_inputs(table)).read(table)[-1] == 17


def test_no_code_outside_the_data_names_a_survey():
    for path in Path(astrosheep.photometry.__file__).parent.glob("*.py"):
        constants = (n for n in ast.walk(ast.parse(path.read_text())) if type(n) is ast.Constant)
        assert not {node.value for node in constants} & SURVEYS.keys(), path.name


def test_a_layout_that_was_seen_before_is_checked_again():
    def found(**others):
        return set(ColumnPlan.choose(bare(**others), MODELS)[1].found.values())

    for _ in range(2):
        assert "type" in found(type=STEP % 2 * 3 + 3)
        assert "type" not in found(type=STEP % 2 + 1)
        assert "z" in found(z=np.full(ROWS, np.nan, "f4"))
        assert "z" not in found(z=np.full(ROWS, 0.5, "f4"))
        with pytest.raises(ValueError, match="is typically"):
            found(z=np.full(ROWS, 35, "f4"))


def test_a_shallow_bands_few_false_detections_do_not_refuse_a_table():
    table = Table(bands("modelMag_{}", "ugriz") | {"w1mpro": [17.0]})[[0] * 100]
    table["k_m_2mass"] = np.where(np.arange(100) < 8, 15.4 + np.arange(100) / 50, np.nan)
    assert "k_m_2mass" in ColumnPlan.choose(table, MODELS)[1].columns
