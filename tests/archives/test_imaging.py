"""The Legacy Surveys, DES and Pan-STARRS."""

import numpy as np
import pytest

import astrosheep
from astrosheep import archives
from astrosheep._classify.plan import match_model
from astrosheep._schema.flags import WarningFlag
from tests.archives import skies
from tests.archives.mocks import DataLab, Mast, Vizier, XMatch
from tests.archives.skies import CENTER, positions

SERVED = [("legacy", DataLab), ("des", DataLab), ("panstarrs", Vizier), ("panstarrs", Mast)]
BY_TAP = [pair for pair in SERVED if pair[1] is not Vizier]
ROWS = 30


@pytest.fixture
def ask(serve):
    def start(name, kind, *region, **options):
        url = serve(kind, getattr(skies, name)(ROWS)).url
        return getattr(archives, name)(*region, url=url, **options)

    return start


@pytest.mark.parametrize(("name", "kind"), SERVED)
def test_a_cone_has_the_services_own_values(ask, name, kind):
    cone, source = ask(name, kind, CENTER, "2arcmin"), getattr(skies, name)(ROWS)
    source = next(iter(source.values()))[:ROWS]
    assert set(cone.colnames) == set(source.colnames)
    for column in cone.itercols():
        values = np.asarray(source[column.name])
        if column.dtype.kind == "f":
            missing = np.isin(values, (99, -99, -999))
            assert column.mask.tolist() == missing.tolist()
            assert np.allclose(column[~missing], values[~missing], rtol=1e-6)
        else:
            assert column.tolist() == values.tolist()


@pytest.mark.parametrize(("name", "kind"), SERVED)
def test_classify_reads_all_that_is_fetched_and_lacks_nothing(ask, name, kind):
    cone = ask(name, kind, CENTER, "2arcmin")
    model, plan = match_model(cone, None, None)
    assert model.training["name"] == ("panstarrs" if name == "panstarrs" else "decam")
    assert set(cone.colnames[3:]) - set(plan.columns) <= {"release"}
    assert not plan.left_out
    absent = [item for index, item in enumerate(model.inputs) if index not in plan.readers]
    others = {"legacy": {"psf", "y"}, "des": {"fiber", "WISE"}, "panstarrs": {"WISE"}}[name]
    assert [i.name for i in absent if not others & {i.family, i.band, i.survey}] == []


@pytest.mark.parametrize("suffix", ["fits", "vot", "csv", "parquet"])
@pytest.mark.parametrize(("name", "kind"), SERVED[:3])
def test_a_saved_cone_gives_the_same_classes(ask, tmp_path, name, kind, suffix):
    cone, path = ask(name, kind, CENTER, "2arcmin"), tmp_path / f"cone.{suffix}"
    astrosheep.write(cone, path)
    result = astrosheep.classify(cone)
    assert result["class_pred"].tolist() == ["GALAXY", "STAR", "STAR"] * (ROWS // 3)
    assert np.allclose(astrosheep.classify(path)["p_star"], result["p_star"], atol=1e-4)


@pytest.mark.parametrize("name", ["legacy", "des"])
def test_saturated_rows_are_flagged_or_left_out(ask, name):
    cone = ask(name, DataLab, CENTER, "2arcmin")
    is_marked = astrosheep.classify(cone)["warning_flag"] == WarningFlag(6)
    assert is_marked.tolist() == [row % 5 == 4 for row in range(ROWS)]
    clean = ask(name, DataLab, CENTER, "2arcmin", clean=True)
    assert clean.columns[0].tolist() == cone.columns[0][~is_marked].tolist()


@pytest.mark.parametrize(("name", "kind"), [("legacy", DataLab), ("panstarrs", Mast)])
def test_copies_and_spurious_rows_come_only_when_asked_for(ask, name, kind):
    everything = ask(name, kind, CENTER, "2arcmin", primary=False)
    assert len(everything) == ROWS + 1
    assert astrosheep.classify(everything)["warning_flag"][-1] == WarningFlag(6)


@pytest.mark.parametrize(("name", "kind"), [*BY_TAP, ("panstarrs", XMatch)])
def test_each_position_comes_back_with_its_source_or_masks(ask, name, kind):
    table = positions(6)[::-1]
    table["dec"][1] += 1
    matched = ask(name, kind, table, "1arcsec")
    cone = ask(name, Vizier if kind is XMatch else kind, CENTER, "2arcmin")
    assert matched[f"{name}_matched"].tolist() == [True, False, True, True, True, True]
    names = [cone.colnames[0], *cone.colnames[3:]]
    assert matched[names][2:].pformat() == cone[names][3::-1].pformat()
    assert astrosheep.classify(matched)["warning_flag"][1] == WarningFlag.TOO_LITTLE_PHOTOMETRY


@pytest.mark.parametrize(("name", "kind"), BY_TAP)
def test_identifiers_come_back_in_order(ask, name, kind):
    cone = ask(name, kind, CENTER, "2arcmin")
    wanted = [cone.columns[0][4], 7, cone.columns[0][1], cone.columns[0][4]]
    found = ask(name, kind, ids=wanted)
    assert found.columns[0].tolist() == wanted
    assert found[f"{name}_matched"].tolist() == [True, False, True, True]
    assert found.columns[1].tolist() == [*[cone.columns[1][4], None], *cone.columns[1][[1, 4]]]
    assert not ask(name, kind, ids=[7])[f"{name}_matched"].any()


def test_a_corrected_table_gains_corrected_fluxes(ask):
    table = positions(2)
    table.meta["AS_DERED"] = "by its maker"
    ratio = [ask("legacy", DataLab, t, "1arcsec")["flux_g"] for t in (table, positions(2))]
    assert np.allclose(np.divide(*ratio), 10 ** (0.4 * 3.214 * 0.02))
    # Pan-STARRS gives no extinction, so the dust map does.
    both = [ask("panstarrs", XMatch, t, "1arcsec")["gMeanPSFMag"] for t in (positions(2), table)]
    assert 0.03 < np.subtract(*both).min() < 0.3
    table["dec"] += 1
    assert not ask("panstarrs", XMatch, table, "1arcsec")["panstarrs_matched"].any()


def test_the_release_says_which_service_has_panstarrs(ask):
    assert ask("panstarrs", Mast, CENTER, "1arcmin").meta["AS_QREL"] == "Pan-STARRS DR2"
    assert ask("panstarrs", Vizier, CENTER, "1arcmin").meta["AS_QREL"] == "Pan-STARRS DR1"
    with pytest.raises(ValueError, match="need release DR2"):
        ask("panstarrs", Vizier, ids=[1], release=1)
    with pytest.raises(ValueError, match="one of DR10"):
        ask("legacy", DataLab, CENTER, "1arcmin", release="DR8")
