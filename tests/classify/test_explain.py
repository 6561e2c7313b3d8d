import numpy as np
import pytest
from astropy.table import Table

from astrosheep import Model, classify, explain, methods_paragraph, select, simulate, write
from astrosheep._cli import main
from astrosheep.catalog import _formats
from astrosheep.catalog._file import File
from tests.helpers import STORED

NAMES = ("galaxy", "qso", "star")
MIX = {"GALAXY": 0.2, "QSO": 0.8, "STAR": 0}


@pytest.fixture(scope="module")
def table():
    """A simulated field. Every other row has made-up astrometry, in which only stars move."""
    table = simulate(400, seed=5, population="field")
    measured = np.where(np.arange(len(table)) % 2, np.nan, 1)
    for name in ("parallax", "pmra", "pmdec"):
        table[name] = measured * (0.1 + 5 * (table["class"] == "STAR"))
        table[f"{name}_error"] = 0.3 * measured
    return table


def assert_adds_up(terms, source, prefix=""):
    sums = np.array([terms[name].sum() for name in NAMES])
    expected = [source[f"{prefix}p_{name}"] for name in NAMES]
    np.testing.assert_allclose(np.exp(sums - np.logaddexp.reduce(sums)), expected, atol=2e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"population": "targets"},
        {"prior": "equal"},
        {"prior": "estimate"},
        {"prior": MIX},
        {"ignore": ["dust", "astrometry"]},
    ],
)
@pytest.mark.parametrize("model", [None, *sorted(STORED.glob("*.sheep"))])
def test_the_terms_add_up_with_nothing_left_over(table, model, options):
    try:
        model = model and Model.read(model)
        result = classify(table, model, prefix="my_", **options)
    except ImportError as error:
        pytest.skip(str(error))
    for row in np.flatnonzero(result["my_warning_flag"] != 3)[:6]:
        terms = explain(result, row, model, prefix="my_")
        assert terms.colnames == ["term", *NAMES]
        assert "not recorded" not in terms["term"]
        assert_adds_up(terms, result[row], "my_")


def test_only_what_a_source_has_is_named(table):
    row = int(np.flatnonzero((table["w1mpro"] < 20) & np.isfinite(table["pmra"]))[0])
    every = ["number counts", "colours", "shape", "infrared", "position", "astrometry"]
    assert explain(classify(table), row)["term"].tolist() == every
    assert "astrometry" not in explain(classify(table), 1)["term"]
    for family in ("modelMag", "psfMag"):
        optical = classify(table[[f"{family}_{band}" for band in "ugriz"]])
        assert explain(optical, row)["term"].tolist() == every[:2]


def test_a_term_is_what_its_inputs_change(table):
    row = int(np.flatnonzero(table["w1mpro"] < 20)[0])
    full = explain(classify(table), row)
    optical = table[[name for name in table.colnames if "mpro" not in name and "2mass" not in name]]
    assert_adds_up(full[full["term"] != "infrared"], classify(optical)[row])
    evidence = full[~np.isin(full["term"], ["number counts", "position"])]
    assert_adds_up(evidence, classify(table, prior="equal")[row])


def test_evidence_survives_a_probability_that_underflows(table):
    result = classify(table, prior=MIX)
    row = int(np.argmin(np.where(table["class"] == "STAR", table["modelMag_r"], 99)))
    terms = explain(result, row)
    assert_adds_up(terms, result[row])
    np.testing.assert_allclose(list(terms[1])[1:], list(explain(classify(table), row)[1])[1:])


@pytest.mark.parametrize("prior", [None, "equal", MIX])
@pytest.mark.parametrize("form", ["fits", "parquet", "csv", "vot", "frame", "folder"])
def test_any_form_of_a_result_is_explained(table, form, prior, tmp_path, monkeypatch):
    monkeypatch.setattr(_formats, "CHUNK_ROWS", 70)
    result, source = classify(table, prior=prior), tmp_path
    if form == "frame":
        source = result.to_pandas()
    elif form == "folder":
        write(result[:100], tmp_path / "1.fits")
        write(result[100:], tmp_path / "2.fits")
    else:
        write(result, source := tmp_path / f"result.{form}")
    for row in (0, 100, 399):
        terms = explain(source, row)
        assert_adds_up(terms, result[row])
        assert "not recorded" not in terms["term"] or (prior is MIX and form in ("csv", "frame"))
    with pytest.raises(ValueError, match="no row 400: the table has 400 rows"):
        explain(source, 400)


