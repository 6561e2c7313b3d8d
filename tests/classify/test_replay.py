"""What follows classify reads the photometry that it read, with the model that it used."""

import numpy as np
import pytest

import astrosheep
from astrosheep import classify, read, redshift_pdf, simulate, write
from astrosheep._cli import main
from tests.helpers import STORED

GRID = np.linspace(0, 4, 41)
MINE = STORED / "format2_joint.sheep"


def dusty(table):
    table["my dust"] = np.linspace(0, 0.3, len(table))
    return {"ebv": "my dust"}


def in_an_array(table):
    table["wise"] = np.ma.column_stack([table["w1mpro"], table["w2mpro"]])
    table.remove_columns(["w1mpro", "w2mpro"])
    return {"w1mpro": "wise[0]", "w2mpro": "wise[1]"}


def with_a_comma(table):
    table.rename_column("modelMag_u", "u, total=é")
    return {"modelMag_u": "u, total=é"}


@pytest.mark.parametrize("suffix", ["parquet", "ecsv", "vot"])
@pytest.mark.parametrize("layout", [dusty, in_an_array, with_a_comma])
def test_distributions_replay_the_columns(sdss, layout, suffix, tmp_path):
    columns = layout(sdss)
    write(classify(sdss, columns=columns)[::3], path := tmp_path / f"result.{suffix}")
    expected = redshift_pdf(sdss, GRID, columns=columns)["z_pdf"][::3]
    np.testing.assert_allclose(redshift_pdf(path, GRID)["z_pdf"], expected, rtol=0.01, atol=1e-3)


@pytest.mark.parametrize("suffix", ["fits", "csv"])
def test_a_model_that_cannot_be_found_is_asked_for(sdss, suffix, tmp_path):
    write(result := classify(sdss, MINE), path := tmp_path / f"result.{suffix}")
    with pytest.raises(ValueError, match="model="):
        redshift_pdf(path, GRID)
    assert redshift_pdf(path, GRID, MINE).meta["AS_ZMOD"] == result.meta["AS_MODEL"]


def test_a_result_of_an_earlier_pretrained_model_says_so(sdss):
    result = classify(sdss)
    result.meta["AS_MODEL"] = "0123456789abcdef"
    del result.meta["AS_PLAN"]
    with pytest.warns(UserWarning, match="earlier sdss model"):
        found = redshift_pdf(result, GRID)
    np.testing.assert_allclose(found["z_pdf"], redshift_pdf(sdss, GRID)["z_pdf"], atol=1e-3)


@pytest.mark.parametrize("suffix", ["fits", "csv"])
@pytest.mark.parametrize("name", ["certainty", "z_pdf", "z_phot_level1"])
def test_classifying_again_keeps_a_users_own_column(sdss, name, suffix, tmp_path):
    result = classify(sdss)
    result[name] = np.arange(len(result))
    write(result, first := tmp_path / f"first.{suffix}")
    astrosheep.classify_file(first, second := tmp_path / f"second.{suffix}", overwrite=True)
    assert read(second)[name].tolist() == result[name].tolist()


@pytest.mark.parametrize(
    "command",
    [
        ["classify"],
        ["pdf"],
        ["select", "--class", "QSO", "--completeness", "0.5"],
        ["evaluate", "--output"],
    ],
    ids=lambda command: command[0],
)
def test_a_command_replaces_only_its_own_output(command, sdss, tmp_path, capsys):
    write(sdss if command[0] == "classify" else classify(sdss), tmp_path / "north.fits")
    write(simulate(20), raw := tmp_path / "south.fits")
    before = raw.read_bytes()

    def run(output):
        return main([command[0], str(tmp_path / "north.fits"), *command[1:], output, "--overwrite"])

    assert run(str(raw)) != 0
    assert "not an earlier output" in capsys.readouterr().err
    assert raw.read_bytes() == before
    assert run(str(tmp_path / "own.fits")) == run(str(tmp_path / "own.fits")) == 0


def test_a_folder_with_a_models_name_is_still_an_input(sdss, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "decam").mkdir()
    write(redshift_pdf(sdss, GRID), "decam/t0.fits")
    before = (tmp_path / "decam/t0.fits").read_bytes()
    assert main(["pdf", "decam", "decam/t0.fits", "--overwrite"]) != 0
    assert (tmp_path / "decam/t0.fits").read_bytes() == before
