import healpy
import numpy as np
import pytest
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import astrosheep
from astrosheep._cli import main
from astrosheep.sky import _maps as maps
from astrosheep.sky import density_map, merge_maps, write_map


def assert_same_map(one, other):
    assert_array_equal(one.as_array(), other.as_array())
    assert one.meta == other.meta


@pytest.mark.parametrize("frame", ["icrs", "galactic"])
@pytest.mark.parametrize("nside", [1, 64, 2**29])
def test_counts_agree_with_healpy(field, nside, frame):
    result = field(5000, 180)
    place = SkyCoord(result["ra"], result["dec"], unit="deg").transform_to(frame).spherical
    pixels = healpy.ang2pix(nside, place.lon.deg, place.lat.deg, nest=True, lonlat=True)
    sky_map = density_map(result, nside, frame=frame)
    assert_array_equal([sky_map["pixel"], sky_map["n_all"]], np.unique(pixels, return_counts=True))
    for name in "galaxy", "qso", "star":
        chosen = (result["class_pred"] == name.upper()) & (result["confidence"] >= 0.7)
        counts = sky_map[f"n_{name}"]
        assert_array_equal(np.repeat(sky_map["pixel"], counts), np.sort(pixels[chosen]))
        density = sky_map[f"density_{name}"].quantity.to_value(u.sr**-1)
        assert_allclose(density * healpy.nside2pixarea(nside), counts)


def test_rows_without_a_position_or_a_class():
    result = Table(
        {
            "x": MaskedColumn([1, np.nan, 1, 1, 1, 1], mask=[0, 0, 1, 0, 0, 0]),
            "y": [1, 1, 1, -9999, 1, 1],
            "my_class_pred": MaskedColumn(["QSO"] * 6, mask=[0, 0, 0, 0, 1, 0]),
            "my_confidence": MaskedColumn([0.7] * 5 + [0.699], mask=[0, 0, 0, 0, 1, 0], dtype="f4"),
        }
    )
    sky_map = density_map(result, prefix="my_", ra="x", dec="y")
    assert list(sky_map["n_galaxy", "n_qso", "n_star", "n_all"][0]) == [0, 1, 0, 3]
    assert sky_map.meta["AS_NOPOS"] == 3
    assert len(density_map(result[1:4], prefix="my_", ra="x", dec="y")) == 0


@given(st.sampled_from([0, 1, 9, 10, 11, 20, 300]), st.sampled_from([2, 4096]))
def test_chunks_blocks_and_merging_change_nothing(field, rows, nside):
    result = field(rows)
    result["dec"][::7] = np.nan
    whole = density_map(result, nside)
    chunks = [result[start : start + 10] for start in range(0, rows + 1, 10)]
    assert_same_map(merge_maps(density_map(chunk, nside) for chunk in chunks), whole)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(maps, "_BLOCK_ROWS", 7)
        assert_same_map(density_map(iter(chunks), nside), whole)


@pytest.fixture(scope="module")
def classified():
    result = astrosheep.classify(astrosheep.simulate(3000), prefix="my_")
    result["my_warning_flag"][::9] = 1
    result["ra"][::50] = np.nan
    return result


@pytest.mark.parametrize("nside", [4, 1024])
@pytest.mark.parametrize("include_flagged", [False, True])
def test_flags_probabilities_and_slices(classified, nside, include_flagged):
    options = {"include_flagged": include_flagged, "z_bins": [0.1, 0.5, 2], "prefix": "my_"}
    sky_map = density_map(classified, nside, **options)
    placed = classified[np.isfinite(classified["ra"])]
    rows = placed[(placed["my_warning_flag"] == 0) | include_flagged]
    pixels = healpy.ang2pix(nside, rows["ra"], rows["dec"], nest=True, lonlat=True)

    def summed(values):
        return np.bincount(np.unique(pixels, return_inverse=True)[1], np.ma.filled(values, 0))

    assert_array_equal(sky_map["n_all"], summed(np.ones(len(rows))))
    assert sky_map.meta.get("AS_NFLAG", 0) == len(placed) - len(rows)
    assert_allclose(sky_map["sum_p_star"], summed(rows["my_p_star"]), atol=1e-4)
    for name in "galaxy", "qso":
        sure = (rows["my_class_pred"] == name.upper()) & (rows["my_confidence"] >= 0.7)
        for number in 1, 2:
            inside = np.digitize(rows[f"my_z_phot_{name}"], options["z_bins"]) == number
            assert_array_equal(sky_map[f"n_{name}_z{number}"], summed(sure & inside))
            expected = summed(rows[f"my_p_{name}"] * inside)
            assert_allclose(sky_map[f"sum_p_{name}_z{number}"], expected, atol=1e-4)
    halves = [density_map(half, nside, **options) for half in (classified[::2], classified[1::2])]
    assert_same_map(merge_maps(halves), sky_map)


