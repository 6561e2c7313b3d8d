import healpy
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import astrosheep
from astrosheep._cli import main
from astrosheep.catalog._file import File
from astrosheep.sky import density_map, mean_density, merge_maps, write_map
from astrosheep.sky._counting import PixelSums
from astrosheep.sky._pixels import parents


@pytest.fixture(scope="module")
def catalogue(field):
    return field(100_000, 3)


@pytest.fixture(scope="module")
def sample(catalogue):
    return catalogue[catalogue["class_pred"] == "QSO"][::50]


def box_fractions(nside, half_width, finer=16):
    """The true fraction of each NESTED pixel that lies in a field's box."""
    near = healpy.query_disc(nside, (1, 0, 0), np.radians(2 * half_width), True, nest=True)
    parts = near[:, None] * finer**2 + np.arange(finer**2)
    ra, dec = healpy.pix2ang(nside * finer, parts, nest=True, lonlat=True)
    fractions = np.zeros(12 * nside**2)
    inside = (abs((ra + 180) % 360 - 180) < half_width) & (abs(dec) < half_width)
    fractions[near] = inside.mean(axis=1)
    return fractions


def assert_same_map(one, other):
    assert_array_equal(one.as_array(), other.as_array())
    assert one.meta == other.meta


@pytest.mark.parametrize("nside", [16, 128, 512, 4096])
def test_a_sparse_sample_has_its_true_density_in_its_catalogues_footprint(catalogue, sample, nside):
    sky_map = density_map(sample, nside, footprint=catalogue, min_confidence=0)
    truth, census = len(sample) / catalogue.meta["area"], mean_density(sky_map)
    assert sky_map["n_qso"].sum() == len(sample)
    assert census["density"][1] == pytest.approx(truth, rel=0.015)
    mean = np.average(sky_map["density_qso"], weights=sky_map["coverage"])
    assert mean == pytest.approx(census["density"][1])
    assert np.isin(density_map(catalogue, nside)["pixel"], sky_map["pixel"]).all()
    assert 0 < sky_map["coverage"].min() <= sky_map["coverage"].max() <= 1


def test_coverage_follows_the_edge(catalogue, sample):
    sky_map = density_map(sample, 64, footprint=catalogue)
    truth = box_fractions(64, 3, 64)[sky_map["pixel"]]
    assert (truth < 0.5).sum() > 10
    assert_allclose(sky_map["coverage"], truth, atol=0.05)


def test_empty_surveyed_pixels_are_zero_in_the_file(catalogue, sample, tmp_path):
    sky_map = density_map(sample, 256, footprint=catalogue, min_confidence=0)
    write_map(sky_map, path := tmp_path / "map.fits")
    densities = healpy.ma(healpy.read_map(path, field=5))
    assert densities.count() == len(sky_map)
    assert (densities == 0).sum() > len(sky_map) / 2
    assert densities.mean() == pytest.approx(len(sample) / catalogue.meta["area"], rel=0.15)
    assert fits.getheader(path, 1)["AS_FOOT"].startswith("catalogue")
    again = density_map(sample, 256, footprint=path, min_confidence=0)
    assert_array_equal(again.as_array(), sky_map.as_array())


def test_a_sample_with_no_footprint_says_so(catalogue):
    sample = catalogue[catalogue["class_pred"] == "QSO"]
    sky_map = density_map(sample)
    assert sky_map.meta["AS_FOOT"] == "none"
    assert "coverage" not in sky_map.colnames
    with pytest.warns(UserWarning, match="no footprint and is of a sample"):
        mean_density(sky_map, sample)
    with pytest.raises(ValueError, match="no footprint of its own"):
        density_map(sample, footprint=sky_map)


def test_gaps_that_sparse_sources_hide_are_warned_of(field):
    result = field(30_000, 40)
    patches = np.random.default_rng(0).random(12 * 32**2) < 0.4
    result = result[patches[healpy.ang2pix(32, result["ra"], result["dec"], lonlat=True)]]
    with pytest.warns(UserWarning, match="sparse or uneven"):
        mean_density(density_map(result[::6], 64))


