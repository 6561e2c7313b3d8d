import os
import signal
from pathlib import Path

import numpy as np
import pytest
from astropy import units as u
from numpy.testing import assert_allclose, assert_array_equal

import astrosheep

dd = pytest.importorskip("dask.dataframe")
from astrosheep import distributed  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword in NestedFrame")


@pytest.fixture
def frame(table):
    """Six partitions, of which the first and the fourth are empty."""
    rows = table.to_pandas().set_index(table["id"].value * 7)
    frame = dd.from_pandas(rows, npartitions=6)
    return frame[(frame["id"] // 100) % 3 > 0]


@pytest.fixture
def kept(table):
    return table[(table["id"] // 100) % 3 > 0]


@pytest.fixture(scope="module")
def hats_folder(table, tmp_path_factory):
    lsdb = pytest.importorskip("lsdb")
    folder = tmp_path_factory.mktemp("hats") / "photometry"
    catalog = lsdb.from_dataframe(table.to_pandas(), highest_order=0, margin_threshold=None)
    catalog.write_catalog(folder, progress_bar=False)
    return folder


def assert_same_rows(computed, expected):
    computed = computed.sort_values("id")
    assert list(computed.columns) == expected.colnames
    for name, column in expected.columns.items():
        missing = np.ma.getmaskarray(column)
        assert_array_equal(computed[name].isna(), missing)
        values, wanted = computed[name][~missing].tolist(), column[~missing].tolist()
        assert values == (pytest.approx(wanted, abs=2e-5) if column.dtype.kind == "f" else wanted)


def assert_same_map(one, other):
    assert one.colnames == other.colnames
    for name in one.colnames:  # Probabilities differ by float32 rounding between blocks of rows.
        assert_allclose(one[name], other[name], rtol=0, atol=1e-4 if "sum_p" in name else 0)
    assert one.meta == {key: value for key, value in other.meta.items() if key != "AS_SIMUL"}


@pytest.mark.parametrize("prior", [None, "estimate"])
def test_frame_keeps_its_index_and_partitions(client, frame, kept, prior):
    result = distributed.classify(frame, prior=prior, prefix="my_")
    assert result.divisions == frame.divisions
    assert result.map_partitions(len).compute().tolist() == [0, 100, 100] * 2
    computed, expected = result.compute(), astrosheep.classify(kept, prior=prior, prefix="my_")
    assert_array_equal(computed.index, kept["id"] * 7)
    assert (computed.dtypes == result.dtypes).all()
    assert_same_rows(computed, expected)
    assert result.partitions[1].compute().attrs["MY_AS_MODEL"] == expected.meta["MY_AS_MODEL"]


def test_mistakes_are_found_before_the_result_is_computed(frame):
    result = distributed.classify(frame)
    assert "z_phot" in result.columns
    with pytest.raises(ValueError, match="already has class_pred"):
        distributed.classify(result)
    assert list(distributed.classify(result, overwrite=True).columns) == list(result.columns)
    with pytest.raises(ValueError, match="optical bands were recognised"):
        distributed.classify(frame[["id", "ra"]])
    with pytest.raises(TypeError, match="Dask DataFrame"):
        distributed.classify(frame.compute())


def test_nullable_columns_and_units_from_a_like_table(frame, kept):
    bands = ["id", "w1mpro", *(f"modelMag_{band}" for band in "ugriz")]
    frame = frame[bands].astype({"modelMag_u": "Float32", "w1mpro": "double[pyarrow]"})
    frame = frame.mask(abs(frame) == 9999)
    like = kept[bands][:1]
    like["w1mpro"].unit = u.ABmag
    result = distributed.classify(frame.assign(w1mpro=frame["w1mpro"] + 2.699), like=like).compute()
    expected = astrosheep.classify(kept[bands])["p_qso"].filled(np.nan)
    assert_allclose(result["p_qso"].to_numpy(float, na_value=np.nan), expected, atol=1e-4)


def test_map_is_reduced_across_partitions(client, frame, kept):
    result = distributed.classify(frame.repartition(npartitions=20))
    expected = astrosheep.density_map(astrosheep.classify(kept), 4, frame="galactic")
    assert_same_map(distributed.density_map(result, 4, frame="galactic"), expected)


def test_a_worker_killed_half_way_loses_and_repeats_no_row(client, frame, kept, tmp_path):
    def die_once(rows, marker=str(tmp_path / "died")):
        if 450 in rows["id"].to_numpy() and not Path(marker).exists():
            Path(marker).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return rows

    result = distributed.classify(frame)
    computed = result.map_partitions(die_once, meta=result).compute()
    assert (tmp_path / "died").exists()
    assert_same_rows(computed, astrosheep.classify(kept))


@pytest.mark.parametrize("kind", ["frame", "hats"])
def test_the_model_is_unpacked_once_a_worker(client, frame, request, kind):
    def count_models():
        model = astrosheep.Model
        original = getattr(model, "uncounted", model._from_members)
        model.uncounted, model.calls = original, []

        def _from_members(members):
            model.calls.append(1)
            return original(members)

        _from_members.__qualname__ = "Model._from_members"
        _from_members.__module__ = model.__module__
        model._from_members = _from_members

    client.run(count_models)
    source = frame if kind == "frame" else request.getfixturevalue("hats_folder")
    result = distributed.classify(source)
    assert result.npartitions > 2
    result.compute()
    counts = client.run(lambda: len(astrosheep.Model.calls))
    assert max(counts.values()) == 1


def test_hats_catalogue(client, hats_folder, table, tmp_path):
    import lsdb

    catalog = lsdb.open_catalog(hats_folder).query("dec > 20")
    assert 0 in catalog.to_dask_dataframe().map_partitions(len).compute().tolist()
    result = distributed.classify(catalog, prior="estimate")
    assert result.get_healpix_pixels() == catalog.get_healpix_pixels()
    computed = result.compute(progress_bar=False)
    assert computed.index.equals(catalog.compute(progress_bar=False).index)
    expected = astrosheep.classify(table[table["dec"] > 20], prior="estimate")
    assert_same_rows(computed, expected)

    provenance = {key: value for key, value in expected.meta.items() if key != "AS_SIMUL"}
    result.write_catalog(
        tmp_path / "classified", addl_hats_properties=provenance, progress_bar=False
    )
    sky_map = distributed.density_map(tmp_path / "classified", 2)
    assert_same_map(sky_map, astrosheep.density_map(expected, 2))


def test_hats_folder_without_a_cluster(hats_folder, table):
    computed = distributed.classify(hats_folder).compute(progress_bar=False)
    assert_same_rows(computed, astrosheep.classify(table))
