"""The spectroscopic rules: on the surveys' own files where we have them, else on made-up rows."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from astrosheep import vexas

G, Q, S = "GALAXY", "QSO", "STAR"


def placed(**columns):
    count = len(next(iter(columns.values())))
    return Table({"RAJ2000": np.arange(count) + 1.0, "DEJ2000": np.zeros(count), **columns})


def labels(table, survey, **options):
    clean = vexas.clean_spectra(table, survey, **options)
    assert clean.meta["AS_NCUT"] == len(table) - len(clean)
    by_row = dict(zip(clean["row"], clean["class"], strict=True))
    return [by_row.get(row) for row in range(len(table))]


@pytest.mark.parametrize(
    ("name", "survey", "options", "expected"),
    [
        ("6dfgs_dr3.fits", "6dFGS", {}, {G: 847, S: 49}),
        ("ozdes_dr2.fits", "ozdes", {}, {G: 448, Q: 43, S: 75}),
        ("vvds_final.fits", "VVDS", {}, {G: 394, Q: 6}),
        ("gama_dr2.fits", "GAMA", {}, {G: 5}),
        ("sdss_plate10475.csv", "SDSS", {"quality": None}, {G: 632, Q: 147, S: 28}),
    ],
)
def test_real_files(shared, name, survey, options, expected):
    table = Table.read(shared / "data" / "spectroscopy" / name)
    clean = vexas.clean_spectra(table, survey, columns=options)
    assert Counter(clean["class"].tolist()) == expected
    assert -0.01 < np.nanmin(clean["redshift"]) < np.nanmax(clean["redshift"]) < 8


@pytest.mark.parametrize(
    ("survey", "columns", "expected"),
    [
        ("SDSS", {"Z": [1, 0, 1], "ZWARNING": [0, 0, 4], "CLASS": ["QSO  ", S, G]}, [Q, S, None]),
        ("SDSS", {"zsp": [1, 1], "f_zsp": [0, 16], "spCl": [Q, Q], "class": [6, 6]}, [Q, None]),
        ("WiggleZ", {"z": [0.5, 0.5, 0.002, 0.5], "q_z": [4, 3, 5, 6]}, [G, None, None, None]),
        ("GAMA", {"z": [0.1, 0.1, 0.05, 0.9], "q_z": [2, 1, 4, 4]}, [G, None, None, None]),
        ("OzDES", {"z": [0.5, 2, 0, 0.5], "Flag": [4, 4, 6, 3]}, [G, Q, S, None]),
        ("6dFGS", {"cz": [15000, 10, 9000], "q_cz": [3, 6, 2]}, [G, S, None]),
        ("DEEP2", {"ZBEST": [1, 2, 0, 1], "CLASS": [G, "AGN", S, " "]}, [G, Q, S, None]),
        ("DEEP2", {"Z": [0.0], "CLASS": [G], "ZQUALITY": [-1]}, [S]),
        ("VIPERS", {"zspec": [1, 2, 0, 1], "zflg": [3.5, 213.1, 4.1, 2.5]}, [G, Q, S, None]),
        ("VIPERS", {"zsp": [1, 1, 1], "zflg": [11.5, 21.2, 24.4]}, [None, None, G]),
        ("VVDS", {"Z": [1, 2, 0, 0, 9.9999], "ZFLAGS": [9, 19, 4, 1, 0]}, [G, Q, S, None, None]),
    ],
)
def test_rules(survey, columns, expected):
    table = placed(**columns)
    assert labels(table, survey) == expected
    assert labels(table[:0], survey) == []


def test_a_velocity_becomes_a_redshift():
    clean = vexas.clean_spectra(placed(cz=[29979.2458], q_cz=[4]), "6dFGS")
    assert clean["redshift"][0] == pytest.approx(0.1)


def test_2qz_epochs_and_its_headerless_release():
    epochs = [
        ("0.9174 11 QSO", "0.9113 11 QSO(BAL)"),
        ("0.0 33 ??", "0.2 11 NELG"),
        ("0.0 11 star(DA)", "0.0 33 ??"),
        ("1.0 11 QSO", "2.0 11 QSO"),
        ("0.2 11 QSO", "0.2 11 gal"),
        ("0.0 33 ??", "0.0 33 ??"),
    ]
    lines = [
        f"J120310.0-003000 12 03 10.0 -00 30 00 {'0 ' * 18}{a} 0 0 0 0 {b}{' 0' * 10}"
        for a, b in epochs
    ]
    clean = vexas.clean_spectra(Table.read(lines, format="ascii.no_header"), "2QZ")
    assert list(clean["class"]) == [Q, G, S]
    np.testing.assert_allclose(clean["redshift"], [0.91435, 0.2, 0])
    np.testing.assert_allclose([clean["ra"][0], clean["dec"][0]], [180.7916667, -0.5])


def test_rules_and_columns_can_be_changed():
    looser = replace(vexas.SURVEYS["OzDES"], keep=(("quality", ">=", 3),))
    table = placed(z=[0.5, 0.5], mine=[3, 2])
    assert labels(table, looser, columns={"quality": "mine"}) == [G, None]


@pytest.mark.parametrize(
    ("survey", "columns", "message"),
    [
        ("SDSS", {}, "SDSS quality is in zWarning"),
        ("zCOSMOS", {}, "there are rules for SDSS"),
        ("SDSS", {"flag": "z"}, "columns= names flag"),
        ("SDSS", {"redshift": "m"}, "cannot be the redshift"),
    ],
)
def test_mistakes(survey, columns, message):
    with pytest.raises(ValueError, match=message):
        vexas.clean_spectra(placed(z=[0.1], m=[19.0], spCl=[G]), survey, columns=columns)


def spectra(survey, *rows):
    ra, label, redshift = zip(*rows, strict=True)
    table = Table({"ra": np.array(ra, float), "class": label, "redshift": redshift})
    table["dec"], table["survey"] = 1 / 3600, survey
    return table


def test_sample_merges_repeats_and_counts_conflicts():
    table = Table({"ra": [0.0, 1, 2, 3, 4, 5], "dec": np.zeros(6)}, meta={"mine": 1})
    sdss = spectra("SDSS", (359.9999, G, 0.1), (1, Q, 2.0), (2, S, 0.0), (4.001, S, 0.0))
    gama = spectra("GAMA", (0, G, 0.3), (0, G, np.nan), (1, G, 0.2), (3, G, np.nan))
    sample = vexas.spectroscopic_sample(table, [sdss, gama])
    assert list(sample.iterrows("ra", "class", "surveys", "n_spectra", "main")) == [
        (0, G, "GAMA+SDSS", 3, True),
        (2, S, "SDSS", 1, True),
        (3, G, "GAMA", 1, False),
    ]
    np.testing.assert_allclose(sample["redshift"], [0.2, 0, np.nan])
    assert sample.meta == {"mine": 1, "AS_NSPEC": 7, "AS_NREP": 2, "AS_NCONF": 1}
    assert list(vexas.survey_counts(sample).iterrows()) == [("GAMA", 2, 0, 0), ("SDSS", 1, 0, 1)]

    nothing = vexas.spectroscopic_sample(table[5:], sdss)
    assert (len(nothing), nothing.colnames) == (0, sample.colnames)
    assert len(vexas.survey_counts(nothing)) == 0
    with pytest.raises(ValueError, match="prefix="):
        vexas.spectroscopic_sample(sample, sdss)
    with pytest.raises(ValueError, match="clean_spectra first"):
        vexas.spectroscopic_sample(table, table)


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from([G, Q]), st.floats(0, 3)), min_size=1))
def test_merging_matches_a_plain_loop(rows):
    table = Table({"ra": np.arange(6.0), "dec": np.zeros(6)})
    sample = vexas.spectroscopic_sample(table, spectra("SDSS", *rows))
    expected = {
        ra: np.median([z for at, _, z in rows if at == ra])
        for ra in range(6)
        if len({label for at, label, _ in rows if at == ra}) == 1
    }
    assert dict(sample.iterrows("ra", "redshift")) == pytest.approx(expected)