@pytest.mark.parametrize("form", ["ring", "nested", "unseen", "masked", "file", "partial"])
@pytest.mark.parametrize("nside", [16, 64, 256])
def test_a_mask_in_any_form_and_resolution(catalogue, tmp_path, form, nside):
    nested = box_fractions(64, 2).round().astype("f4")
    ring = healpy.reorder(nested, n2r=True)
    unseen = np.where(ring, ring, np.float32(healpy.UNSEEN))
    mask = {"ring": ring > 0, "nested": nested, "masked": healpy.ma(unseen)}.get(form, unseen)
    if form in ("file", "partial"):
        healpy.write_map(mask := tmp_path / "m.fits", unseen, partial=form == "partial", coord="C")
    inside = ring[healpy.ang2pix(64, catalogue["ra"], catalogue["dec"], lonlat=True)] > 0
    result = catalogue[inside | (np.arange(len(inside)) % 10 == 0)]
    sky_map = density_map(result, nside, footprint=mask, nest=form == "nested")
    expected = healpy.ud_grade(nested, nside, order_in="NESTED")
    assert_array_equal(sky_map["pixel"], np.flatnonzero(expected))
    assert_allclose(sky_map["coverage"], expected[expected > 0])
    assert sky_map["n_all"].sum() == inside.sum() == len(result) - sky_map.meta["AS_NOUT"]


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.ones(100), "12 x nside"),
        (np.ones(12 * 9), "power of two"),
        (np.full(12, 5), "from 0 to 1"),
        (np.full(12, np.nan), "covers no pixel"),
        (Table({"ra": [np.nan], "dec": [0.0]}), "no row with a position"),
        (Table({"m": np.ones(12)}, meta={"PIXTYPE": "HEALPIX", "COORDSYS": "G"}), "frame"),
        (Table({"m": np.ones(12)}, meta={"PIXTYPE": "HEALPIX", "NSIDE": 1}), "ORDERING"),
    ],
)
def test_a_bad_footprint_is_refused(sample, mask, message):
    with pytest.raises(ValueError, match=message):
        density_map(sample, footprint=mask)


def test_a_footprint_too_fine_for_memory_is_refused(sample):
    with pytest.raises(ValueError, match="lower nside"):
        density_map(sample, 2**20, footprint=np.ones(12))


def test_doubtful_footprints_are_warned_of(sample):
    with pytest.warns(UserWarning, match="ordering"):
        density_map(sample, footprint=box_fractions(64, 3))
    with pytest.warns(UserWarning, match="too sparse"):
        sky_map = density_map(sample[:5], footprint=sample[:5])
    assert mean_density(sky_map)["density"].mask.all()


def test_parts_in_one_footprint_merge(catalogue, sample):
    parts = [density_map(rows, footprint=catalogue) for rows in (sample[:99], sample[99:], sample)]
    assert_same_map(merge_maps(parts[:2]), parts[2])
    with pytest.raises(ValueError, match="footprint"):
        merge_maps([parts[0], density_map(sample)])


@given(st.lists(st.integers(0, 2**50), max_size=60), st.integers(1, 20), st.integers(0, 60))
def test_cells_do_not_depend_on_how_rows_arrive(pixels, most, cut):
    pixels = np.array(pixels, np.int64)
    whole, left, right = (PixelSums(4, most=most) for _ in range(3))
    whole.add(pixels, 2**29)
    left.add(pixels[:cut], 2**29)
    for one in pixels[cut:]:
        right.add(parents(np.array([one]), 2**29, right.nside), right.nside)
    left += right
    np.testing.assert_equal(left.totals(), whole.totals())
    assert whole.totals()[2].sum() == len(pixels)


@pytest.mark.parametrize("footprint", ["catalogue.fits", "in.fits", None])
def test_the_command_reads_each_file_once(catalogue, tmp_path, monkeypatch, capsys, footprint):
    monkeypatch.chdir(tmp_path)
    astrosheep.write(catalogue, "catalogue.fits")
    astrosheep.write(catalogue[catalogue["class_pred"] == "QSO"], "in.fits")
    expected, reads, read = density_map("in.fits", 512, footprint=footprint), [], File.tables

    def counted(file, *arguments, **options):
        reads.append(str(file.path))
        return read(file, *arguments, **options)

    monkeypatch.setattr(File, "tables", counted)
    option = ["--footprint", footprint] if footprint else []
    assert main(["map", "in.fits", "map.fits", "--nside", "512", *option]) == 0
    assert sorted(reads) == sorted({"in.fits", footprint or "in.fits"})
    assert_same_map(astrosheep.read("map.fits"), expected)
    assert ("no footprint" in capsys.readouterr().err) == (footprint is None)
    assert main(["map", "in.fits", footprint or "in.fits", "--overwrite", *option]) == 1


@pytest.mark.parametrize("form", ["frame", "table", "fine mask"])
def test_dask_gives_the_same_map(catalogue, sample, form):
    dd = pytest.importorskip("dask.dataframe")
    frames = [dd.from_pandas(table.to_pandas(), npartitions=3) for table in (sample, catalogue)]
    footprint = box_fractions(128, 2.5) if form == "fine mask" else catalogue
    sky_map = astrosheep.distributed.density_map(
        frames[0], footprint=frames[1] if form == "frame" else footprint, nest=True
    )
    assert_same_map(sky_map, density_map(sample, footprint=footprint, nest=True))
