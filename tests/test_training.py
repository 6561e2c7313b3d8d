import sys

import numpy as np
import pytest
from astropy.table import MaskedColumn

from astrosheep import Model, classify, simulate, train
from astrosheep._models.model import PRETRAINED
from astrosheep._train.training import starting_model


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t["id", "class"], r"id, class.*magnitudes="),
        (lambda t: t[t["class"] == "STAR"], "at least two classes"),
        (lambda t: t[:0], "no measurements"),
        (lambda t: t[t.colnames[:-2]], r"no column 'class'.*label=.*redshift="),
    ],
)
def test_a_table_that_cannot_teach_is_refused(sdss, change, message):
    with pytest.raises(ValueError, match=message):
        train(change(sdss))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "forest"}, "joint, sheep, vexas"),
        ({"epoch": 3}, "no option epoch; its options are epochs"),
        ({"epochs": 0}, "epochs"),
        ({"hidden": 64}, "hidden"),
        ({"validation": 0.9}, "validation"),
        ({"redshift": "zz"}, "no column 'zz'"),
        ({"seed": -1}, "seed"),
        ({"holdout": 1}, "holdout must be a number from 0 to 0.9"),
        ({"holdout": "some"}, "holdout must be a number"),
        ({"label": "kind"}, "no column 'kind'"),
        ({"weights": "w"}, "no column 'w'"),
        ({"weights": "class"}, "class"),
        ({"weights": [1, 2]}, "each of the 200 rows, not 2"),
        ({"weights": np.zeros(200)}, "0 in every labelled row"),
        ({"weights": np.arange(200) - 3}, "3 of the weights are missing, infinite or negative"),
        ({"weights": np.ma.masked_equal(np.arange(200), 5)}, "the first in row 5"),
        ({"start": "sdss", "method": "sheep"}, "fine-tunes a joint model"),
        ({"prior": {"GALAXY": 1, "QSO": 0, "STAR": 1}}, "above 0"),
    ],
)
def test_bad_options_are_refused(sdss, options, message):
    with pytest.raises(ValueError, match=message):
        train(sdss, **options)


def test_a_start_is_a_pretrained_name_or_a_file(sdss):
    for name in PRETRAINED:
        assert starting_model(name, "joint", {}) is Model.pretrained(name)
    tuned = train(sdss, start="sdss", epochs=1)
    assert tuned.training["start"] == Model.pretrained("sdss").checksum
    with pytest.raises(FileNotFoundError, match=r"neither a file nor a pretrained model \(sdss"):
        train(sdss, start="sloan")


def test_an_unknown_label_is_named(sdss):
    sdss["class"][3] = "NOVA"
    with pytest.raises(ValueError, match="unknown label 'NOVA'"):
        train(sdss)


def test_rows_with_no_label_are_passed_over(sdss):
    sdss["class"] = MaskedColumn(sdss["class"], mask=np.arange(len(sdss)) < 10)
    sdss["class"][10:20] = "  "
    assert sum(train(sdss, epochs=1).training["rows"].values()) == len(sdss) - 20


@pytest.mark.parametrize("kind", ["magnitudes", "fluxes", "extra"])
def test_any_one_list_of_columns_is_enough(kind):
    table = simulate(500)["class", "modelMag_r", "psfMag_r"]
    table = table[table["modelMag_r"] > 0]
    for name, own in [("modelMag_r", "whole"), ("psfMag_r", "core")]:
        values = np.asarray(table.columns.pop(name))
        table[own] = 10 ** (-0.4 * values) if kind == "fluxes" else values
    result = classify(table, train(table, **{kind: ["whole", "core"]}, epochs=100))
    assert np.mean((result["class_pred"] == "GALAXY") == (result["class"] == "GALAXY")) > 0.9


def test_a_missing_extra_gives_the_install_command(sdss, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install.*\[train\]"):
        train(sdss)


def test_the_simulator_repeats_and_says_what_it_is():
    first, second = simulate(50, seed=4), simulate(50, seed=4)
    assert (first.as_array() == second.as_array()).all()
    assert "simulated" in first.meta["AS_SIMUL"]
    assert simulate(0).colnames == first.colnames