def test_a_late_row_of_a_file_is_reached_without_the_rows_before(table, tmp_path, monkeypatch):
    monkeypatch.setattr(_formats, "CHUNK_ROWS", 20)
    write(classify(table), path := tmp_path / "result.fits")
    read, tables = [], File.tables
    monkeypatch.setattr(
        File, "tables", lambda *a, **k: (read.append(t) or t for t in tables(*a, **k))
    )
    explain(path, 390)
    assert sum(map(len, read)) <= 40


def test_a_sample_is_explained(table):
    sample = select(classify(table), "GALAXY", completeness=0.99, redshift=(0, 0.4))
    assert_adds_up(explain(sample, len(sample) - 1), sample[-1])


def test_what_cannot_be_explained_is_refused(table):
    blank = table["modelMag_u", "modelMag_g", "modelMag_r", "modelMag_i", "modelMag_z"]
    blank[3] = [np.nan] * 5
    result = classify(blank)
    for arguments, words in [
        ((result, 3), r"Row 3 has too little photometry to be classified \(flag 3\)"),
        ((result, -1), "must be a whole number of 0 or more"),
        ((result, 1.5), "must be a whole number"),
        ((result[:0], 0), "no row 0"),
        ((table, 0), "Classify it first"),
        ((result, 0, "decam"), "not classified with this model"),
    ]:
        with pytest.raises(ValueError, match=words):
            explain(*arguments)


@pytest.mark.parametrize("suffix", ["png", "pdf", "svg"])
def test_the_command_replaces_only_its_own_figure(table, suffix, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(classify(table), "result.fits")
    line = ["explain", "result.fits", "2", f"why.{suffix}"]
    assert main(line) == 0
    assert "number counts" in capsys.readouterr().out
    assert (main(line), main([*line, "--overwrite"])) == (1, 0)
    (tmp_path / line[-1]).write_bytes(b"\x89PNG, a picture of my own")
    assert main([*line, "--overwrite"]) == 1
    assert main([*line[:-1], "result.fits", "--overwrite"]) == 1


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        (
            {},
            ["photometric field", "Schlegel", "Juric", "Gaia", "Hopkins", "WISE W1/W2"],
            ["equal"],
        ),
        ({"ignore": "dust,position,astrometry"}, ["no correction"], ["Schlegel", "Juric", "Gaia"]),
        ({"prior": "equal"}, ["equal prior odds"], ["Juric", "Hopkins"]),
        ({"prior": "estimate"}, ["Saerens et al. 2002, Neural"], ["Juric", "Hopkins"]),
        ({"prior": MIX}, ["20% galaxies, 80% quasars and 0% stars"], ["Saerens"]),
        ({"population": "targets"}, ["spectroscopic sample"], ["Juric", "Hopkins", "selected"]),
        ({"model": STORED / "format1_joint.sheep"}, ["a custom model"], ["pretrained", "Schlegel"]),
    ],
)
def test_the_methods_say_what_was_done_and_no_more(table, options, said, unsaid):
    result = classify(table, **options)
    text = methods_paragraph(result)
    assert [
        word for word in [*said, result.meta["AS_MODEL"], "simulated"] if word not in text
    ] == []
    assert [word for word in unsaid if word in text] == []


def test_the_methods_name_the_tables_own_columns_and_extinction(table):
    own = Table({f"petroMag_{band}": table[f"modelMag_{band}"] for band in "gri"})
    own["ebv"] = 0.02
    text = methods_paragraph(classify(own))
    assert "SDSS gri photometry (petroMag_[gri])" in text
    assert "the table's own ebv" in text
    assert not any(word in text for word in ("modelMag", "WISE", "Schlegel"))
    corrected = Table({f"dered_{band}": table[f"modelMag_{band}"] for band in "ugriz"})
    assert "had already been corrected" in methods_paragraph(classify(corrected))


def test_info_gives_a_samples_methods_under_any_prefix(table, tmp_path, capsys):
    result = classify(table, prefix="my_")
    sample = select(result, "GALAXY", purity=0.7, redshift=(0.3, None), prefix="my_")
    write(sample, tmp_path / "sample.fits")
    assert main(["info", str(tmp_path / "sample.fits")]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert methods_paragraph(sample, prefix="my_").split("\n")[0] in printed
    assert "no warning flag and a probability of at least" in printed
    assert "of being a galaxy at z > 0.3." in printed
    assert f"imply a purity of {100 * sample.meta['MY_AS_PURE']:.3g}%" in printed
    with pytest.raises(ValueError, match="no record"):
        methods_paragraph(sample)