def test_the_header_names_the_model_and_the_population(classified, tmp_path):
    write_map(density_map(classified, prefix="my_"), tmp_path / "map.fits")
    header = fits.getheader(tmp_path / "map.fits", 1)
    for key in "AS_MODEL", "AS_POP":
        assert header[key] == classified.meta[f"MY_{key}"]
    other = classified.copy()
    other.meta["MY_AS_MODEL"] = "another"
    maps = [density_map(part, prefix="my_") for part in (classified, other, other)]
    assert merge_maps(maps).meta["AS_MODEL"] == "mixed"
    with pytest.raises(ValueError, match="cannot be combined"):
        density_map([classified, other], prefix="my_")


def test_a_map_emptied_by_flags_warns(field):
    result = field(10)
    result["warning_flag"] = 7
    with pytest.warns(UserWarning, match="Every row is flagged"):
        assert len(density_map(result)) == 0


def test_a_map_stored_with_only_the_first_columns_still_serves(field, tmp_path):
    sky_map = density_map(field(50_000), include_flagged=True)
    del sky_map.meta["AS_FOOT"]
    astrosheep.write(sky_map, tmp_path / "old.fits")
    old = astrosheep.read(tmp_path / "old.fits")
    assert_array_equal(merge_maps([old, old])["n_qso"], 2 * sky_map["n_qso"])
    assert astrosheep.sky.mean_density(old).meta["AS_AREA"] == pytest.approx(398, rel=0.02)
    write_map(old, tmp_path / "map.fits")


@pytest.mark.parametrize("suffix", ["fits", "parquet", "ecsv"])
@pytest.mark.parametrize("skycoord", [False, True])
def test_map_of_a_file(field, tmp_path, suffix, skycoord):
    result = field(300)
    whole = density_map(result)
    if skycoord:
        result["place"] = SkyCoord(result.columns.pop("ra"), result.columns.pop("dec"), unit="deg")
    astrosheep.write(result, tmp_path / f"result.{suffix}")
    assert_same_map(density_map(tmp_path / f"result.{suffix}"), whole)


@pytest.mark.parametrize(
    ("write", "nside", "scheme"),
    [(write_map, 16, "IMPLICIT"), (write_map, 512, "EXPLICIT"), (astrosheep.write, 16, "EXPLICIT")],
)
def test_healpy_reads_what_is_written(field, tmp_path, write, nside, scheme):
    sky_map = density_map(field(1000), nside, frame="galactic")
    write(sky_map, tmp_path / "map.fits")
    for number, name in (1, "n_qso"), (6, "density_star"):
        values = healpy.read_map(tmp_path / "map.fits", field=number, nest=True)
        assert_array_equal(values[sky_map["pixel"]], sky_map[name])
        assert np.sum(~healpy.mask_bad(values)) == len(sky_map)
    header = fits.getheader(tmp_path / "map.fits", 1)
    cards = [header[key] for key in ("PIXTYPE", "ORDERING", "COORDSYS", "INDXSCHM", "AS_CONF")]
    assert cards == ["HEALPIX", "NESTED", "G", scheme, 0.7]
    with pytest.raises(FileExistsError):
        write(sky_map, tmp_path / "map.fits")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"nside": 100}, "power of two"),
        ({"nside": 0}, "power of two"),
        ({"min_confidence": 70}, "from 0 to 1"),
        ({"z_bins": [1, 0]}, "rising edges"),
        ({"z_bins": [0, 1]}, "z_phot"),
        ({"frame": "ecliptic"}, "galactic"),
        ({"prefix": "other_"}, "Classify it first"),
        ({"ra": "ra"}, "both ra and dec"),
    ],
)
def test_mistakes(field, options, message):
    with pytest.raises(ValueError, match=message):
        density_map(field(3), **options)


def test_unlike_maps_are_not_merged(field):
    with pytest.raises(ValueError, match="same nside"):
        merge_maps([density_map(field(3), 8), density_map(field(3), 16)])
    with pytest.raises(ValueError, match="not a density map"):
        merge_maps([field(3)])


def test_command(field, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    result = field(20_000, 0.5)
    result["ra"][:2] = np.nan
    astrosheep.write(result, "in.fits")
    assert main(["map", "in.fits", "map.fits.gz", "--nside", "32", "--min-confidence", "0"]) == 0
    quasars = healpy.ma(healpy.read_map("map.fits.gz", field=1)).sum()
    assert quasars == np.sum(result["class_pred"][2:] == "QSO")
    printed = capsys.readouterr().out
    assert "19,998 sources" in printed
    assert "position: 2." in printed
    assert float(printed.split("over ")[1].split()[0]) == pytest.approx(1, rel=0.02)

    for name, message in ("in.fits", "never replaced"), ("map.png", "should end in .fits"):
        assert main(["map", "in.fits", name, "--overwrite"]) == 1
        assert message in capsys.readouterr().err


def test_command_on_an_empty_file(field, tmp_path, capsys):
    astrosheep.write(field(0), tmp_path / "in.fits")
    assert main(["map", str(tmp_path / "in.fits"), str(tmp_path / "map.fits")]) == 0
    assert "too few" in capsys.readouterr().out
